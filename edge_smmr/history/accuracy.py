"""What is known of the error in a study's figures, in plain words."""

from collections.abc import Iterator
from typing import Any

from edge_smmr.history.summary import Figures
from edge_smmr.tasks import TASKS


def known_error(figures: Figures) -> Iterator[str]:
    """Sentences, from one camera's figures."""
    if figures["made_up_times"]:
        yield "Footage in this period had no date, so its dates and times of day are made up."
    if blind := {name for name, line in figures["lines"].items() if not line["observed"]}:
        yield (
            f"Nothing could be counted at {', '.join(sorted(blind))}: the pictures were too far "
            "apart, too crowded or too unclear to follow anything."
        )
    yield from dict.fromkeys(
        sentence
        for model in figures["models"]
        for sentence in _of_model(model["model"], model["validation"], TASKS[model["task"]].unit)
    )
    for line, check in figures["checks"].items():
        share = f" ({check['error'] / check['truth']:.0%})" if check["truth"] else ""
        yield (
            f"Against a separate count of {check['truth']} crossings of {line}, its totals were "
            f"off by {check['error']}{share}, in the classes and times that were compared."
        )
    if unchecked := figures["lines"].keys() - figures["checks"].keys() - blind:
        yield (
            f"Totals at {', '.join(sorted(unchecked))} have not been checked against a separate "
            "count."
        )
    if any(line["speed"] for line in figures["lines"].values()):
        yield (
            "Speeds are estimated from the picture and distances measured on site. They are not "
            "calibrated, and are no evidence about any one road user."
        )


def _of_model(name: str, scores: dict[str, Any], unit: str) -> Iterator[str]:
    if "mae" in scores:
        found = f"its count was off by {scores['mae']:.1f} {unit} a frame, on average"
    elif "recall" in scores:
        found = (
            f"it found {scores['recall']:.0%} of the {unit}, {1 - scores['precision']:.0%} of its "
            f"finds were false, and it gave {scores['class_accuracy']:.0%} the right class"
        )
    else:
        yield f"The error of the model {name} in finding {unit} has not been measured."
        return
    yield (
        f"The model {name} was tested on {scores['samples']} frames before it had seen them: "
        f"{found}."
    )
    if scores.get("against") == "teacher":
        yield "Those frames were labelled by another model, so the true error may be larger."
    if thin := scores.get("thin_classes"):
        yield f"It saw too few of these to be relied on for them: {', '.join(thin)}."
