"""One self-contained page that says whether a model is good enough, and where it fails."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from edge_smmr.arrays import Image
from edge_smmr.camera.drawing import draw_box, heat_map
from edge_smmr.camera.outputs.health import ADVICE
from edge_smmr.data.dataset import Dataset
from edge_smmr.evaluation.evaluate import Case, Evaluation
from edge_smmr.evaluation.plots import error_plots, expert_plot
from edge_smmr.evaluation.score_text import (
    confusion_rows,
    line_rows,
    line_verdict,
    score_rows,
    score_title,
)
from edge_smmr.evaluation.verdict import judge
from edge_smmr.files import write_atomic
from edge_smmr.geometry import crop
from edge_smmr.images import encode_jpeg, shrink_to_fit
from edge_smmr.markup import document, figure, image, table, tag

_WORST = {"frame": (6, 500), "crop": (24, 120)}  # how many, and how wide
_UNSEEN_SHOWN, _UNSEEN_WIDTH, _UNSEEN_NAMED = 3, 330, 40  # of each cause
_GATE_CASES = 300
_RIGHT, _FALSE, _MISSED = (80, 220, 60), (60, 60, 255), (0, 200, 255)
_KEYS = {
    "boxes": "Green: found. Red: false, with no label there. Yellow: labelled, but missed.",
    "count": "Colour shows where the model sees people, from blue (few) to red (many). "
    "White dots are the labels, where they have places.",
}
_EXPERTS = (
    "The model is a mixture of small experts. This shows which one answers where, brighter for "
    "more. It does not bear on whether the model is good enough."
)


def write_report(evaluation: Evaluation, path: Path) -> None:
    model, scores, cases = evaluation.model, evaluation.scores, evaluation.cases
    count, width = _WORST[model.info.kind]
    worst = [case for case in sorted(cases, key=lambda case: -case.error)[:count] if case.error]
    spread = cases[:: max(1, len(cases) // _GATE_CASES)]
    shown, gates, backdrop = {}, {}, np.zeros((1, 1, 3), np.uint8)
    for case, picture in _pictures(cases, [*worst, *spread]):
        gates[id(case)], backdrop = model.outputs(picture)["gates"], picture
        if any(case is bad for bad in worst):
            shown[id(case)] = _figure(_marked(case, picture), width, _caption(case, model.unit))
    verdict = judge(scores, model.answer, model.unit)
    said = tag("h3", verdict.headline) + tag("p", " ".join(verdict.reasons))
    parts = [
        f'<div class="verdict {verdict.grade}">{said}{tag("p", verdict.scale, "quiet")}</div>',
        tag("h2", score_title(scores)),
        table(score_rows(scores, model.unit), kind="words"),
        *_confusion(scores),
        error_plots(cases, model.unit),
        *_line_totals(scores),
        tag("h2", "Where it fails"),
        tag(
            "p", _KEYS.get(model.answer, "The surest mistakes.") if worst else "It made no errors."
        ),
        *(shown[id(case)] for case in worst),
        *_unseen(evaluation.unknown),
        tag("h2", "How it was scored"),
        table(evaluation.options.items(), kind="words"),
        tag("h2", "Inside the model: its experts"),
        tag("p", _EXPERTS),
        expert_plot(spread, np.array([gates[id(case)] for case in spread]), backdrop),
    ]
    title = f"{Path(model.name).name}: {model.info.task}, {model.info.recipe} recipe"
    write_atomic(path, document(title, parts))


def _confusion(scores: dict[str, dict[str, dict[str, int]]]) -> Iterator[str]:
    if "confusion" in scores:
        header, *rows = confusion_rows(scores["confusion"])
        yield tag("p", "Each row is a true class, and shows what the model called it.")
        yield table(rows, header)


def _line_totals(scores: dict[str, object]) -> Iterator[str]:
    if "lines" in scores:
        header, *rows = line_rows(scores)
        yield tag("h2", "Line totals") + tag("p", line_verdict(scores)) + table(rows, header)


def _unseen(cases: list[Case]) -> Iterator[str]:
    by_cause = defaultdict(list)
    for case in cases:
        by_cause[case.prediction.status].append(case)
    if cases:
        yield tag("h2", "Frames that it could not see")
        yield tag("p", "For these the answer was 'unknown'. They are in none of the scores.")
    for cause, group in by_cause.items():
        names = ", ".join(map(_name, group[:_UNSEEN_NAMED])) + ", …" * (len(group) > _UNSEEN_NAMED)
        yield tag("h3", f"{cause}: {len(group)}") + tag("p", ADVICE.get(cause, ""))
        for case, picture in _pictures(group, group[:: -(-len(group) // _UNSEEN_SHOWN)]):
            yield _figure(picture, _UNSEEN_WIDTH, _name(case))
        yield tag("p", names, "quiet")


def _pictures(cases: list[Case], wanted: list[Case]) -> Iterator[tuple[Case, Image]]:
    identities, by_sample = set(map(id, wanted)), defaultdict(list)
    for case in cases:
        if id(case) in identities:
            by_sample[id(case.sample)].append(case)
    for sample, picture in Dataset("", [group[0].sample for group in by_sample.values()]).images():
        for case in by_sample[id(sample)]:
            yield case, picture if case.box is None else crop(picture, case.box)


def _name(case: Case) -> str:
    return case.sample.path.name if case.sample.frame is None else f"frame {case.sample.frame}"


def _caption(case: Case, unit: str) -> str:
    truth, answer = (
        v if isinstance(v, str) else f"{round(v, 1):g}" for v in (case.truth, case.answer)
    )
    caption = f"{_name(case)}: labelled {truth}, predicted {answer} {unit}".rstrip()
    if matching := case.matching:
        caption += f"; {len(matching.missed)} missed, {len(matching.false)} false"
    return caption


def _figure(picture: Image, width: int, caption: str) -> str:
    jpeg = encode_jpeg(shrink_to_fit(picture, width))
    return figure(image(jpeg, "jpeg", caption, width), caption)


def _marked(case: Case, picture: Image) -> Image:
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
    return picture
