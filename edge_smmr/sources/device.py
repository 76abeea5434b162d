"""What every kind of live camera gives."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from edge_smmr.arrays import Image, Size
from edge_smmr.sources.frames import ArrayPicture, Picture

TIMEOUT = 3.0  # seconds without a frame, after which a camera is offline


class Unavailable(Exception):
    """A camera gives no frames. The message says why, and what to do."""


@dataclass(frozen=True)
class Demand:
    """What a live camera is asked for."""

    fps: float | None = None  # at most
    # If key frames come at least this often, in seconds, nothing else is decoded.
    key_frames_within: float = 0.0
    size: Size | None = None  # of the footage that the model was trained on
    is_rate_chosen: bool = True  # by the user, rather than by default
    fps_when_large: float | None = None  # in place of `fps`
    wait: bool = False  # report a camera that is absent at first as offline, rather than fail


class Shot(NamedTuple):
    picture: Picture
    delay: float = 0.0  # seconds from its packet's time to its own; frames can be reordered
    is_damaged: bool = False


@dataclass(slots=True)
class Packet:
    """One frame as it arrives, before the work of decoding it."""

    stamp: float | None  # the camera's own time for it, in seconds
    is_key: bool  # it builds on no other
    size: int  # bytes
    # Its argument says that the frames after this one are skipped, so none may be waited for.
    decode: Callable[[bool], Sequence[Shot]]

    @classmethod
    def of_image(cls, image: Image, stamp: float | None) -> "Packet":
        return cls(stamp, True, image.nbytes, lambda _: [Shot(ArrayPicture(image))])


class Device(Protocol):
    name: str  # safe to show
    # It turned out to be a recording at an address, which is read once and can be kept waiting.
    is_finite: bool

    def packets(self, demand: Demand) -> Generator[Packet, None, None]:
        """Connect, and yield until the connection ends. Raises `Unavailable`."""
