"""The study of what crossed the lines: volumes, speeds and turns."""

from collections.abc import Iterator

import numpy as np

from edge_smmr.counting.events import DIRECTIONS
from edge_smmr.history.periods import DAY
from edge_smmr.history.section import Section, histogram
from edge_smmr.history.summary import is_motor
from edge_smmr.history.wording import UNSEEN, each_of, number, percent, when
from edge_smmr.markup import figure, table, tag

_MOST_ROWS, _MOST_PRINTED = 700, 100  # of a table of intervals: a week of quarters, and a day


class Traffic(Section):
    def volumes(self) -> Iterator[str]:
        lines = self.figures["lines"]
        if not lines:
            return
        classes = sorted(
            {label for shape in self.lines.values() for label in shape.labels("crossing")}
        )
        yield tag("h2", "Volumes")
        rows = [
            [
                name,
                way,
                *(number(None if line[way] is None else n) for n in (*counts, sum(counts))),
                percent(line["observed"]),
            ]
            for name, line in lines.items()
            for way in DIRECTIONS
            for counts in [[(line[way] or {}).get(label, 0) for label in classes]]
        ]
        yield table(rows, ["Line", "Direction", *classes, "All", "Observed"])
        if classes != ["person"] and any(line["observed"] for line in lines.values()):
            yield tag("p", "Any other class that the model knows crossed no line.")
        peaks = [
            [name, when(peak["start"]), number(peak["crossings"]), percent(peak["observed"])]
            for name, line in lines.items()
            if (peak := line["peak_hour"])
        ]
        header = ["Line", "Peak hour, from", "Crossings, both ways", "Observed"]
        yield (
            table(peaks, header)
            if peaks
            else tag("p", "There is no peak hour: no whole hour was observed.")
        )
        for name, shape in self.lines.items():
            ways = {
                w: self.period.gather(shape.counts("crossing", w), self.step) for w in DIRECTIONS
            }
            yield self.over_time(
                shape, ways, "crossings", f"{name}: crossings each {each_of(self.step)}."
            )
        yield from self.profiles(lines, "crossings an hour", "Crossings")

    def speeds(self) -> Iterator[str]:
        lines = {name: line for name, line in self.figures["lines"].items() if line["speed"]}
        if not lines:
            return
        yield tag("h2", "Speeds")
        yield tag(
            "p",
            "85 in 100 go no faster than the 85th percentile. A crossing on a short or doubtful "
            "track has no speed.",
        )
        rows = []
        for name, line in lines.items():
            groups = {label: ([label], speed) for label, speed in line["speed_by_class"].items()}
            if len(motors := list(filter(is_motor, self.lines[name].labels("crossing")))) > 1:
                groups["motor vehicles"] = motors, line["motor_speed"]
            for group, (labels, speed) in groups.items():
                total = sum(self.lines[name].counts("crossing", None, n).sum() for n in labels)
                figures = (number(speed[key], 1) for key in ("median", "p85"))
                rows += (
                    [[name, group, f"{speed['measured']:,} of {total:,}", *figures]]
                    if speed
                    else []
                )
        yield table(rows, ["Line", "Class", "Measured", "Median, km/h", "85th percentile, km/h"])
        classes = sorted({label for line in lines.values() for label in line["speed_by_class"]})
        for name in lines:
            values = {n: self.lines[name].values("crossing", None, n) for n in classes}
            yield figure(histogram(values, "km/h", "crossings"), f"{name}: speeds.", "chart")

    def turns(self) -> Iterator[str]:
        moves = self.figures["movements"]
        if not moves:
            return
        names = list(self.lines)
        yield tag("h2", "Turning counts")
        yield tag("p", "Each row is the line that was crossed first, and each column the next.")
        rows = [
            [
                a,
                *(
                    "–"
                    if a == b or not self._ran_together(a, b)
                    else number(sum(moves.get(a, {}).get(b, {}).values()))
                    for b in names
                ),
            ]
            for a in names
        ]
        yield table(rows, ["From", *(f"to {name}" for name in names)])
        cells = {(a, b): cell for a, row in moves.items() for b, cell in row.items()}
        if len(classes := sorted({label for cell in cells.values() for label in cell})) > 1:
            rows = [
                [f"{a} to {b}", *(number(cell.get(n, 0)) for n in classes)]
                for (a, b), cell in cells.items()
            ]
            yield table(rows, ["Movement", *classes])

    def _ran_together(self, *names: str) -> bool:
        return bool(np.min([self.lines[name].observed for name in names], axis=0).any())

    def intervals(self) -> Iterator[str]:
        period, step = self.period, self.period.interval
        if len(period.edges(step)) > _MOST_ROWS and self.lines:
            yield tag(
                "p",
                f"Volumes for each {each_of(step)} are too many to list here; they are in the CSV.",
            )
            step = DAY
        labels = self.labels(step)
        if _MOST_PRINTED < len(labels) <= _MOST_ROWS and self.lines:
            yield tag(
                "p",
                f"Volumes for each {each_of(step)} are printed only where they were opened on the "
                "page. They are all in the CSV.",
            )
        for name, shape in self.lines.items() if len(labels) <= _MOST_ROWS else ():
            keys = [(way, label) for way in DIRECTIONS for label in shape.labels("crossing")]
            columns = [
                self.study.tallies(shape, shape.observed, step, "crossing", *key)[1] for key in keys
            ]
            rows = [
                [
                    label,
                    *("–" if n != n else f"{n:,.0f}" for n in counts),
                    f"{total:,}" if share or total else "–",
                    percent(min(share, 1)) if share else UNSEEN,
                ]
                for label, share, total, *counts in zip(
                    labels,
                    period.shares(shape.observed, step),
                    period.gather(shape.counts("crossing"), step).tolist(),
                    *(column.tolist() for column in columns),
                    strict=True,
                )
            ]
            title = tag("summary", f"{name}: volumes for each {each_of(step)}")
            listed = table(
                rows, ["From", *(f"{label} {way}" for way, label in keys), "All", "Observed"]
            )
            yield f"<details{' open' * (len(rows) <= _MOST_PRINTED)}>{title}{listed}</details>"
