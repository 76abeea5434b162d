"""A camera's newest result, for outputs that are asked rather than told."""

import time
from collections import Counter, deque
from collections.abc import Callable
from typing import NamedTuple

from edge_smmr.camera.result import Layout, Result, rounded
from edge_smmr.camera.settings import WebSettings
from edge_smmr.counting.lines import LineCount
from edge_smmr.counting.tally import Tally
from edge_smmr.sources.frames import Picture

_HISTORY_SECONDS = 600


class View(NamedTuple):
    result: Result
    picture: Picture | None
    arrived: float


class Latest:
    """Keeping it costs a few assignments a frame. All real work waits for a request."""

    def __init__(self, name: str, web: WebSettings, patience: Callable[[], float]) -> None:
        """`patience` gives the seconds after which a result is too old to stand for the present."""
        self.name, self.is_previewed, self._patience = name, web.preview, patience
        self._is_private = web.private
        self.layout: Layout | None = None  # once the camera has opened
        self.failure: str | None = None  # why it has stopped for good
        self.frames: Counter[str] = Counter()
        self.observed, self.dropped = 0.0, 0
        self.lines: dict[str, LineCount] = {}  # as last known
        self.elapsed, self.tally = 0.0, Tally()
        self.history: deque[tuple[int, float | None]] = deque(maxlen=_HISTORY_SECONDS)
        self._view: View | None = None
        self._is_closed = False

    def write(self, result: Result, picture: Picture | None) -> None:
        is_kept = self.is_previewed and not self._is_private
        self._view = View(result, picture if is_kept else None, time.monotonic())
        self.frames[result.status] += 1
        self.observed, self.dropped = self.observed + result.observed, result.dropped
        if result.count is not None:
            self.lines = {name: line for name, line in result.lines.items() if line}
        second, self.elapsed, self.tally = int(result.time), result.elapsed, result.tally
        if not self.history or self.history[-1][0] != second:
            self.history.append((second, rounded(result.smoothed)))

    def close(self) -> None:
        self._view, self._is_closed = None, True

    @property
    def view(self) -> View | None:
        """None before the first frame, after the last, and if the camera's loop has stalled."""
        view = self._view
        return view if view and time.monotonic() - view.arrived < self._patience() else None

    @property
    def status(self) -> str:
        """The camera's, or why it has none any more."""
        if view := self.view:
            return view.result.status
        return "failed" if self.failure else "finished" if self._is_closed else "offline"
