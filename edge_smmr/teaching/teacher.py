"""What a teacher is, and finding the one that a user names."""

import hashlib
import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from edge_smmr.arrays import Array, Image
from edge_smmr.console import log
from edge_smmr.errors import InputError, RunError
from edge_smmr.files import digest_of, write_atomic
from edge_smmr.teaching import DEFAULT_TEACHER
from edge_smmr.teaching.detr import FILES, Detr
from edge_smmr.teaching.yolo import Yolo

_REVISIONS = {DEFAULT_TEACHER: "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"}


class Teacher(Protocol):
    classes: list[str]
    pixels: int  # the area of the pictures that it sees best

    def __call__(self, image: Image) -> tuple[Array, Array]:
        """Boxes [n, 4] in pixels, and each one's probability of each of `classes`."""

    def speed_up(self, examples: Sequence[Image]) -> None:
        """Get ready for many pictures like these."""


def open_teacher(name: str) -> tuple[Teacher, str]:
    """From a detector's ONNX file, a DETR model's folder, or its name on Hugging Face. Also gives
    a digest that differs for any other teacher."""
    path = Path(name).expanduser()
    if path.suffix.lower() == ".onnx" or path.is_file():
        return Yolo(path), digest_of(path)
    folder = path if path.is_dir() else download(name)
    return Detr(folder), digest_of(*(folder / file for file in FILES))


def download(name: str) -> Path:
    """Once. A pinned revision that is there already needs no network."""
    if name.count("/") != 1 or name.startswith((".", "/", "~")):
        raise InputError(
            f"There is no folder {name}. Give --teacher an .onnx file, a folder or a model's name."
        )
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download

    log.info("Getting the teacher, %s", name)
    try:
        paths = [hf_hub_download(name, file, revision=_REVISIONS.get(name)) for file in FILES]
    except Exception as error:  # the hub's errors come from several libraries
        raise RunError(
            f"Could not download {name} ({type(error).__name__}). Check the name and the network, "
            f"or put its {' and '.join(FILES)} in a folder and pass that as --teacher."
        ) from error
    return Path(paths[0]).parent


class Remembering:
    """Keeps a teacher's answers in a folder, so an interrupted run loses one pass at most."""

    def __init__(self, teacher: Teacher, digest: str, folder: Path) -> None:
        self._teacher, self._folder = teacher, folder / digest
        self.classes, self.pixels = teacher.classes, teacher.pixels
        self._examples: Sequence[Image] = ()

    def __call__(self, image: Image) -> tuple[Array, Array]:
        key = hashlib.sha256(image.tobytes() + ascii(image.shape).encode()).hexdigest()[:24]
        if not (kept := self._folder / f"{key}.npy").exists():
            if self._examples:
                self._teacher.speed_up(self._examples)
                self._examples = ()
            np.save(content := io.BytesIO(), np.hstack(self._teacher(image), dtype=np.float32))
            self._folder.mkdir(parents=True, exist_ok=True)
            write_atomic(kept, content.getvalue())
        rows = np.load(kept)
        return rows[:, :4], rows[:, 4:]

    def speed_up(self, examples: Sequence[Image]) -> None:
        """Only once a picture is new."""
        self._examples = examples
