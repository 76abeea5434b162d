"""When a file was recorded, by its name or its Exif."""

import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path

# Year first, as cameras and recorders write it: 20270102_080000, 2027-01-02T08.00.00Z,
# 2027-01-02 at 08.00.00, and 2027-01-02/08/00.00 spread over folders.
_DATED = re.compile(
    r"(?<!\d)(20\d\d)[-_./]?(\d\d)[-_./]?(\d\d)(?:[-_T /]| at | - )?"
    r"(\d\d|\d(?=[.:]))([-_.:h/]?)(\d\d)"
    r"(?:[-_.:m]?(\d\d)(?:[.,]?(\d{3})(?:\d{3})?)?)?(?!\d)(Z(?![a-z]))?( ?[AP]M\b)?"
)
_UNIX_TIME = re.compile(r"(?<!\d)(1[4-9]\d{8})(?:\.?(\d{3}))?(?!\d)")  # from 2014 to 2033
_EXIF, _TAKEN, _FRACTION = 0x8769, 0x9003, 0x9291


def time_in_name(path: Path) -> float | None:
    """Seconds since 1970. The name is in local time, unless its time ends in Z."""
    return _parse(path.stem) or _parse("/".join([*path.absolute().parts[-5:-1], path.stem]), "/")


def _parse(text: str, holding: str = "") -> float | None:
    for match in _DATED.finditer(text):
        # A folder's own date says nothing about each file in it.
        if holding and (holding not in match[0] or holding in text[match.end() :]):
            continue
        year, month, day, hour, mark, minute, second, thousandths, zone, half = match.groups("")
        if not (second or mark):
            continue  # four digits after a date are as likely a serial number
        hours = int(hour) % 12 + 12 * ("P" in half) if half else int(hour)
        with suppress(ValueError):
            written = f"{year}-{month}-{day}T{hours:02}:{minute}:{second or '00'}{zone}"
            return datetime.fromisoformat(written).timestamp() + int(thousandths or 0) / 1000
    found = None if holding else _UNIX_TIME.search(text)
    return float(f"{found[1]}.{found[2] or 0}") if found else None


def time_in_exif(path: Path) -> float | None:
    from PIL import Image  # only stills need it

    with suppress(OSError, KeyError, TypeError, ValueError, Image.DecompressionBombError):
        with Image.open(path) as image:
            tags = image.getexif().get_ifd(_EXIF)
        taken = datetime.strptime(tags[_TAKEN], "%Y:%m:%d %H:%M:%S")
        return taken.timestamp() + float(f"0.{tags.get(_FRACTION, 0)}")
    return None
