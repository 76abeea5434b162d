"""`edge-smmr eval`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edge_smmr.cli.options import (
    Classes,
    Json,
    Lines,
    OnnxModel,
    Stretch,
    check_page_name,
    parse_classes,
)
from edge_smmr.console import log
from edge_smmr.errors import InputError
from edge_smmr.evaluation.score_text import line_text, score_text
from edge_smmr.files import check_writable


def command(
    model: OnnxModel,
    data: Annotated[
        Path,
        Argument(
            metavar="DATA",
            help="Labelled footage that it was not trained on; with --counts, any footage.",
        ),
    ],
    as_json: Json = False,
    report: Annotated[
        Path | None,
        Option(metavar="FILE.html", help="Also write an HTML page. It holds some of the pictures."),
    ] = None,
    min_size: Annotated[
        float,
        Option(min=0, metavar="PIXELS", help="Ignore boxes with a side under this many pixels."),
    ] = 0,
    classes: Classes = None,
    stretch: Stretch = False,
    line: Lines = None,
    config: Annotated[
        Path | None, Option(metavar="FILE.toml", help="A camera.toml, whose lines are scored.")
    ] = None,
    counts: Annotated[
        Path | None,
        Option(
            metavar="FILE.csv",
            help="A table of true line totals, as line,in,out; else the labels' tracks are used.",
        ),
    ] = None,
    history: Annotated[
        Path | None,
        Option(
            metavar="FILE.db", help="Note the line totals' error in this database, for `report`."
        ),
    ] = None,
    name: Annotated[
        str | None, Option(metavar="NAME", help="The camera's name in that database.")
    ] = None,
) -> None:
    """Score a model on labelled footage, or check its line totals."""
    from edge_smmr.counting.shapes import parse_shapes
    from edge_smmr.data.dataset import FRAME_KINDS
    from edge_smmr.data.folder import read_folder
    from edge_smmr.evaluation.evaluate import evaluate
    from edge_smmr.runtime import load

    if report:
        check_writable(report)
        check_page_name(report, "--report")
    loaded, chosen = load(model, stretch), parse_classes(classes)
    is_labelled = not counts or (
        data.is_dir() and getattr(read_folder(data), "kind", None) in FRAME_KINDS
    )
    if report and not is_labelled:
        raise InputError(f"--report shows labelled frames, and {data} has none. Leave it out.")
    totals = {}
    if line or config or counts or history:
        from edge_smmr.evaluation.line_totals import LineCheck

        check = LineCheck(loaded, config, parse_shapes(line, "--line"), counts)
        totals = check.against_table(data) if counts else check.against_tracks(data, chosen)
        if history:
            check.record(history, name, totals)
    evaluation = evaluate(loaded, data, min_size, chosen) if is_labelled else None
    scores = evaluation.scores if evaluation else {}
    texts = [score_text(scores)] if scores else []
    texts += [score_text(loaded.info.validation, held_out=True)] if scores.get("trained_on") else []
    scores |= totals
    print(
        json.dumps(scores)
        if as_json
        else "\n\n".join(texts + ([line_text(totals)] if totals else []))
    )
    if report and evaluation:
        from edge_smmr.evaluation.report import write_report

        write_report(evaluation, report)
        log.info("Saved %s", report)
