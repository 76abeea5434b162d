"""Choosing the packets that are worth decoding."""

from typing import NamedTuple

from edge_smmr.sources.device import Demand, Packet
from edge_smmr.sources.frames import Pacer


class Arrival(NamedTuple):
    packet: Packet
    number: int
    time: float
    is_alone: bool = False  # a key frame whose followers are skipped


class KeyFrameFilter:
    """Passes only key frames while they come often enough, and otherwise everything.

    Skipped packets are held until the next key frame. If that is late, decoding catches up through
    them, so a camera that stretches its key frames in a still scene is never left unwatched.
    """

    def __init__(self, demand: Demand) -> None:
        self.within, self._is_due = demand.key_frames_within, Pacer(demand.fps)
        self._held: list[Arrival] = []
        self._last_key: float | None = None

    def reconnect(self) -> None:
        self._held, self._last_key = [], None

    def __call__(self, arrival: Arrival) -> list[Arrival]:
        is_recent = self._last_key is None or arrival.time - self._last_key <= self.within
        if arrival.packet.is_key:
            self._last_key = arrival.time
            self._held = [arrival] if self.within and is_recent else []
            if not self._held:
                return [arrival]
            return [arrival._replace(is_alone=True)] if self._is_due(arrival.time) else []
        if self._last_key is None:
            return []  # it builds on frames from before the connection
        if self._held and is_recent:
            self._held.append(arrival)
            return []
        held, self._held = self._held, []
        return [*held, arrival]
