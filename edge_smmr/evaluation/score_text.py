"""Scores in words, for the terminal and the report."""

from typing import Any

# Key: (name, format). Scores against a teacher's labels, or on training pictures, are never called
# errors or accuracy.
_NAMES = {
    "mae": ("Mean absolute {error}", ".2f"),
    "mae_guessing_the_mean": ("  guessing the mean instead", ".2f"),
    "median_error": ("Median {error}", ".2f"),
    "rmse": ("Root mean square {error}", ".2f"),
    "bias": ("Bias", "+.2f"),
    "error": ("Class {error}", ".1%"),
    "error_guessing_the_commonest": ("  guessing the commonest instead", ".1%"),
    "unknown": ("Crops called unknown", ".1%"),
    "precision": ("Precision", ".3f"),
    "recall": ("Recall", ".3f"),
    "f1": ("F1", ".3f"),
    "class_accuracy": ("Class {accuracy}", ".1%"),
    "unknown_frames": ("Frames not scored: the model could not see", "d"),
}


def score_title(scores: dict[str, Any], held_out: bool = False) -> str:
    pictures = f"{scores['samples']} {'held-out ' * held_out}pictures"
    if scores.get("trained_on"):
        return f"Fit to {pictures} that the model was trained on (so this is not accuracy)"
    if scores["against"] == "teacher":
        return f"Agreement with the teacher on {pictures} (model-labelled, so this is not accuracy)"
    return f"Scores on {pictures}"


def score_rows(scores: dict[str, Any]) -> list[tuple[str, str]]:
    is_agreement = scores["against"] == "teacher" or scores.get("trained_on")
    words = (
        {"error": "difference", "accuracy": "agreement"}
        if is_agreement
        else {"error": "error", "accuracy": "accuracy"}
    )
    return [
        (name.format(**words), format(scores[key], spec))
        for key, (name, spec) in _NAMES.items()
        if key in scores
    ]


def confusion_rows(confusion: dict[str, dict[str, int]]) -> list[list[str]]:
    names = list(next(iter(confusion.values())))
    return [
        ["true \\ predicted", *names],
        *([name, *map(str, row.values())] for name, row in confusion.items()),
    ]


def score_text(scores: dict[str, Any], held_out: bool = False) -> str:
    lines = [
        f"{score_title(scores, held_out)}:",
        *(f"  {name:<44}{value:>7}" for name, value in score_rows(scores)),
    ]
    if "confusion" in scores:
        rows = confusion_rows(scores["confusion"])
        widths = [max(map(len, column)) + 2 for column in zip(*rows, strict=True)]
        lines += ["", *("".join(map(str.rjust, row, widths)) for row in rows)]
    return "\n".join(lines)
