"""`edge-smmr label`."""

import shlex
import signal
import threading
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edge_smmr.errors import InputError
from edge_smmr.files import check_writable
from edge_smmr.tasks import get_task


def command(
    data: Annotated[
        Path, Argument(help="A folder from `teach`, or any folder of images or with one video.")
    ],
    task: Annotated[
        str, Option(help="For a folder with no labels yet: crowd (points) or vehicle (boxes).")
    ] = "crowd",
    config: Annotated[Path, Option(help="Where the region, zones and lines are saved.")] = Path(
        "camera.toml"
    ),
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = 0,
    browser: Annotated[bool, Option(help="Open the page in your browser.")] = True,
) -> None:
    """Correct or make labels, and draw zones and lines, in a local page."""
    import webbrowser

    from edge_smmr.web.label_session import LabelSession
    from edge_smmr.web.server import Server

    if not get_task(task).live:
        raise InputError(
            "The page labels frames, for --task crowd or vehicle. Label crops in a table."
        )
    check_writable(config)
    session = LabelSession(data, get_task(task), config)
    # Started from a script, it may have inherited an ignored SIGINT.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with (
        closing(Server(session.routes(), "127.0.0.1", port)) as server,
        suppress(KeyboardInterrupt),
    ):
        print(f"Label at {server.url}/ - every change is saved at once. Ctrl-C ends.", flush=True)
        if browser:
            threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        threading.Event().wait()
    print(f"Next: run `edge-smmr teach` again, or `edge-smmr train` on {shlex.quote(str(data))}")
