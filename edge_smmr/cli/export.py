"""`edge-smmr export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edge_smmr.errors import InputError


def command(
    model: Annotated[
        Path,
        Argument(
            metavar="MODEL.pkl",
            help="From `train` or `teach`, or your own pickled SMMR, HME or Pipeline.",
        ),
    ],
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="MODEL.onnx",
            help="The model's name with .onnx, if not given.",
        ),
    ] = None,
    trust: Annotated[
        bool, Option("--trust", help="Open any pickle or joblib file. It can run any code.")
    ] = False,
) -> None:
    """Write a trained model as one ONNX file, checked against it."""
    from edge_smmr.export.model_file import load_model
    from edge_smmr.export.writer import write_onnx

    trained = load_model(model, trust)
    output = output or model.with_suffix(".onnx")
    if output.suffix.lower() != ".onnx":
        raise InputError(
            f"-o is {output}, but the file is ONNX. Give it a name that ends in .onnx."
        )
    write_onnx(trained, output)
    print(
        f"Saved {output} ({output.stat().st_size / 1000:.0f} KB). "
        "It answers as the trained model does."
    )
