"""Numbers and times, as the study's page writes them."""

from datetime import datetime

import numpy as np

from edge_smmr.history.periods import DAY, HOUR, MINUTE, WEEK

UNSEEN = "not observed"


def number(value: float | None, digits: int = 0, blank: str = UNSEEN) -> str:
    return blank if value is None or np.isnan(value) else f"{value:,.{digits}f}"


def percent(share: float) -> str:
    """Never rounded to all or nothing."""
    return "under 1%" if 0 < share < 0.01 else f"{min(share, 0.99) if share < 0.999 else 1:.0%}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    for unit, name in ((DAY, "days"), (HOUR, "hours"), (MINUTE, "minutes")):
        if seconds >= 2 * unit:
            return f"{round(seconds / unit, 1):g} {name}"
    return f"{round(seconds, 1):g} second{'s' * (round(seconds, 1) != 1)}"


def each_of(step: int) -> str:
    return {MINUTE: "minute", HOUR: "hour", DAY: "day", WEEK: "week"}.get(step, duration(step))


def when(iso: str) -> str:
    return f"{datetime.fromisoformat(iso):%a %d %b %Y, %H:%M}"
