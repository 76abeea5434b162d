"""`edge-smmr train`."""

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
from edge_smmr.tasks import TASKS, get_task


def command(
    data: Annotated[
        list[Path],
        Argument(
            metavar="DATA",
            help="Folders of footage with labels: our CSV, or a labelling tool's export.",
        ),
    ],
    task: Annotated[str, Option(metavar="TASK", help=f"One of {', '.join(TASKS)}.")],
    output: PickleOutput = Path("model.pkl"),
    recipe: Annotated[
        str, Option(metavar="NAME", help="default, or paper for the published method.")
    ] = "default",
    classes: Classes = None,
    roi: Roi = None,
    perspective: Annotated[
        Path | None,
        Option(
            metavar="PICTURE",
            help="For the crowd paper recipe: a grey picture, brighter where people look smaller.",
        ),
    ] = None,
    seed: Seed = 0,
    effort: Effort = 1.0,
) -> None:
    """Train a model on labelled footage."""
    from edge_smmr.data.folder import read_roi
    from edge_smmr.export.model_file import save_model
    from edge_smmr.images import read_image
    from edge_smmr.training.settings import Settings
    from edge_smmr.training.train import train

    check_pickle_name(output)
    check_writable(output)
    if perspective and (task, recipe) != ("crowd", "paper"):
        raise InputError(
            "--perspective is for --task crowd --recipe paper. The default model learns its own."
        )
    weights = read_image(perspective).mean(axis=2) + 1e-3 if perspective else None
    settings = Settings(seed, read_roi(roi) if roi else None, weights, effort)
    trained = train(get_task(task), data, settings, recipe, parse_classes(classes))
    save_model(trained, output)
    print(score_text(trained.info.validation, held_out=True))
    print(f"Saved {output}. Next: edge-smmr export {shlex.quote(str(output))}")
