"""`edge-smmr label`."""

import shlex
import signal
import threading
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edge_smmr.cli.options import Browser, Port
from edge_smmr.errors import InputError
from edge_smmr.files import check_writable
from edge_smmr.tasks import get_task


def command(
    data: Annotated[
        Path,
        Argument(
            metavar="DATA", help="A folder from `teach`, or any folder of images or with one video."
        ),
    ],
    task: Annotated[
        str | None,
        Option(
            metavar="TASK",
            help="crowd (points), vehicle or street. If not given, the labels', or else crowd.",
        ),
    ] = None,
    config: Annotated[
        Path, Option(metavar="FILE.toml", help="Where the region, zones and lines are saved.")
    ] = Path("camera.toml"),
    frames: Annotated[
        int, Option(min=1, max=5000, metavar="N", help="About how many to offer.")
    ] = 400,
    port: Port = None,
    browser: Browser = True,
) -> None:
    """Correct or make labels, and draw zones and lines, on a page."""
    from edge_smmr.web.labelling.session import LabelSession
    from edge_smmr.web.server import local_server

    chosen = get_task(task) if task else None
    if chosen and not chosen.live:
        raise InputError(f"The page labels frames, and {task} takes crops. Label those in a table.")
    check_writable(config)
    session = LabelSession(data, chosen, config, frames)
    # Started from a script, it may have inherited an ignored SIGINT.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with (
        closing(local_server(session.routes(), port, session.identity)) as server,
        suppress(KeyboardInterrupt),
    ):
        print(f"Label at {server.url}/ - every change is saved at once. Ctrl-C ends.", flush=True)
        if browser:
            server.open_in_browser()
        threading.Event().wait()
    print(f"Next: run `edge-smmr teach` again, or `edge-smmr train` on {shlex.quote(str(data))}")
