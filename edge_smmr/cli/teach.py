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
    check_pickle_name,
    parse_classes,
)
from edge_smmr.errors import InputError
from edge_smmr.evaluation.score_text import score_text
from edge_smmr.files import check_writable
from edge_smmr.tasks import get_task
from edge_smmr.times import parse_duration


def command(
    task: Annotated[str, Option(metavar="TASK", help="crowd, vehicle or street.")],
    source: Annotated[
        list[str],
        Option(
            metavar="SOURCE",
            help="Videos, image folders, a stream URL, a camera index or picamera.",
        ),
    ],
    more_sources: Annotated[list[str] | None, Argument(hidden=True, metavar="[SOURCE]")] = None,
    output: PickleOutput = Path("model.pkl"),
    duration: Annotated[
        str | None,
        Option(
            help="How long to watch a live source (30m if not given), "
            "or how much of a video to use."
        ),
    ] = None,
    classes: Classes = None,
    roi: Roi = None,
    teacher: Annotated[
        str, Option(help="A DETR model: its Hugging Face name, or a folder.")
    ] = "facebook/detr-resnet-50",
    seed: Seed = 0,
    effort: Effort = 1.0,
) -> None:
    """Make a model from your camera's footage, with no labelling.

    A large detector labels a varied set of frames, which are saved in a folder beside the model.
    Run it again to go on after an interruption, or with more footage to extend the model.
    """
    from edge_smmr.data.folder import read_roi
    from edge_smmr.export.model_file import save_model
    from edge_smmr.export.writer import write_onnx
    from edge_smmr.sources.source import Source
    from edge_smmr.teaching.detr import Detr, find_teacher
    from edge_smmr.teaching.lesson import Lesson, data_folder
    from edge_smmr.training.region import choose_region
    from edge_smmr.training.settings import Settings

    chosen, folder, exported = get_task(task), data_folder(output), output.with_suffix(".onnx")
    if not chosen.classes:
        raise InputError(f"No teacher knows the {task} task. Use `edge-smmr train` with labels.")
    check_pickle_name(output)
    check_writable(output)
    if (output.exists() or exported.exists()) and not folder.exists():
        raise InputError(
            f"{output if output.exists() else exported} exists without {folder}, "
            "so it would be replaced "
            "rather than extended. Move it away, or choose another -o."
        )
    seconds = parse_duration(duration) if duration else None
    sources = [Source(name) for name in [*source, *(more_sources or [])]]
    weights = find_teacher(teacher)  # before half an hour of watching, in case it fails
    lesson = Lesson(folder, chosen, teacher, lambda: Detr(weights), parse_classes(classes))
    region = choose_region([folder], read_roi(roi) if roi else None)
    lesson.add(sources, seconds, region)

    trained = lesson.train(Settings(seed, region, effort=effort))
    save_model(trained, output)
    write_onnx(trained, exported)
    lesson.mark_trained()
    print(score_text(trained.info.validation, held_out=True))
    print(f"Saved {output} and {exported}. The model-labelled frames are in {folder}.")
    flags = shlex.join(["--task", task, "--model", str(exported), "--source", sources[0].name])
    print(f"Count:   edge-smmr camera {flags}")
    print(f"Correct: edge-smmr label {shlex.quote(str(folder))}, then run this command again")
