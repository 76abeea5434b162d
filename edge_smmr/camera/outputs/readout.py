"""A line of text for a person: rewritten in place on a terminal, and now and then elsewhere."""

import shutil
import sys
import threading
import time

from edge_smmr.camera.outputs.stdout import StandardOutput
from edge_smmr.camera.result import Layout, Result

_REDRAW_SECONDS = 0.1
_LOGGED_SECONDS = {False: 1.0, True: 10.0}  # of footage between lines, by whether it is live


def describe(result: Result, layout: Layout) -> str:
    count = result.smoothed if layout.is_live else result.count
    if count is None:
        return f"count unknown ({result.status})"
    digits = 0 if layout.has_vehicles else 1
    parts = [f"{count:.{digits}f} {'vehicles' if layout.has_vehicles else 'people'}"]
    parts += [f"{name} {zone:.{digits}f}" for name, zone in result.zones.items()]
    for name, line in result.lines.items():
        if line:
            totals = f"{name} in {sum(line['in'].values())} out {sum(line['out'].values())}"
            parts.append(totals if line["status"] == "ok" else f"{totals} (unreliable)")
    text = "  |  ".join([*parts, "ALERT"] if result.alert else parts)
    return "".join(character if character.isprintable() else "?" for character in text)


class Readout:
    def __init__(self, layout: Layout, stop: threading.Event) -> None:
        self._layout = layout
        self._out = StandardOutput(layout.is_live, stop)
        self._in_place = sys.stdout.isatty()
        self._every = _REDRAW_SECONDS if self._in_place else _LOGGED_SECONDS[layout.is_live]
        self._shown_at, self._shown_status = float("-inf"), ""
        self._unshown: Result | None = None

    def write(self, result: Result) -> None:
        now = time.monotonic() if self._in_place else result.frame.time
        self._unshown = result
        is_news = result.status != self._shown_status and now - self._shown_at >= self._every / 10
        if is_news or now - self._shown_at >= self._every - 1e-6:
            self._shown_at, self._shown_status = now, result.status
            self._show(result)

    def close(self) -> None:
        if self._unshown:
            self._show(self._unshown)
        if self._in_place and self._shown_status:
            self._out.put(b"\n")
        self._out.close()

    def _show(self, result: Result) -> None:
        self._unshown = None
        text = f"{result.frame.time:8.1f} s  {describe(result, self._layout)}"
        if self._in_place:
            # The cursor goes back to the margin, so that a log message overwrites the line.
            text = f"{text[: shutil.get_terminal_size().columns - 1]}\x1b[K\r"
        self._out.put((text if self._in_place else f"{text}\n").encode())
