"""A study as one page, to hand on or to print."""

from collections.abc import Iterator

from edge_smmr.camera.result import iso_time
from edge_smmr.history.accuracy import known_error
from edge_smmr.history.periods import MINUTE, local
from edge_smmr.history.presence import Presence
from edge_smmr.history.study import CameraStudy
from edge_smmr.history.summary import camera_figures
from edge_smmr.history.traffic import Traffic
from edge_smmr.history.wording import duration, percent, when
from edge_smmr.markup import document, tag


def render(studies: list[CameraStudy]) -> bytes:
    parts: list[str] = []
    for study in studies:
        parts += [tag("h2", study.name, "camera")] * (len(studies) > 1)
        parts += _chapter(study)
    return document(f"Counts at {', '.join(study.name for study in studies)}", parts)


def _chapter(study: CameraStudy) -> Iterator[str]:
    figures, start, end = camera_figures(study), study.period.start, study.period.end
    last, zone = iso_time(end / 1000 + MINUTE / 2), local(start).astimezone().tzname()
    yield tag(
        "p",
        f"{when(figures['from'])} to {when(last)} ({zone}): {duration((end - start) / 1000)}, "
        f"of which {percent(figures['observed'])} was observed. Totals are of the observed time "
        "only, and are not scaled up. In a chart, grey fills the column of an interval that was "
        "not wholly observed.",
    )
    said = "".join(tag("p", sentence) for sentence in (*_changes(study), *known_error(figures)))
    yield f"<div class=verdict>{tag('h3', 'How far to trust it')}{said}</div>"
    traffic, presence = Traffic(study, figures), Presence(study, figures)
    yield from (*traffic.volumes(), *traffic.speeds(), *traffic.turns())
    yield from (*presence.occupancy(), *presence.dwell(), *presence.heat())
    yield from traffic.intervals()


def _changes(study: CameraStudy) -> Iterator[str]:
    for (kind, name), shape in study.shapes.items():
        for since, _ in shape.versions[1:]:
            what = "The model or the ground points" if kind == "view" else f"The {kind} {name}"
            day = f"{local(since):%d %b %Y, at %H:%M}"
            yield f"{what} changed on {day}. Its figures from before and after are summed."
