"""`edge-smmr start`."""

import signal
import zlib
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from edge_smmr.cli.interrupt import on_interrupt
from edge_smmr.cli.options import (
    Began,
    Classes,
    Effort,
    Ground,
    Lines,
    Port,
    Seed,
    TaughtTask,
    Teacher,
    Zones,
    parse_classes,
)
from edge_smmr.evaluation.score_text import score_text
from edge_smmr.files import STUDY
from edge_smmr.times import parse_duration, parse_time

if TYPE_CHECKING:
    from edge_smmr.teaching.study_folder import StudyFolder


def command(
    source: Annotated[
        list[str],
        Argument(
            metavar="SOURCE",
            help="One camera's videos or images, a stream URL, a camera index or picamera.",
        ),
    ],
    task: TaughtTask = None,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FOLDER", help="Where everything is saved.")
    ] = STUDY,
    zone: Zones = None,
    line: Lines = None,
    ground: Ground = None,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="The camera's name, for the report.")
    ] = None,
    browser: Annotated[
        bool,
        Option(help="Open the page. Without it, no port is opened and the command ends by itself."),
    ] = True,
    port: Port = None,
    duration: Annotated[
        str | None,
        Option(
            metavar="LENGTH",
            help="How long to watch a camera (2m if not given), or how much of a video to use.",
        ),
    ] = None,
    start: Began = None,
    classes: Classes = None,
    teacher: Teacher = None,
    seed: Seed = 0,
    effort: Effort = 1.0,
) -> None:
    """From your footage to a model, counts and a report, on one page.

    Run it again to go on after an interruption.
    """
    from edge_smmr.counting.shapes import Shapes, parse_numbers, parse_shapes
    from edge_smmr.teaching.study_folder import StudyFolder
    from edge_smmr.web.server import local_server
    from edge_smmr.web.start import StartPage

    shapes = Shapes.parse(
        parse_shapes(zone, "--zone"),
        parse_shapes(line, "--line"),
        ground=None if ground is None else parse_numbers(ground),
    )
    seconds = parse_duration(duration) if duration else None
    study = StudyFolder(
        output,
        task,
        source,
        seconds,
        parse_time(start, "--start"),
        parse_classes(classes),
        teacher,
        seed,
        effort,
    )
    # Started from a script, it may have inherited an ignored SIGINT.
    signal.signal(signal.SIGINT, on_interrupt)
    with study.opened(shapes, name, browser):
        if not browser:
            for _ in study.catch_up():
                pass
            return _tell(study)
        page = StartPage(study)
        identity = zlib.crc32(ascii(output.resolve()).encode())
        with closing(local_server(page.routes(), port, identity)) as server:
            print(
                f"Follow along at {server.url}/ - Ctrl-C ends, and the same command goes on.",
                flush=True,
            )
            server.open_in_browser()
            page.lead(lambda: _tell(study))


def _tell(study: "StudyFolder") -> None:
    from edge_smmr.runtime import load

    print(score_text(load(study.exported).info.validation, held_out=True))
    print(f"The report is {study.report}, and the annotated video {study.video}.")
    camera = "" if study.source.is_live else " (0 is its first USB camera)"
    print(f"Copy {study.exported} and {study.settings} to the device. There, run this{camera}:")
    print(f"  {study.device_command()}", flush=True)
