"""Line totals against the truth: labelled tracks, or a table that somebody counted."""

import math
from collections import Counter as Tally
from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from edge_smmr.camera import Counter, Crossing, Result, Sighting, Track
from edge_smmr.camera.fleet import read_cameras
from edge_smmr.camera.result import UNNAMED
from edge_smmr.console import progress
from edge_smmr.counting.events import DIRECTIONS
from edge_smmr.counting.lines import Line
from edge_smmr.counting.shapes import Shapes
from edge_smmr.data.dataset import Sample
from edge_smmr.data.folder import read_dataset
from edge_smmr.data.hand_counts import WHOLE, TrueCounts, read_hand_counts
from edge_smmr.data.splits import EVAL_SPLITS
from edge_smmr.errors import InputError
from edge_smmr.history.database import connected
from edge_smmr.history.definitions import of_model, outline
from edge_smmr.history.store import Store
from edge_smmr.runtime import Model
from edge_smmr.sources.source import Source
from edge_smmr.tasks import TASKS
from edge_smmr.training.scores import Scores

_MARGIN = 0.15  # of its size, by which a labelled object must be over a line
_POINT_SIZE = 0.05  # of the frame's height, for a labelled point
_OVERRUN = 1.02  # of the footage's length, that a count's rounded end may reach
_SETTLED = 99  # sightings; a label needs no confirming


class LineCheck:
    """The lines are those of the settings, the table and `flagged`; of one name, the last."""

    def __init__(
        self, model: Model, config: Path | None, flagged: dict[str, list[float]], table: Path | None
    ) -> None:
        self._settings = settings = read_cameras([config] if config else [], is_kept=True)[0]
        self._truth = read_hand_counts(table) if table else TrueCounts()
        self._counter = Counter(
            model,
            lines=settings.lines,
            region=settings.region,
            frame_size=settings.frame_size,
            unscaled=Shapes.parse({}, self._truth.lines | flagged),
        )
        self._observed = dict.fromkeys(self._counter.layout.lines, 0.0)
        if not self._counter.layout.lines:
            raise InputError(
                "There is no line to score. Give --line NAME=x,y,x,y, or a --config with some."
            )

    def against_table(self, footage: Path) -> Scores:
        layout, truth = self._counter.layout, self._truth.crossings
        known = {name.casefold(): name for name in layout.lines}
        for name, _, label, _ in truth:
            if name.casefold() not in known:
                raise InputError(f"The table counts {name}. Give its ends: --line {name}=x,y,x,y.")
            if label and label not in map(str.casefold, layout.classes):
                raise InputError(
                    f"The table counts the class {label}, which the model does not know. Use "
                    f"{', '.join(layout.classes)}, or leave the class out."
                )
        events, last = self._count(Source(footage))
        latest = max(time for *_, period in truth for time in period if time < math.inf)
        if latest > _OVERRUN * last.time + 1:
            raise InputError(
                f"The table has a count up to {latest:g} s, but the footage lasts {last.time:.0f} "
                "s. Give each start and end as the time into the footage."
            )
        wanted = {(known[name.casefold()], *rest): n for (name, *rest), n in truth.items()}
        return self._scores(wanted, events, last)

    def against_tracks(self, folder: Path, classes: Sequence[str]) -> Scores:
        samples = read_dataset(
            [folder], TASKS[self._counter.layout.task], EVAL_SPLITS, classes
        ).samples
        if not any(sample.tracks for sample in samples):
            raise InputError(
                f"The labels in {folder} have no tracks, so they do not say who crossed a line. "
                "Add a track column, or give --counts with a table of true totals."
            )
        numbers = [n if sample.frame is None else sample.frame for n, sample in enumerate(samples)]
        source = Source(*dict.fromkeys(sample.path for sample in samples))
        events, last = self._count(source, range(numbers[0], numbers[-1] + 1))
        if chosen := set(classes) & set(self._counter.layout.classes):
            events = [(time, crossing) for time, crossing in events if crossing.label in chosen]
        crossed = Tally((c.line, c.direction) for c in _true_crossings(samples, last.shapes))
        keys = product(self._counter.layout.lines, DIRECTIONS)
        return self._scores({(*key, "", WHOLE): crossed[key] for key in keys}, events, last)

    def record(self, history: Path, camera: str | None, scores: Scores) -> None:
        """So that the study states it."""
        camera = camera or self._settings.name or UNNAMED
        model, shapes = of_model(self._counter.model), self._shapes
        with connected(history) as database:
            store, rows = Store(database, camera), []
            views = [n for n, v in store.definitions("view", "").items() if v == v | model]
            for name, line in scores["lines"].items():
                drawn = outline(shapes.lines[name], shapes)
                same = [n for n, own in store.definitions("line", name).items() if own == drawn]
                if not (views and same):
                    raise InputError(
                        f"{history} has no counts of the camera {camera} with this model and this "
                        f"line {name}. Give the same --name, model and --config as when counting."
                    )
                rows += [(*pair, line["truth"], line["error"]) for pair in product(same, views)]
            store.insert("checks", rows)

    def _count(
        self, source: Source, labelled: range | None = None
    ) -> tuple[list[tuple[float, Crossing]], Result]:
        recording, events, last = source.recording, [], None
        assert recording
        frames = recording.frames(self._settings.fps, self._settings.frame_interval)
        for frame in progress(frames, "Counting", recording.declared_frames):
            if labelled is None or frame.index in labelled:
                last = self._counter.count(frame)
                events += [(last.time, e) for e in last.events if isinstance(e, Crossing)]
                for name, line in last.lines.items():
                    self._observed[name] += line.step if line else 0
        assert last  # a recording with no frames has raised
        self._shapes = last.shapes
        return events, last

    def _scores(
        self, truth: dict[Any, int], events: list[tuple[float, Crossing]], last: Result
    ) -> Scores:
        """The error is summed over the rows of `truth`, so that one cannot hide another."""
        lines: dict[str, Any] = {}
        for (name, way, label, (start, end)), number in truth.items():
            alike = (c for time, c in events if start <= time < end and c[:2] == (name, way))
            counted = sum(label in ("", crossing.label.casefold()) for crossing in alike)
            line = lines.setdefault(name, {"truth": 0, "counted": 0, "error": 0})
            for sums in (line, line.setdefault(way, {"truth": 0, "counted": 0})):
                sums["truth"], sums["counted"] = sums["truth"] + number, sums["counted"] + counted
            line["error"] += abs(counted - number)
            line["observed"] = round(self._observed[name] / (last.elapsed or 1), 3)
        total, error = (sum(line[key] for line in lines.values()) for key in ("truth", "error"))
        return {"lines": lines, "line_error": error / total if total else None}


def _true_crossings(samples: Iterable[Sample], shapes: Shapes) -> Iterable[Crossing]:
    assert shapes.size
    lines = [Line(name, ends, _MARGIN) for name, ends in shapes.lines.items()]
    numbers: dict[str, int] = {}
    for sample in samples:
        tracks = []
        for index, name in enumerate(sample.tracks):
            assert sample.points is not None
            x, y = sample.points[index].tolist()
            size = (
                _POINT_SIZE * shapes.size[1]
                if sample.boxes is None
                else float(sample.boxes[index, 2:].prod()) ** 0.5
            )
            number = numbers.setdefault(name, len(numbers))
            tracks += [Track(number, "", x, y, size, _SETTLED, Sighting(x, y, size))] * bool(name)
        for line in lines:
            yield from line.update(tracks, 0)[1]
