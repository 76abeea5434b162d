"""One self-contained HTML page about an evaluation."""

import base64
import io
from collections import defaultdict
from collections.abc import Iterator
from html import escape
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from matplotlib.figure import Figure

from edge_smmr.arrays import Array, Image
from edge_smmr.camera.drawing import draw_box, heat_map
from edge_smmr.data.dataset import Dataset
from edge_smmr.evaluation.evaluate import Case, Evaluation
from edge_smmr.evaluation.score_text import confusion_rows, score_rows, score_title
from edge_smmr.files import write_atomic
from edge_smmr.geometry import crop
from edge_smmr.images import encode_jpeg, shrink_to_fit, size_of

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1040px; margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse; margin-bottom: 1em } img { max-width: 100% }
td { padding: 3px 14px; border-bottom: 1px solid #dde; text-align: right }
td:first-child { text-align: left }
figure { display: inline-block; margin: 0 8px 12px 0; vertical-align: top }
figcaption { font-size: 13px; width: 0; min-width: 100%; overflow-wrap: anywhere }
"""
_WORST = {"frame": (6, 500), "crop": (24, 120)}  # how many, and how wide
_GATE_CASES = 300
_RIGHT, _FALSE, _MISSED = (80, 220, 60), (60, 60, 255), (0, 200, 255)


def write_report(evaluation: Evaluation, path: Path) -> None:
    model, scores, cases = evaluation.model, evaluation.scores, evaluation.cases
    count, width = _WORST[model.info.kind]
    worst = sorted(cases, key=lambda case: -case.error)[:count]
    spread = cases[:: max(1, len(cases) // _GATE_CASES)]
    shown, gates, backdrop = {}, {}, np.zeros((1, 1, 3), np.uint8)
    for case, picture in _pictures(cases, [*worst, *spread]):
        gates[id(case)], backdrop = model.outputs(picture)["gates"], picture
        if any(case is bad for bad in worst):
            shown[id(case)] = _figure(case, picture, width)
    with matplotlib.rc_context({"text.parse_math": False}):  # a class name is text
        plots = _plots(cases)
        experts = _expert_plot(spread, np.array([gates[id(case)] for case in spread]), backdrop)
    title = escape(f"{Path(model.name).name}: {model.info.task}, {model.info.recipe} recipe")
    key = "<p>Green: found. Red: false. Yellow: missed.</p>" if model.answer == "boxes" else ""
    sections = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        f"<title>{title}</title><style>{_STYLE}</style>",
        f"<h1>{title}</h1><h2>{escape(score_title(scores))}</h2>",
        _table([list(row) for row in score_rows(scores)]),
        _table(confusion_rows(scores["confusion"])) if "confusion" in scores else "",
        f"<h2>Plots</h2>{plots}<h2>Which expert is responsible where</h2>{experts}",
        f"<h2>The worst {model.info.kind}s</h2>{key}",
        *(shown[id(case)] for case in worst if case.error),
    ]
    write_atomic(path, "\n".join(sections).encode(errors="replace"))


def _pictures(cases: list[Case], wanted: list[Case]) -> Iterator[tuple[Case, Image]]:
    identities, by_sample = set(map(id, wanted)), defaultdict(list)
    for case in cases:
        if id(case) in identities:
            by_sample[id(case.sample)].append(case)
    for sample, image in Dataset("", [group[0].sample for group in by_sample.values()]).images():
        for case in by_sample[id(sample)]:
            yield case, image if case.box is None else crop(image, case.box)


def _table(rows: list[list[str]]) -> str:
    cells = ("".join(f"<td>{escape(cell)}</td>" for cell in row) for row in rows)
    return f"<table>{''.join(f'<tr>{row}</tr>' for row in cells)}</table>"


def _image(content: bytes, kind: str, description: str, more: str = "") -> str:
    encoded = base64.b64encode(content).decode()
    return f'<img alt="{description}" {more} src="data:image/{kind};base64,{encoded}">'


def _png(figure: Figure, description: str) -> str:
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=100)
    return _image(content.getvalue(), "png", description)


def _figure(case: Case, picture: Image, width: int) -> str:
    prediction, sample = case.prediction, case.sample
    picture = (
        picture.copy() if prediction.density is None else heat_map(picture, prediction.density)
    )
    if prediction.density is not None and sample.points is not None:
        for point in sample.points.astype(int).tolist():
            cv2.circle(picture, point, max(2, picture.shape[1] // 200), (255, 255, 255), -1)
    if case.matching:
        vehicles = prediction.vehicles or []
        for boxes, colour in (
            ([vehicles[index].box for index, _ in case.matching.pairs], _RIGHT),
            ([vehicles[index].box for index in case.matching.false], _FALSE),
            (np.asarray(sample.boxes)[case.matching.missed], _MISSED),
        ):
            for box in boxes:
                draw_box(picture, box, "", colour)
    truth, answer = (
        v if isinstance(v, str) else f"{round(v, 1):g}" for v in (case.truth, case.answer)
    )
    name = sample.path.name if sample.frame is None else f"frame {sample.frame}"
    image = _image(
        encode_jpeg(shrink_to_fit(picture, width)), "jpeg", "A bad case", f'width="{width}"'
    )
    caption = escape(f"{name}: labelled {truth}, predicted {answer}")
    return f"<figure>{image}<figcaption>{caption}</figcaption></figure>"


def _plots(cases: list[Case]) -> str:
    figure = Figure((10, 3.4), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=(2, 1.2))
    truth, answers = (
        np.array([case.truth for case in cases]),
        np.array([case.answer for case in cases]),
    )
    if truth.dtype.kind == "U":
        names, sureness = np.unique(truth), np.array([case.prediction.score for case in cases])
        left.barh(names, [100 * np.mean(answers[truth == name] != name) for name in names])
        left.set(xlabel="% wrong")
        right.hist(
            [sureness[truth == answers], sureness[truth != answers]],
            label=["right", "wrong"],
            log=True,
        )
        right.set(xlabel="score", ylabel="crops")
        right.legend()
    else:
        if cases[0].sample.count is None:
            left.hist([case.error for case in cases], bins=40)
            left.set(xlabel="absolute error", ylabel="crops")
        else:
            left.plot(
                np.column_stack([truth, answers]), linewidth=0.8, label=["labelled", "predicted"]
            )
            left.set(xlabel="labelled frame", ylabel="count")
            left.legend()
        right.scatter(truth, answers, s=6, alpha=0.4)
        right.axline((truth[0], truth[0]), slope=1, color="grey", linewidth=0.8)
        right.set(xlabel="labelled", ylabel="predicted")
    return _png(figure, "Predictions against labels")


def _expert_plot(cases: list[Case], gates: Array, backdrop: Image) -> str:
    figure = Figure((10, 3.2), layout="constrained")
    if gates.ndim == 4:  # gates in every cell of the frame
        width, height = size_of(backdrop)
        for expert, (axes, share) in enumerate(
            zip(
                figure.subplots(1, gates.shape[1], squeeze=False)[0],
                gates.mean(axis=0),
                strict=True,
            )
        ):
            axes.imshow(backdrop[..., ::-1])
            drawn = axes.imshow(
                share, extent=(0, width, height, 0), alpha=0.7, vmin=0, vmax=1, cmap="magma"
            )
            axes.set(
                title=f"expert {expert}" if expert else "the empty expert", xticks=[], yticks=[]
            )
    else:
        truth = np.array([case.truth for case in cases])
        if truth.dtype.kind != "U":
            edges = np.histogram_bin_edges(truth, 12)
            truth = edges[np.digitize(truth, edges[1:-1])].round(1)
        groups, axes = np.unique(truth), figure.subplots()
        shares = np.array([gates[truth == group].mean(axis=0) for group in groups])
        drawn = axes.imshow(shares.T, aspect="auto", vmin=0, cmap="magma")
        axes.set_xticks(range(len(groups)), map(str, groups))
        axes.set(xlabel="label", ylabel="expert", yticks=range(gates.shape[1]))
    figure.colorbar(drawn, ax=figure.axes, label="mean gate weight", shrink=0.7)
    return _png(figure, "Each expert's share")
