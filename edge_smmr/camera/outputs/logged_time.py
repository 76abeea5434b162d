"""The time that a count log covers already, to tell when a recording is counted into it again."""

import csv
from bisect import bisect_right
from contextlib import suppress
from datetime import datetime
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from edge_smmr.camera.outputs.log_file import Row

_ROUNDING = 0.01  # of an interval


class _Span(NamedTuple):
    end: float
    start: float
    observed: float  # seconds
    mean: str

    @classmethod
    def of(cls, row: Row) -> "_Span":
        start, end = (datetime.fromisoformat(row[key]).timestamp() for key in ("start", "end"))
        return cls(end, start, float(row["observed"]) * (end - start), row["mean"])

    def clashes(self, other: "_Span") -> bool:
        """Two runs may share an interval, if it has room for both and they are not the same."""
        room = max(self.end, other.end) - min(self.start, other.start)
        is_overfull = self.observed + other.observed > (1 + _ROUNDING) * room
        return is_overfull or self == other


class LoggedTime:
    def __init__(self, path: Path) -> None:
        self._spans: list[_Span] = []
        if path.is_file():
            with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
                for row in csv.DictReader(file):
                    with suppress(TypeError, ValueError):  # a power cut leaves half a row
                        self._spans += [_Span.of(row)] if row["mean"] else []
        self._spans.sort()

    def has(self, row: Row) -> bool:
        new = _Span.of(row)
        first = bisect_right(self._spans, new.start, key=lambda span: span.end)
        later = map(self._spans.__getitem__, range(first, len(self._spans)))
        return any(map(new.clashes, takewhile(lambda span: span.start < new.end, later)))
