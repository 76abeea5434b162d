"""Occupancies that several cameras feed, each from its own thread."""

import math
import threading
from collections.abc import Iterable, Mapping

from edge_smmr.counting.events import Event
from edge_smmr.counting.lines import LineCount
from edge_smmr.counting.occupancy import Doors, Occupancy, OccupancySettings, Occupants
from edge_smmr.errors import InputError


class Building:
    """Recordings run at any speed, but an exit must not come before its entry. So those that share
    an occupancy are kept in step."""

    def __init__(self) -> None:
        self.occupancies: list[Occupancy] = []
        self._changed = threading.Condition()
        self._clocks: dict[str, float] = {}  # of each recording's frame in hand

    def add(
        self,
        owner: str,
        settings: Mapping[str, OccupancySettings],
        cameras: Mapping[str, Doors | None],
    ) -> None:
        if not all(isinstance(each, OccupancySettings) for each in settings.values()):
            raise InputError('Give each occupancy as OccupancySettings(lines=["door"]).')
        self.occupancies += [Occupancy(n, each, owner, cameras) for n, each in settings.items()]

    def keep_in_step(self, recordings: Iterable[str]) -> None:
        shared = [o.cameras | {o.owner} for o in self.occupancies]
        linked = {camera for cameras in shared if len(cameras) > 1 for camera in cameras}
        self._clocks = dict.fromkeys(linked.intersection(recordings), -math.inf)

    def update(
        self,
        camera: str,
        clock: float | None,
        events: list[Event],
        lines: Mapping[str, LineCount | None],
    ) -> dict[str, Occupants]:
        """The camera's own occupancies, after this frame. Their resets are added to `events`."""
        own: dict[str, Occupants] = {}
        if not self.occupancies:
            return own
        with self._changed:
            if camera in self._clocks and clock is not None:
                self._clocks[camera] = clock
                self._changed.notify_all()
                self._changed.wait_for(lambda: clock <= min(self._clocks.values()))
            for occupancy in self.occupancies:
                if camera in occupancy.cameras or camera == occupancy.owner:
                    occupancy.add(camera, clock, events, lines)
                if camera == occupancy.owner:
                    own[occupancy.name], resets = occupancy.read(clock)
                    events += resets
        return own

    def leave(self, camera: str, clock: float) -> None:
        with self._changed:
            self._clocks.pop(camera, None)
            for occupancy in self.occupancies:
                occupancy.leave(camera, clock)
            self._changed.notify_all()
