"""`edge-smmr teach`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edge_smmr.cli.options import (
    Classes,
    Effort,
    PickleOutput,
    Roi,
    Seed,
    TaughtTask,
    Teacher,
    check_pickle_name,
    parse_classes,
)
from edge_smmr.errors import InputError
from edge_smmr.evaluation.score_text import score_text
from edge_smmr.files import check_writable
from edge_smmr.times import parse_duration


def command(
    source: Annotated[
        list[str],
        Option(
            metavar="SOURCE",
            help="Videos, image folders, a stream URL, a camera index or picamera.",
        ),
    ],
    more_sources: Annotated[
        list[str] | None, Argument(metavar="SOURCE", help="More of them, after --source.")
    ] = None,
    task: TaughtTask = None,
    output: PickleOutput = Path("model.pkl"),
    duration: Annotated[
        str | None,
        Option(
            metavar="LENGTH",
            help="How long to watch a camera (30m if not given), or how much of a video to use.",
        ),
    ] = None,
    labels: Annotated[
        Path | None,
        Option(
            metavar="FOLDER",
            help="To refresh a model that `train` made: its labelled data. Needed only once.",
        ),
    ] = None,
    classes: Classes = None,
    roi: Roi = None,
    teacher: Teacher = None,
    seed: Seed = 0,
    effort: Effort = 1.0,
) -> None:
    """Make a model from your camera's footage, with no labelling.

    A large detector labels a varied set of frames, which are saved in a folder beside the model.
    Run it again to go on after an interruption, or with more footage to extend the model.
    Given a folder from `camera --collect`, it refreshes the model, if that makes it better.
    """
    from edge_smmr.data.folder import read_roi
    from edge_smmr.export.model_file import load_model
    from edge_smmr.export.writer import to_onnx_bytes
    from edge_smmr.runtime import Model
    from edge_smmr.sources.collected import is_collection
    from edge_smmr.sources.source import Source
    from edge_smmr.teaching.given_labels import has_given, use_given_classes
    from edge_smmr.teaching.lesson import Lesson
    from edge_smmr.teaching.refresh import refresh
    from edge_smmr.teaching.taught_folder import TaughtFolder, data_folder
    from edge_smmr.training.region import choose_region
    from edge_smmr.training.settings import Settings

    check_pickle_name(output)
    check_writable(output)
    path, exported = data_folder(output), output.with_suffix(".onnx")
    names, seconds = (
        [*source, *(more_sources or [])],
        parse_duration(duration) if duration else None,
    )
    is_refresh = output.exists() and any(is_collection(Path(name)) for name in names)
    if labels and not is_refresh:
        raise InputError(
            f"--labels is for refreshing {output} on a folder from `camera --collect`. To learn "
            "from labels and taught frames together, give both folders to `edge-smmr train`."
        )
    if (output.exists() or exported.exists()) and not (path.exists() or is_refresh):
        raise InputError(
            f"{output if output.exists() else exported} exists without {path}, so it would be "
            "replaced rather than extended. Move it away, or choose another -o."
        )
    if is_refresh and names[1:]:
        raise InputError(
            "A folder from `camera --collect` refreshes the model alone. Give only it."
        )
    sources = [] if is_refresh else list(map(Source, names))
    current = load_model(output) if is_refresh else None
    task = task or (current.info.task if current else None)
    folder = TaughtFolder(path, task, parse_classes(classes))
    settings = Settings(seed, effort=effort)
    lesson = Lesson(folder, teacher, choose_region([path], read_roi(roi) if roi else None))
    with folder.claimed():
        if current:
            for line in refresh(lesson, Path(names[0]), current, output, settings, labels):
                print(line, flush=True)
            return
        lesson.add(sources, seconds)
        if has_given(folder) and output.exists():
            use_given_classes(folder, Model(to_onnx_bytes(load_model(output))))
        lesson.save(trained := lesson.train(settings), output)
    print(score_text(trained.info.validation, held_out=True))
    print(f"Saved {output} and {exported}. The model-labelled frames are in {path}.")
    flags = shlex.join(["--model", str(exported), "--source", sources[0].name])
    print(f"Count:   edge-smmr camera {flags}")
    print(f"Correct: edge-smmr label {shlex.quote(str(path))}, then run this command again")
