"""Whether a model is good enough, in plain words."""

from typing import Any, NamedTuple

GRADES = ("good", "fair", "poor")
# The largest share of error that is still good, and fair.
_COUNTS, _BOXES, _CLASSES = (0.12, 0.25), (0.12, 0.25), (0.05, 0.15)
_DEGREES, _YEARS = (15, 30), (5, 8)
_UNSEEN = (0.1, 0.3)
_FEWEST_PICTURES = 10
_FEWEST_TYPICAL = 4  # in a nearly empty scene, half an object is no great error
_HEADLINES = {
    "good": "Good enough to rely on.",
    "fair": "Good enough for trends, but not for single answers.",
    "poor": "Not good enough yet.",
}


class Verdict(NamedTuple):
    grade: str  # or "" if these scores cannot tell
    headline: str
    reasons: list[str]
    scale: str


def judge(scores: dict[str, Any], answer: str, unit: str) -> Verdict:
    """`answer` names the model's output, and `unit` what it is in."""
    levels, reasons, scale, doubt = [], [], "", ""
    if "f1" in scores:
        levels.append(_level(1 - scores["f1"], _BOXES))
        reasons.append(
            f"It finds {scores['recall']:.0%} of the labelled {unit}, and "
            f"{1 - scores['precision']:.0%} of its finds are false."
        )
        scale = f"Good is an F1 from {1 - _BOXES[0]:.2f}, and fair from {1 - _BOXES[1]:.2f}. "
    if answer in ("count", "boxes"):
        levels.append(_level(scores["mae"] / max(scores["mean"], _FEWEST_TYPICAL), _COUNTS))
        share = f" ({scores['mae'] / scores['mean']:.0%})" if scores["mean"] else ""
        reasons.append(
            f"A typical frame has {scores['mean']:.1f} {unit}, and the count is off by "
            f"{scores['mae']:.1f} on average{share}."
        )
        if abs(scores["bias"]) > scores["mae"] / 2:
            way = "many" if scores["bias"] > 0 else "few"
            reasons.append(f"It leans one way: {abs(scores['bias']):.1f} too {way} on average.")
        scale += (
            f"A good count is off by up to {_COUNTS[0]:.0%} of the typical one (taken as at least "
            f"{_FEWEST_TYPICAL}), and a fair one by {_COUNTS[1]:.0%}."
        )
    elif "mae" in scores:
        limits = _DEGREES if answer == "angle" else _YEARS
        levels.append(_level(scores["mae"], limits))
        reasons.append(f"It is off by {scores['mae']:.1f} {unit} on average.")
        scale = f"Good is up to {limits[0]} {unit}, and fair up to {limits[1]}."
    else:
        levels.append(_level(scores["error"], _CLASSES))
        reasons.append(
            f"It names {scores['error']:.0%} of the pictures wrongly. Always giving the commonest "
            f"class would get {scores['error_guessing_the_commonest']:.0%} wrong."
        )
        scale = f"Good is up to {_CLASSES[0]:.0%} wrong, and fair up to {_CLASSES[1]:.0%}."
    if (guess := scores.get("mae_guessing_the_mean")) is not None:
        reasons.append(f"Always answering the average would be off by {guess:.1f}.")
        # F1 needs no change from frame to frame to mean something.
        if scores["mae"] >= guess and "f1" not in scores and max(levels) < len(GRADES) - 1:
            doubt = "they vary too little to show that it does better than a guess"
    if unseen := scores.get("unknown_frames"):
        share_unseen = unseen / (unseen + scores["samples"])
        levels.append(_level(share_unseen, _UNSEEN))
        reasons.append(f"It answered 'unknown' for {share_unseen:.0%} of the frames; see below.")
    doubts = {
        "it was trained on them": scores.get("trained_on"),
        "they are model-labelled": scores["against"] == "teacher",
        "there are too few": scores["samples"] < _FEWEST_PICTURES,
        doubt: doubt,
    }
    if why := next(filter(doubts.get, doubts), None):
        headline = f"These pictures cannot tell how good the model is: {why}."
        advice = (
            f"Score it on {_FEWEST_PICTURES} or more unseen, checked frames, both quiet and busy."
        )
        return Verdict("", headline, [*reasons, advice], "")
    grade = GRADES[max(levels)]
    if grade != "good":
        reasons.append("To improve it, label frames like the worst ones below, and train again.")
    return Verdict(grade, _HEADLINES[grade], reasons, scale)


def _level(error: float, limits: tuple[float, float]) -> int:
    return sum(error > limit for limit in limits)
