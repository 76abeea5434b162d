"""A smoothed count for display, and an alert that does not flicker."""

import math

from edge_smmr.camera.result import Result
from edge_smmr.camera.settings import AlertSettings
from edge_smmr.console import log


class Smoother:
    """An exponential average over `seconds`. It starts afresh after the camera could not see."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._value: float | None = None
        self._time = 0.0

    def __call__(self, time: float, count: float | None) -> float | None:
        if count is None or self._value is None:
            self._value = count
        else:
            self._value += (count - self._value) * -math.expm1((self._time - time) / self._seconds)
        self._time = time
        return self._value


class Occupancy:
    """Fills in a result's `smoothed` and `alert`."""

    def __init__(self, seconds: float, alert: AlertSettings) -> None:
        self._total, self._watched = Smoother(seconds), Smoother(seconds)
        self._alert = alert
        self._is_raised = False

    def update(self, result: Result) -> None:
        result.smoothed = self._total(result.frame.time, result.count)
        above, below, zone = self._alert.above, self._alert.clear_below, self._alert.zone
        if above is None:
            return
        count = self._watched(result.frame.time, result.zones[zone] if zone else result.count)
        if count is None:
            return
        if below is None:
            below = max(0.8 * above, min(above, 0.5))
        is_raised = count > (below if self._is_raised else above)
        if is_raised != self._is_raised:
            log.warning("Occupancy alert %s: %.1f", "raised" if is_raised else "cleared", count)
        result.alert = self._is_raised = is_raised
