"""The study's charts, as SVG that needs no script."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any
from xml.etree.ElementTree import tostring

import cv2
import numpy as np
import pygal
from pygal.style import Style

from edge_smmr import markup
from edge_smmr.arrays import Array

_COLOURS = ("#2a6fbb", "#e08a1e", "#2a9d55", "#b0409c", "#7a5c3a", "#27a3b5", "#c23b32", "#6b6bd6")
_PARTLY, _UNSEEN = "#e3e6ea", "#b4bac3"
_WHOLLY = 0.9  # of an interval that was observed, for it not to be marked
_LABEL_ROOM = 100  # characters along the axis
_FEW = 6  # under which the axis would show fractions of a crossing
_HEAT_WIDTH = 640


def _chart(
    kind: Any, labels: Sequence[str], unit: str, colours: Sequence[str], every: int = 0, **more: Any
) -> Any:
    ink, rule, sizes = "#39424e", "#dde", ("label", "major_label", "legend", "title")
    style = Style(
        background="#fff", plot_background="#fff", foreground=ink, foreground_strong=ink,
        colors=colours, opacity=1, font_family="system-ui, sans-serif",
        guide_stroke_color=rule, major_guide_stroke_color=rule,
        **{f"{name}_font_size": 13 for name in sizes},
    )  # fmt: skip
    chart = kind(
        style=style, width=1000, height=260, margin=8, margin_bottom=24, y_title=unit, js=[],
        max_scale=6, min_scale=3, include_x_axis=True, truncate_label=-1, truncate_legend=20,
        legend_at_bottom=True, legend_at_bottom_columns=max(len(colours), 1),
        show_minor_x_labels=False, x_labels_major_every=every or _label_step(labels), **more,
    )  # fmt: skip
    chart.x_labels = labels
    return chart


def _label_step(labels: Sequence[str]) -> int:
    """Of those that suit quarters, hours and days alike, the least that leaves room."""
    needed = len(labels) * (max(map(len, labels)) + 2) / _LABEL_ROOM
    return next((step for step in (1, 2, 4, 8, 12, 24, 48) if step >= needed), 96)


def _svg(chart: Any) -> str:
    root = chart.render_tree()
    for parent in list(root.iter()):
        parent[:] = [child for child in parent if child.tag not in ("script", "desc", "title")]
    return tostring(root, encoding="unicode")


def bars(
    labels: Sequence[str],
    series: Mapping[str, Array],
    unit: str,
    shares: Array | None = None,
    **more: Any,
) -> str:
    """Stacked. `shares` is how much of each bar's time was observed; the rest is drawn in grey."""
    series = {name: np.nan_to_num(values) for name, values in series.items()}
    colours = [_COLOURS[n % len(_COLOURS)] for n in range(len(series))]
    stacks = list(series.items())
    if shares is not None:
        heights = sum(series.values(), np.zeros(len(labels)))
        room = 1.05 * max(heights.max(), 1) - heights
        is_unseen = (shares == 0) & (heights == 0)
        for name, colour, where in (
            ("partly observed", _PARTLY, (shares < _WHOLLY) & ~is_unseen),
            ("not observed", _UNSEEN, is_unseen),
        ):
            if where.any():
                stacks, colours = [*stacks, (name, room * where)], [*colours, colour]
    chart = _chart(pygal.StackedBar, labels, unit, colours, **more)
    top = float(sum((values for _, values in stacks), np.zeros(len(labels))).max())
    if top <= _FEW:
        chart.y_labels = list(range(0, int(top) + 2))
    for name, values in stacks:
        chart.add(name, [value or None for value in values.tolist()])
    return _svg(chart)


def curves(
    labels: Sequence[str], series: Mapping[str, Sequence[float | None]], unit: str, every: int
) -> str:
    """None leaves a gap."""
    chart = _chart(
        pygal.Line,
        labels,
        unit,
        _COLOURS[: len(series)],
        every,
        allow_interruptions=True,
        dots_size=1.5,
        stroke_style={"width": 2},
    )
    for name, values in series.items():
        chart.add(name, values)
    return _svg(chart)


def heat_map(heat: Array, aspect: float, outlines: Sequence[tuple[str, Any]]) -> str:
    """Over a blank frame. `outlines` are names, and points in shares of the frame."""
    width, height = _HEAT_WIDTH, round(_HEAT_WIDTH / aspect)
    smooth = cv2.resize(
        cv2.GaussianBlur(heat, (3, 3), 0.7),
        (width // 2, height // 2),
        interpolation=cv2.INTER_CUBIC,
    )
    # The root keeps a parked car from making everything else look empty.
    levels = np.sqrt(smooth.clip(0) / max(smooth.max(), 1e-9))
    colours = cv2.applyColorMap((255 - 230 * levels).astype(np.uint8), cv2.COLORMAP_HOT)
    drawn = [
        f'<svg role="img" width="{width}" viewBox="0 0 {width} {height}" style="border: 1px solid '
        '#b4bac3">',
        f'<image width="{width}" height="{height}" preserveAspectRatio="none" '
        f'href="{markup.data_address(cv2.imencode(".png", colours)[1].tobytes(), "png")}"/>',
    ]
    for name, shares in outlines:
        points = (np.array(shares) * (width, height)).round().astype(int)
        x, y = np.clip(points[0], (4, 20), (width - 60, height - 4))
        if len(points) == 2:
            along = (points[1] - points[0]) / max(np.hypot(*(points[1] - points[0])), 1)
            arrow = points.mean(axis=0) + np.array(
                [-6 * along, 6 * along, 14 * along[::-1] * (-1, 1)]
            )
            drawn.append(
                f'<polygon fill="{_COLOURS[0]}" '
                f'points="{" ".join(map(str, arrow.round().ravel()))}"/>'
            )
        drawn += [
            f'<polygon fill="none" stroke="{_COLOURS[0]}" stroke-width="2" '
            f'points="{" ".join(map(str, points.ravel()))}"/>',
            f'<text x="{x + 4}" y="{y - 5}" fill="{_COLOURS[0]}" stroke="#fff" stroke-width="3" '
            f'paint-order="stroke" font-size="14">{escape(name)}</text>',
        ]
    return "".join([*drawn, "</svg>"])
