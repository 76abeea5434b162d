"""The command line's entry point: finds the command, and turns failures into one message."""

import io
import logging
import os
import signal
import sys
from collections import Counter
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperCommand

from edge_smmr import __version__
from edge_smmr.cli.interrupt import exit_at_once, on_interrupt
from edge_smmr.console import log
from edge_smmr.errors import InputError, RunError

# Each is a module here, with a function `command`. They import their work when they run.
COMMANDS = (
    "start",
    "demo",
    "teach",
    "label",
    "train",
    "export",
    "eval",
    "predict",
    "camera",
    "report",
    "info",
    "bench",
)
_DESKTOP_PACKAGES = {
    *("huggingface_hub", "jax", "joblib", "matplotlib", "onnx", "optax"),
    *("safetensors", "scipy", "skl2onnx", "sklearn", "spox", "tomlkit", "yaml"),
}


def _show_version(asked: bool) -> None:
    if asked:
        print(f"edge-smmr {__version__}")
        raise typer.Exit


def _root(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Print the version."
    ),
) -> None:
    """Count people and classify vehicles with a tiny model of one camera's scene.

    Begin with `edge-smmr start --task crowd footage.mp4`, or with no footage, `edge-smmr demo`.
    """


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a second value for an option that takes one, where the last would win."""
        given = Counter(self.make_parser(ctx).parse_args(list(args))[2])
        for option, times in given.items():
            if times > 1 and not option.multiple and not getattr(option, "is_flag", True):
                raise InputError(f"{max(option.opts, key=len)} is given twice. It takes one value.")
        return super().parse_args(ctx, args)


def _build_app(arguments: list[str]) -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    # Load only the command that was asked for: a service should be counting soon after launch.
    for name in [name for name in arguments[:1] if name in COMMANDS] or COMMANDS:
        app.command(name, cls=_Command)(import_module(f"edge_smmr.cli.{name}").command)
    return app


def _fail(message: object, code: int) -> None:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(code)


def main() -> None:
    # Our messages name the cause; OpenCV's own only add noise.
    os.environ.update(OPENCV_LOG_LEVEL="OFF")
    os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", "250000000")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal cannot show
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, on_interrupt)
    try:
        _build_app(sys.argv[1:])(prog_name="edge-smmr")
    except SystemExit as end:
        if end.code == 130:  # how Typer ends on Ctrl-C; files are closed by now
            exit_at_once()
        raise
    except InputError as error:
        _fail(error, 2)
    except RunError as error:
        _fail(error, 1)
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        _fail(f"{error.strerror or error}{place}. Put that right and run the command again.", 1)
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _DESKTOP_PACKAGES:
            raise
        _fail(
            f"`edge-smmr {sys.argv[1]}` needs the desktop install ({error.name} is missing). "
            'In the edge-smmr folder, run: pip install ".[train]"',
            2,
        )
