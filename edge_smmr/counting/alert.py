"""A smoothed count for display, and an alert that does not flicker."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from numbers import Real

from edge_smmr.errors import InputError


def is_number(value: object) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


class Smoother:
    """An exponential average over `seconds`. It starts afresh after the camera could not see."""

    def __init__(self, seconds: float) -> None:
        if not is_number(seconds) or seconds <= 0:
            raise InputError(f"smoothing is {seconds!r}. Make it a number of seconds above 0.")
        self._seconds = float(seconds)
        self._value: float | None = None
        self._time = 0.0

    def __call__(self, time: float, count: float | None) -> float | None:
        if count is None or self._value is None:
            self._value = count
        else:
            self._value += (count - self._value) * -math.expm1((self._time - time) / self._seconds)
        self._time = time
        return self._value


@dataclass
class AlertSettings:
    above: float | None = None
    clear_below: float | None = None
    # What it watches; with none of these, the whole frame's count.
    zone: str | None = None
    occupancy: str | None = None
    waiting: str | None = None  # a zone, for the seconds of its longest visit in progress
    label: str | None = None  # one class, in the zone or the whole frame

    def check(self, key: str, known: Mapping[str, Collection[str]]) -> None:
        """`key` is its name in the settings, and `known` what each of its fields may name."""
        if sum(map(bool, (self.zone or self.label, self.occupancy, self.waiting))) > 1:
            raise InputError(f"{key} watches one of zone, occupancy and waiting. Keep one.")
        for field, names in known.items():
            if (name := getattr(self, field)) and name not in names:
                choice = f"Choose from {', '.join(names)}" if names else "Add one"
                kind = {"waiting": "zone", "label": "class"}.get(field, field)
                raise InputError(
                    f"{key}.{field} is {name!r}, but there is no such {kind}. {choice}."
                )
        above, below = self.above, self.clear_below
        if not all(x is None or (is_number(x) and x >= 0) for x in (above, below)):
            raise InputError(f"The levels of {key} are numbers from 0 up. Correct them.")
        if below is not None and (above is None or below > above):
            raise InputError(f"{key}.clear_below needs an {key}.above that is at least as high.")


class Alert:
    """A threshold with hysteresis, on a smoothed count."""

    def __init__(self, above: float, clear_below: float | None, seconds: float) -> None:
        self._above = above
        self._below = max(0.8 * above, min(above, 0.5)) if clear_below is None else clear_below
        self._smooth = Smoother(seconds)
        self._is_raised = False

    def __call__(self, time: float, count: float | None) -> bool | None:
        smoothed = self._smooth(time, count)
        if smoothed is None:
            return None
        self._is_raised = smoothed > (self._below if self._is_raised else self._above)
        return self._is_raised
