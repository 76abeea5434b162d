"""`edge-smmr eval`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edge_smmr.cli.options import Classes, Json, OnnxModel, Stretch, parse_classes
from edge_smmr.console import log
from edge_smmr.errors import InputError
from edge_smmr.evaluation.score_text import score_text
from edge_smmr.files import check_writable


def command(
    model: OnnxModel,
    data: Annotated[Path, Argument(help="A labelled folder that the model was not trained on.")],
    as_json: Json = False,
    report: Annotated[
        Path | None, Option(help="Also write an HTML page. It holds some of the pictures.")
    ] = None,
    min_size: Annotated[
        float, Option(min=0, help="Ignore boxes with a side under this many pixels.")
    ] = 0,
    classes: Classes = None,
    stretch: Stretch = False,
) -> None:
    """Score a model on labelled footage."""
    from edge_smmr.evaluation.evaluate import evaluate
    from edge_smmr.runtime import load

    if report:
        check_writable(report)
        if report.suffix.lower() not in (".html", ".htm"):
            raise InputError(
                f"--report is {report}, but the page is HTML. Give it a name that ends in .html."
            )
    loaded = load(model, stretch)
    evaluation = evaluate(loaded, data, min_size, parse_classes(classes))
    print(json.dumps(evaluation.scores) if as_json else score_text(evaluation.scores))
    if evaluation.scores.get("trained_on") and not as_json:
        print(f"\n{score_text(loaded.info.validation, held_out=True)}")
    if report:
        from edge_smmr.evaluation.report import write_report

        write_report(evaluation, report)
        log.info("Saved %s", report)
