"""One unbroken time for a live camera, from time stamps that start anywhere and can jump."""

import math

from edge_smmr.sources.device import TIMEOUT

_JUMP = 2.0  # seconds by which a step in the stamps may outrun the wait for it
_PAUSE = 0.5  # seconds of silence that end a burst
_LONGEST_BURST = 20.0
_WINDOW = 30.0  # seconds over which the least delay is taken


class Timeline:
    """Steps are the camera's own. Arrival stands in only where it has none: at a new connection,
    at a jump, and for cameras that send no time. `arrival` is always monotonic seconds."""

    def __init__(self, now: float) -> None:
        self.time, self.arrival = 0.0, now  # of the last packet
        self._stamp: float | None = None
        self._has_begun = False
        self._burst = self._longest_burst = self._waited = self._pace = 0.0
        self._window_ends = now + _WINDOW
        self._delays = [math.inf, math.inf]  # the least in the last window, and in this one

    def reconnect(self) -> None:
        self._stamp = None

    def place(self, stamp: float | None, arrival: float) -> float:
        waited = arrival - self.arrival
        step = waited if self._has_begun else 0.0
        if stamp is not None and self._stamp is not None:
            own = stamp - self._stamp
            if -_JUMP < own < waited + self.patience + _JUMP:
                step = own
        # A slow snapshot has no stamp. One long wait alone is an outage.
        self._pace = min(waited, self._waited, _LONGEST_BURST) if stamp is None else 0.0
        self._waited = waited
        if waited > _PAUSE:
            self._longest_burst, self._burst = max(0.9 * self._longest_burst, self._burst), 0.0
        else:  # how far the stamps have run ahead of their arrival
            self._burst = min(_LONGEST_BURST, max(0, self._burst + step - waited))
        self.time, self.arrival, self._stamp = self.time + step, arrival, stamp
        self._has_begun = True
        if arrival > self._window_ends:
            self._window_ends, self._delays = arrival + _WINDOW, [self._delays[1], math.inf]
        self._delays[1] = min(self._delays[1], arrival - self.time)
        return self.time

    def begin_outage(self, now: float) -> None:
        """Time passes from now on, even if no packet has come yet."""
        if not self._has_begun:
            self._has_begun, self.arrival = True, now

    @property
    def origin(self) -> float:
        """The monotonic time of time 0, by the packets that came soonest. Taking it afresh keeps a
        camera's drift from adding up."""
        return min(self._delays)

    @property
    def patience(self) -> float:
        """Seconds of silence that mean nothing: a camera that sends 6 s at a time then waits."""
        return TIMEOUT + 1.5 * max(self._burst, self._longest_burst, self._pace)
