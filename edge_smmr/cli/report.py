"""`edge-smmr report`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edge_smmr.cli.options import Json, check_page_name
from edge_smmr.console import log
from edge_smmr.errors import InputError
from edge_smmr.files import check_writable, write_atomic
from edge_smmr.times import parse_duration, parse_time


def command(
    history: Annotated[
        Path, Argument(metavar="FILE.db", help="A database from `camera --history`.")
    ],
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE.html",
            help="The page; report.html, unless --json or --csv is given.",
        ),
    ] = None,
    as_json: Json = False,
    csv: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Write a table with rows for each interval.")
    ] = None,
    interval: Annotated[
        str, Option(metavar="LENGTH", help="Of the tables, such as 5m, 1h or 1d.")
    ] = "15m",
    start: Annotated[
        str | None,
        Option(
            "--from", metavar="TIME", help="A local time, such as 2027-01-04 or 2027-01-04T08:00."
        ),
    ] = None,
    end: Annotated[
        str | None, Option("--to", metavar="TIME", help="Up to, but not including, this time.")
    ] = None,
) -> None:
    """Make a study from a history.

    It has volumes, speeds, turns, dwell and occupancy, on one page.
    """
    from edge_smmr.camera.outputs.log_file import is_count_log
    from edge_smmr.history.study import read_study

    output = output or (None if as_json or csv else Path("report.html"))
    if output:
        check_page_name(output, "-o")
    for path in filter(None, (output, csv)):
        check_writable(path)
        if path.resolve() == history.resolve():
            raise InputError(f"{path} is the history itself. Choose another name to write to.")
    if csv and is_count_log(csv):
        raise InputError(f"{csv} is a count log from `camera --csv`. Choose another name.")
    seconds = parse_duration(interval, "--interval")
    studies = read_study(history, seconds, parse_time(start, "--from"), parse_time(end, "--to"))
    if as_json:
        from edge_smmr.history.summary import summarise

        print(json.dumps(summarise(studies)))
    if csv:
        from edge_smmr.history.table import write_table

        write_table(studies, csv)
        log.info("Saved %s", csv)
    if output:
        from edge_smmr.history.page import render

        write_atomic(output, render(studies))
        log.info("Saved %s", output)
