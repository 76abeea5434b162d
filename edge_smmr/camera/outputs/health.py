"""Telling the log when the camera stops seeing, why, and what to do."""

from collections import defaultdict

from edge_smmr.camera.result import Result
from edge_smmr.console import Occasional, log

_ADVICE = {
    "offline": "No frames are arriving. Reconnecting until they do.",
    "obstructed": "The lens seems covered, smeared or out of focus. Check the camera.",
    "too_dark": "It is too dark, or too noisy, for the model to count. {teach}",
    "poor_visibility": "Fog, snow, glare or hard shadows hide too much. {teach}",
    "frozen": "The camera keeps sending the same picture. Restart it, or its recorder.",
    "scene_changed": "The camera has moved or turned, or its view is new to the model. {teach}",
}


class HealthLog:
    """Each cause is mentioned once in ten minutes, however often it comes and goes."""

    def __init__(self, teach_command: str) -> None:
        self._teach = f"To add these conditions to the model, run on a desktop: {teach_command}"
        self._complaints: dict[str, Occasional] = defaultdict(Occasional)
        self._owes_recovery = False

    def write(self, result: Result) -> None:
        if result.status == "ok":
            if self._owes_recovery:
                log.info("Counting again")
            self._owes_recovery = False
        elif self._complaints[result.status].is_due():
            advice = _ADVICE.get(result.status, "").format(teach=self._teach)
            self._complaints[result.status].warn("Not counting (%s). %s", result.status, advice)
            self._owes_recovery = True

    def close(self) -> None:
        pass
