"""The newest result, for outputs that are asked rather than told."""

import time
from collections import Counter, deque
from dataclasses import replace
from typing import Any

from edge_smmr.camera.devices import TIMEOUT
from edge_smmr.camera.result import Result, rounded

_HISTORY_SECONDS = 600


class Latest:
    """Keeping it costs a few assignments a frame. All real work waits for a request."""

    def __init__(self, fps: float | None) -> None:
        self._result: Result | None = None
        self._arrived = 0.0
        self._oldest = TIMEOUT + 1 + (1 / fps if fps else 0)
        self.frames: Counter[str] = Counter()
        self.line_totals: dict[str, dict[str, Any]] = {}  # as last known
        self.history: deque[tuple[int, float | None]] = deque(maxlen=_HISTORY_SECONDS)

    def write(self, result: Result) -> None:
        self._result, self._arrived = result, time.monotonic()
        self.frames[result.status] += 1
        if result.count is not None:
            self.line_totals = {name: line for name, line in result.lines.items() if line}
        second = int(result.frame.time)
        if not self.history or self.history[-1][0] != second:
            self.history.append((second, rounded(result.smoothed)))

    def close(self) -> None:
        pass

    @property
    def result(self) -> Result | None:
        """None before the first frame. If the loop has stalled, an offline result."""
        result = self._result
        if result is None or time.monotonic() - self._arrived < self._oldest:
            return result
        frame = replace(result.frame, image=None)
        zones, lines = dict.fromkeys(result.zones), dict.fromkeys(result.lines)
        return Result(frame, "offline", result.shapes, zones=zones, lines=lines, clock=result.clock)
