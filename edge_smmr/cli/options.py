"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edge_smmr.errors import InputError
from edge_smmr.teaching import DEFAULT_TEACHER

OnnxModel = Annotated[Path, Argument(metavar="MODEL.onnx", help="An exported .onnx file.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Stretch = Annotated[
    bool, Option("--stretch", help="Accept frames of another aspect ratio than the model's.")
]
PickleOutput = Annotated[
    Path, Option("--output", "-o", metavar="MODEL.pkl", help="Where to save the trained model.")
]
Roi = Annotated[
    Path | None,
    Option(
        metavar="PICTURE", help="A picture that is white where objects count, and black elsewhere."
    ),
]
Classes = Annotated[
    str | None,
    Option(metavar="A,B,...", help="The classes to count; the task's own if not given."),
]
TaughtTask = Annotated[
    str | None,
    Option("--task", metavar="TASK", help="crowd, vehicle or street. Needed only the first time."),
]
Teacher = Annotated[
    str | None,
    Option(
        metavar="MODEL",
        help="A YOLOX or Ultralytics .onnx file; or a DETR's Hugging Face name or folder. "
        f"If not given, the last one, or else {DEFAULT_TEACHER}.",
    ),
]
Began = Annotated[
    str | None,
    Option(
        "--start",
        metavar="TIME",
        help="When a recording began, such as 2027-01-02T08:00, if its files do not say.",
    ),
]
Port = Annotated[
    int | None,
    Option(
        min=0,
        max=65535,
        metavar="PORT",
        help="The page's. If not given, the same one each time for a folder.",
    ),
]
Browser = Annotated[bool, Option(help="Open the page in your browser.")]
Zones = Annotated[
    list[str] | None,
    Option("--zone", metavar="NAME=x,y,x,y,...", help="Count inside a polygon. Repeatable."),
]
Lines = Annotated[
    list[str] | None,
    Option(
        "--line",
        metavar="NAME=x,y,x,y",
        help="Count crossings; drawn left to right, `in` is downward. Repeatable.",
    ),
]
Ground = Annotated[
    str | None,
    Option(
        metavar="x,y,east,north,...",
        help="For speeds: four or more pixels, each with its place on the ground in metres.",
    ),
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


def parse_classes(text: str | None) -> list[str]:
    return [name.strip() for name in (text or "").split(",") if name.strip()]


def check_page_name(path: Path, flag: str) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(
            f"{flag} is {path}, but the page is HTML. Give it a name that ends in .html."
        )


def check_pickle_name(path: Path) -> None:
    if path.suffix.lower() == ".onnx":
        raise InputError(
            f"-o names the trained model, such as {path.with_suffix('.pkl')}; "
            "`export` makes the .onnx."
        )
