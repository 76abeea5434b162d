"""A camera's alerts, and what each watches."""

from collections.abc import Mapping

from edge_smmr.camera.result import MAIN_ALERT, Layout, Result
from edge_smmr.counting.alert import Alert, AlertSettings
from edge_smmr.counting.frozen import FrozenDict
from edge_smmr.errors import InputError

_AT_ONCE = 1e-6  # seconds of smoothing, for what does not flicker


class Alerts:
    """`main` is the one with no name of its own. It may be left unset."""

    def __init__(
        self, main: AlertSettings | None, named: Mapping[str, AlertSettings], smoothing: float
    ) -> None:
        if MAIN_ALERT in named:
            raise InputError(f"alerts.{MAIN_ALERT} is the name of [alert]. Choose another.")
        self._settings = {MAIN_ALERT: main or AlertSettings(), **named}
        for name, settings in self._settings.items():
            if not isinstance(settings, AlertSettings) or (
                name in named and settings.above is None
            ):
                raise InputError(
                    f"{_key(name)} needs a level: AlertSettings(above=...), or above = 5."
                )
        self.names = tuple(name for name, s in self._settings.items() if s.above is not None)
        self.needs_visits = any(self._settings[name].waiting for name in self.names)
        self._smoothing = smoothing
        self._alerts: dict[str, Alert] = {}

    def check(self, layout: Layout) -> None:
        """And get ready."""
        known = {"zone": layout.zones, "waiting": layout.zones, "occupancy": layout.occupancies}
        for name, settings in self._settings.items():
            settings.check(_key(name), known | {"label": layout.classes})
            seconds = _AT_ONCE if settings.waiting or settings.occupancy else self._smoothing
            if settings.above is not None:
                self._alerts[name] = Alert(settings.above, settings.clear_below, seconds)

    def __call__(self, result: Result) -> Mapping[str, bool | None]:
        return FrozenDict(
            (name, alert(result.time, _watched(self._settings[name], result)))
            for name, alert in self._alerts.items()
        )


def _key(name: str) -> str:
    return name if name == MAIN_ALERT else f"alerts.{name}"


def _watched(settings: AlertSettings, result: Result) -> float | None:
    if settings.occupancy:
        return result.occupancy[settings.occupancy].count
    if settings.waiting:
        return result.waiting[settings.waiting]
    if settings.label and (classes := result.classes(settings.zone)) is not None:
        return classes[settings.label]
    return result.zones[settings.zone] if settings.zone else result.count
