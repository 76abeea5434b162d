"""The study of who was where: occupancy, dwell and the heat map."""

from collections.abc import Iterator

import numpy as np

from edge_smmr.history import charts
from edge_smmr.history.section import Section, histogram
from edge_smmr.history.study import Shape
from edge_smmr.history.summary import means
from edge_smmr.history.wording import duration, each_of, number, percent
from edge_smmr.markup import figure, table, tag
from edge_smmr.tasks import TASKS


class Presence(Section):
    def occupancy(self) -> Iterator[str]:
        figures = self.figures["occupancy"]
        if not figures:
            return
        yield tag("h2", "Occupancy")
        rows = [
            [n, number(f["mean"], 1), number(f["max"]), percent(f["observed"])]
            for n, f in figures.items()
        ]
        yield table(rows, ["Inside", "Mean", "Most", "Observed"])
        for name, shape in self.study.named("occupancy").items():
            yield self._level_chart(shape, name)
            if drifts := [reset["drift"] for reset in figures[name]["resets"]]:
                found = f"its one reset it had drifted by {drifts[0]:+d}"
                if len(drifts) > 1:
                    found = (
                        f"{len(drifts)} resets it had drifted by {np.abs(drifts).mean():.1f} on "
                        f"average, from {min(drifts):+d} to {max(drifts):+d}"
                    )
                yield tag(
                    "p",
                    f"{name} is entries less exits, and is set to 0 each day. At {found}. Above 0, "
                    "more were counted in than out.",
                )
        yield from self.profiles(figures, "mean number inside", "Occupancy")

    def dwell(self) -> Iterator[str]:
        figures, view = self.figures, self.study.shapes.get(("view", ""))
        if not view:
            return
        zones, shapes = figures["zones"], self.study.named("zone")
        unit = TASKS[figures["models"][-1]["task"]].unit
        yield tag("h2", f"{unit.capitalize()} in view" + (", and dwell in zones" if zones else ""))
        rows = [
            [
                name,
                number(f["mean"], 1),
                number(f["max"], 1),
                percent(f["observed"]),
                number(f.get("visits"), blank="–"),
                duration(f.get("median_seconds")),
                duration(f.get("p85_seconds")),
            ]
            for name, f in [("The whole view", figures), *zones.items()]
        ]
        header = ["Where", "Mean", "Most", "Observed", "Visits", "Median stay", "85% stay up to"]
        columns = len(header) if any(zone["visits"] is not None for zone in zones.values()) else 4
        yield table([row[:columns] for row in rows], header[:columns])
        for name, shape in (shapes or {"The whole view": view}).items():
            yield self._level_chart(shape, name)
            if stays := {
                label: shape.values("visit", "", label) for label in shape.labels("visit")
            }:
                yield figure(
                    histogram(stays, "seconds", "visits"), f"{name}: lengths of stay.", "chart"
                )
        places = zones or {"The whole view": figures}
        yield from self.profiles(places, "mean number present", unit.capitalize())

    def heat(self) -> Iterator[str]:
        if (heat := self.study.heat) is not None:
            shapes = self.study.shapes.items()
            outlines = [
                (name, s.versions[-1][1]) for (kind, name), s in shapes if kind in ("zone", "line")
            ]
            drawn = charts.heat_map(heat, self.figures["models"][-1]["aspect"], outlines)
            yield tag("h2", "Where they were")
            caption = (
                "The camera's view, darker where more time was spent. A line's arrow points the "
                "way that is counted as in."
            )
            yield figure(drawn, caption)

    def _level_chart(self, shape: Shape, name: str) -> str:
        gather, step = self.period.gather, self.step
        mean = means(gather(shape.totals, step), gather(shape.weights, step))
        series = {"mean": mean, "up to the most": gather(shape.peaks, step, np.fmax) - mean}
        return self.over_time(
            shape, series, "present", f"{name}: how many were there, each {each_of(step)}."
        )
