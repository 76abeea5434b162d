"""Arguments and options that several commands share."""

import math
import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edge_smmr.errors import InputError

OnnxModel = Annotated[Path, Argument(metavar="MODEL", help="An exported .onnx file.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Stretch = Annotated[
    bool, Option("--stretch", help="Accept frames of another aspect ratio than the model's.")
]
PickleOutput = Annotated[Path, Option("--output", "-o", help="Where to save the trained model.")]
Roi = Annotated[
    Path | None, Option(help="A picture that is white where objects count, and black elsewhere.")
]
Classes = Annotated[
    str | None,
    Option(metavar="A,B,...", help="The labels' classes to count; the task's own if not given."),
]
Seed = Annotated[
    int,
    Option(min=0, max=2**32 - 1, metavar="N", help="The same seed and data give the same model."),
]
Effort = Annotated[
    float,
    Option(
        min=0.01, max=20, metavar="X", help="Train for this many times the usual number of steps."
    ),
]

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def parse_duration(text: str) -> float:
    """Seconds, from 90s, 30m, 2h or 1h30m."""
    parts = re.findall(r"(\d+(?:\.\d+)?)([smhd])", text.lower())
    seconds = sum(float(number) * _UNITS[unit] for number, unit in parts)
    if "".join(map("".join, parts)) != text.lower() or not 0 < seconds < math.inf:
        raise InputError(f"--duration {text!r} needs a number and a unit, such as 90s, 30m or 2h.")
    return seconds


def parse_classes(text: str | None) -> list[str]:
    return [name.strip() for name in (text or "").split(",") if name.strip()]


def check_pickle_name(path: Path) -> None:
    if path.suffix.lower() == ".onnx":
        raise InputError(
            f"-o names the trained model, such as {path.with_suffix('.pkl')}; "
            "`export` makes the .onnx."
        )


Port = Annotated[
    int | None,
    Option(min=0, max=65535, help="If not given, the same one each time for a folder."),
]
Browser = Annotated[bool, Option(help="Open the page in your browser.")]
