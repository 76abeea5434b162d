"""Scores in words, for the terminal and the report."""

from typing import Any

from edge_smmr.counting.events import DIRECTIONS

_WHOLLY = 0.95  # of the footage that a line was counting for
# Key: (name, format, meaning). Scores against a teacher's labels, or on training pictures, are
# never called errors or accuracy. Those in the answer's own unit are formatted to two places.
_NAMES = {
    "mean": ("Typical answer", ".2f", "The mean of the labels"),
    "mae": ("Mean absolute {error}", ".2f", "How far off it is on average"),
    "mae_guessing_the_mean": (
        "  guessing the mean instead",
        ".2f",
        "The baseline, which a useful model is well under",
    ),
    "median_error": ("Median {error}", ".2f", "Half of its answers are closer than this"),
    "rmse": ("Root mean square {error}", ".2f", "An average in which large misses weigh more"),
    "bias": ("Bias", "+.2f", "Above 0, it answers too high on the whole"),
    "error": ("Class {error}", ".1%", "Pictures that it names wrongly"),
    "error_guessing_the_commonest": (
        "  guessing the commonest instead",
        ".1%",
        "The baseline, which a useful model is well under",
    ),
    "unknown": ("Crops called unknown", ".1%", "These count as wrong"),
    "precision": ("Precision", ".3f", "The share of its finds that are real"),
    "recall": ("Recall", ".3f", "The share of the labelled objects that it finds"),
    "f1": ("F1", ".3f", "Precision and recall in one; 1 is perfect"),
    "class_accuracy": ("Class {accuracy}", ".1%", "Of the objects that it finds"),
    "unknown_frames": ("Frames not scored: the model could not see", "d", ""),
}


def score_title(scores: dict[str, Any], held_out: bool = False) -> str:
    pictures = f"{scores['samples']} {'held-out ' * held_out}pictures"
    if scores.get("trained_on"):
        return f"Fit to {pictures} that the model was trained on (so this is not accuracy)"
    if scores["against"] == "teacher":
        return f"Agreement with the teacher on {pictures} (model-labelled, so this is not accuracy)"
    return f"Scores on {pictures}"


def score_rows(scores: dict[str, Any], unit: str = "") -> list[tuple[str, str, str]]:
    """Each score's name, value and meaning."""
    is_agreement = scores["against"] == "teacher" or scores.get("trained_on")
    words = (
        {"error": "difference", "accuracy": "agreement"}
        if is_agreement
        else {"error": "error", "accuracy": "accuracy"}
    )
    return [
        (
            name.format(**words),
            f"{scores[key]:{spec}} {unit * spec.endswith('2f')}".rstrip(),
            meaning,
        )
        for key, (name, spec, meaning) in _NAMES.items()
        if key in scores
    ]


def confusion_rows(confusion: dict[str, dict[str, int]]) -> list[list[str]]:
    names = list(next(iter(confusion.values())))
    return [
        ["true \\ predicted", *names],
        *([name, *map(str, row.values())] for name, row in confusion.items()),
    ]


def line_rows(scores: dict[str, Any]) -> list[list[str]]:
    rows = [["line", "direction", "true", "counted"]]
    for name, line in scores["lines"].items():
        ways = (way for way in DIRECTIONS if way in line)
        rows += [[name, way, str(line[way]["truth"]), str(line[way]["counted"])] for way in ways]
    return rows


def line_verdict(scores: dict[str, Any]) -> str:
    lines = scores["lines"]
    error, truth = (sum(line[key] for line in lines.values()) for key in ("error", "truth"))
    text = f"Line totals are off by {error} of {truth} crossings"
    text += f" ({error / truth:.1%})." if truth else "."
    if partly := [name for name, line in lines.items() if (line["observed"] or 0) < _WHOLLY]:
        text += f" Part of the footage could not be counted at {', '.join(partly)}."
    return text


def line_text(scores: dict[str, Any]) -> str:
    return "\n".join([*_aligned(line_rows(scores)), line_verdict(scores)])


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) + 2 for column in zip(*rows, strict=True)]
    return ["".join(map(str.rjust, row, widths)) for row in rows]


def score_text(scores: dict[str, Any], held_out: bool = False) -> str:
    lines = [
        f"{score_title(scores, held_out)}:",
        *(f"  {name:<44}{value:>7}" for name, value, _ in score_rows(scores)),
    ]
    if thin := scores.get("thin_classes"):
        listed = ", ".join(f"{name} ({number})" for name, number in thin.items())
        lines += [f"Too few different sightings to learn: {listed}. Add footage that has more."]
    if len(recalls := scores.get("recall_by_class", {})) > 1:
        lines += [f"  {f'Recall of {name}':<44}{share:>7.3f}" for name, share in recalls.items()]
    if "confusion" in scores:
        lines += ["", *_aligned(confusion_rows(scores["confusion"]))]
    return "\n".join(lines)
