"""A line of text for a person: rewritten in place on a terminal, and now and then elsewhere."""

import shutil
import sys
import time

from edge_smmr.camera.outputs.stdout import StandardOutput
from edge_smmr.camera.result import MAIN_ALERT, Result

_REDRAW_SECONDS = 0.1
_LOGGED_SECONDS = {False: 1.0, True: 10.0}  # of footage between lines, by whether it is live


def describe(result: Result) -> str:
    layout, count = result.layout, result.count
    if count is None:
        return f"count unknown ({result.status})"
    digits = 0 if layout.has_boxes else 1
    parts = [f"{count:.{digits}f} {layout.unit}"]
    parts += [f"{name} {zone:.{digits}f}" for name, zone in result.zones.items()]
    for name, line in result.lines.items():
        if line:
            totals = " ".join(f"{way} {sum(n.values())}" for way, n in line.totals.items())
            doubt = f" (unreliable: {line.reason.replace('_', ' ')})" if line.reason else ""
            parts.append(f"{name} {totals}{doubt}")
    for name, each in result.occupancy.items():
        parts.append(f"{name} {'unknown' if each.count is None else each.count} inside")
    raised = (name for name, is_raised in result.alerts.items() if is_raised)
    return "  |  ".join([*parts, *("ALERT" if n == MAIN_ALERT else f"ALERT {n}" for n in raised)])


class Readout:
    def __init__(self, out: StandardOutput, is_alone: bool, frames: int) -> None:
        """`frames` is a recording's length, or 0. Several cameras cannot share one line."""
        self._out, self._is_alone, self._frames = out, is_alone, frames
        self._in_place = is_alone and sys.stdout.isatty()
        self._shown_at, self._shown_status = float("-inf"), ""
        self._unshown: Result | None = None

    def write(self, result: Result, picture: object) -> None:
        now = time.monotonic() if self._in_place else result.time
        every = _REDRAW_SECONDS if self._in_place else _LOGGED_SECONDS[result.layout.is_live]
        self._unshown = result
        is_news = result.status != self._shown_status and now - self._shown_at >= every / 10
        if is_news or now - self._shown_at >= every - 1e-6:
            self._shown_at, self._shown_status = now, result.status
            self._show(result)

    def close(self) -> None:
        if self._unshown:
            self._show(self._unshown)
        if self._in_place and self._shown_status:
            self._out.put(b"\n", is_live=True)

    def _show(self, result: Result) -> None:
        self._unshown = None
        text = f"{result.time:8.1f} s  {'' if self._is_alone else f'{result.camera}: '}"
        text = "".join(c if c.isprintable() else "?" for c in text + describe(result))
        if self._in_place:
            done = f"{min(1, (result.frame + 1) / self._frames):4.0%}" if self._frames else ""
            text, room = done + text, shutil.get_terminal_size().columns - 1
            # The cursor goes back to the margin, so that a log message overwrites the line.
            text = f"{text if len(text) <= room else text[: room - 1] + '…'}\x1b[K\r"
        self._out.put((text if self._in_place else f"{text}\n").encode(), result.layout.is_live)
