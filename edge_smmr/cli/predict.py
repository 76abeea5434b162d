"""`edge-smmr predict`."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from edge_smmr.cli.options import Json, OnnxModel, Stretch
from edge_smmr.errors import InputError

_WORDS = {
    "count": "{:.1f} people",
    "label": "{}",
    "score": "({:.2f})",
    "angle": "{:.1f} degrees",
    "age": "{:.1f} years",
}


def command(
    model: OnnxModel,
    inputs: Annotated[
        list[Path], Argument(metavar="INPUT...", help="Images, folders of images, or videos.")
    ],
    as_json: Json = False,
    stretch: Stretch = False,
) -> None:
    """Print a model's answer for every picture."""
    import cv2
    import orjson

    from edge_smmr.camera.outputs.json_lines import printable
    from edge_smmr.camera.sources import Source
    from edge_smmr.runtime import load

    cv2.setNumThreads(1)
    loaded = load(model, stretch)
    sources = [Source(path) for path in inputs]
    for source in sources:
        for frame in source.frames():
            assert frame.image is not None  # only a live source has none
            name = printable(frame.file or f"{source.name} frame {frame.index}")
            try:
                answer = loaded.predict(frame.image).to_json()
            except InputError as error:
                raise InputError(f"{name}: {error}") from error
            place: dict[str, Any] = {"file": name} if frame.file else {}
            if loaded.info.kind == "frame" or not frame.file:
                place = {"frame": frame.index, "time": round(frame.time, 3), **place}
            print(
                orjson.dumps(place | answer).decode() if as_json else f"{name}: {_in_words(answer)}"
            )


def _in_words(answer: dict[str, Any]) -> str:
    if answer.get("status", "ok") != "ok":
        return f"unknown ({answer['status']})"
    if "vehicles" in answer:
        counts = Counter(vehicle["label"] for vehicle in answer["vehicles"])
        return (
            ", ".join(f"{count} {label}" for label, count in counts.most_common()) or "no vehicles"
        )
    return " ".join(words.format(answer[key]) for key, words in _WORDS.items() if key in answer)
