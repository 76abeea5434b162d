"""Times and durations, as people type them."""

import math
import re
from datetime import datetime

from edge_smmr.errors import InputError

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def parse_time(text: str | None, flag: str) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text) if text else None
    except ValueError as error:
        raise InputError(f"{flag} {text!r} is not a time. Write it as 2027-01-02T08:00.") from error
    if moment and not 1971 <= moment.year <= 2999:
        raise InputError(f"{flag} is in the year {moment.year}. Check it.")
    return moment


def parse_duration(text: str, flag: str = "--duration") -> float:
    """Seconds, from 90s, 30m, 2h or 1h30m."""
    parts = re.findall(r"(\d+(?:\.\d+)?)([smhd])", text.lower())
    seconds = sum(float(number) * _UNITS[unit] for number, unit in parts)
    if "".join(map("".join, parts)) != text.lower() or not 0 < seconds < math.inf:
        raise InputError(f"{flag} {text!r} needs a number and a unit, such as 90s, 30m or 2h.")
    return seconds
