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
        list[Path], Argument(metavar="INPUT", help="Images, videos, or folders of them.")
    ],
    as_json: Json = False,
    stretch: Stretch = False,
) -> None:
    """Print a model's answer for every picture."""
    import cv2
    import orjson

    from edge_smmr.files import printable
    from edge_smmr.runtime import load
    from edge_smmr.sources.recording import Stills
    from edge_smmr.sources.source import Source

    cv2.setNumThreads(1)
    loaded = load(model, stretch)
    recordings = [recording for path in inputs if (recording := Source(path).recording)]
    for recording in recordings:
        for frame in recording.frames():
            assert frame.picture  # only a live source has none
            is_still = isinstance(recording, Stills)
            file = printable(frame.file or str(recording.paths[0]))
            name = file if is_still else f"{file} frame {frame.index}"
            try:
                answer = loaded.predict(frame.picture.full()).to_json()
            except InputError as error:
                raise InputError(f"{name}: {error}") from error
            if frame.is_damaged:
                answer = dict.fromkeys(answer) | {"status": "damaged"}
            place: dict[str, Any] = {"file": file} if frame.file else {}
            if loaded.info.kind == "frame" or not is_still:
                place = {"frame": frame.index, "time": round(frame.time, 3), **place}
            print(
                orjson.dumps(place | answer).decode() if as_json else f"{name}: {_in_words(answer)}"
            )


def _in_words(answer: dict[str, Any]) -> str:
    if answer.get("status", "ok") != "ok":
        return f"unknown ({answer['status']})"
    if "prediction" in answer:
        return ", ".join(f"{value:.4g}" for value in answer["prediction"])
    for unit in {"vehicles", "objects"} & answer.keys():
        counts = Counter(found["label"] for found in answer[unit]).most_common()
        return ", ".join(f"{count} {label}" for label, count in counts) or f"no {unit}"
    return " ".join(words.format(answer[key]) for key, words in _WORDS.items() if key in answer)
