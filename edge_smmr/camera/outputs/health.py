"""Telling the log when the camera or a line stops counting, why, and what to do."""

from collections import defaultdict

from edge_smmr.camera.result import MAIN_ALERT, Result
from edge_smmr.console import Occasional, log
from edge_smmr.counting.lines import CROWDED, DROPPED_FRAMES, LOW_FRAME_RATE

ADVICE = {
    "offline": "No frames are arriving. Check the camera and the network; it reconnects by itself.",
    "damaged": "Part of the video was lost, which spoils it until the next key frame. If this "
    "goes on, check the network, or shorten the camera's key frame interval.",
    "obstructed": "The lens seems covered, smeared or out of focus. Check the camera.",
    "too_dark": "It is too dark, or too noisy, for the model to count. Add light.",
    "poor_visibility": "Fog, snow, glare, shake or hard shadows hide too much. Wait it out.",
    "frozen": "The camera keeps sending the same picture. Restart it, or its recorder.",
    "scene_changed": "The camera has moved or turned, or its view or shape is new to the model. "
    "Put it back, or teach it this view.",
    LOW_FRAME_RATE: "New pictures are too far apart to follow anything. Give it 5 a second.",
    DROPPED_FRAMES: "This machine cannot keep up. Use the camera's substream, or a lower rate.",
    CROWDED: "People near it are too close together to tell apart. Move it to where they spread.",
}
_TEACHABLE = {"too_dark", "poor_visibility", "scene_changed"}


class HealthLog:
    """Each cause is mentioned once in ten minutes, however often it comes and goes."""

    def __init__(self, teach_command: str | None) -> None:
        advice = f" To add these conditions to the model, run on a desktop: {teach_command}"
        self._teach = advice if teach_command else ""
        self._complaints: dict[object, Occasional] = defaultdict(Occasional)
        self._owes_recovery = False
        self._raised: dict[str, bool] = {}

    def write(self, result: Result, picture: object) -> None:
        status = result.status
        if status == "ok":
            if self._owes_recovery:
                log.info("Counting again")
            self._owes_recovery = False
        elif self._complaints[status].is_due():
            advice = ADVICE.get(status, "") + self._teach * (status in _TEACHABLE)
            self._complaints[status].warn("Not counting (%s). %s", status, advice)
            self._owes_recovery = True
        for name, line in result.lines.items():
            if line and (reason := line.reason):
                self._complaints[name, reason].warn(
                    "Line %s is not counting (%s). %s", name, reason, ADVICE[reason]
                )
        for name, is_raised in result.alerts.items():
            if is_raised is not None and is_raised != self._raised.get(name, False):
                self._raised[name] = is_raised
                title = "Occupancy alert" if name == MAIN_ALERT else f"Alert {name}"
                log.warning("%s %s", title, "raised" if is_raised else "cleared")

    def close(self) -> None:
        pass
