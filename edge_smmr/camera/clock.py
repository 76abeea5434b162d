"""The wall clock: whether to believe it, and its local intervals."""

import time
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

TIMESYNC = Path("/run/systemd/timesync")  # there while systemd-timesyncd runs
HARDWARE_CLOCK = Path("/sys/class/rtc/rtc0/since_epoch")
_EARLIEST = datetime(2026, 1, 1).timestamp()  # before this program
_MONDAY = datetime(1970, 1, 5)
_HOUR = 3600


def is_clock_set() -> bool:
    """A Raspberry Pi boots with the time of its last shutdown, until a time server answers."""
    if time.time() < _EARLIEST:
        return False
    if not TIMESYNC.is_dir() or (TIMESYNC / "synchronized").exists():
        return True
    with suppress(OSError, ValueError):  # a clock with a battery needs no server
        return abs(int(HARDWARE_CLOCK.read_text()) - time.time()) < 60
    return False


def local_interval(clock: float, seconds: float) -> tuple[float, float]:
    """The start and end of the interval that holds `clock`, on the local clock's boundaries.

    A day runs from midnight to midnight, and so can last 23 or 25 hours. A week starts on Monday.
    """
    local = datetime.fromtimestamp(clock)
    length = timedelta(seconds=seconds)
    into = (local - _MONDAY) % length
    if seconds > _HOUR:
        start, end = ((local - into + n * length).replace(fold=0).timestamp() for n in (0, 1))
        if start <= clock < end:
            return start, end
    # Short intervals keep their length, so the hour that autumn repeats has its rows twice.
    start = round(clock - into.total_seconds(), 3)
    return start, round(start + seconds, 3)
