"""When a file was recorded, by its name or its Exif."""

import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path

# Year first, as cameras and recorders write it: 20270102_080000, 2027-01-02T08.00.00+01:00,
# 2027-01-02 at 08.00.00, and 2027-01-02/08/00.00 spread over folders.
_DAY = r"(?<!\d)(20\d\d)[-_./]?(\d\d)[-_./]?(\d\d)"
_DATED = re.compile(
    rf"{_DAY}([-_T /]| at | - )?(\d\d|\d(?=[.:]))([-_.:h/]?)(\d\d)"
    r"(?:[-_.:m/]?(\d\d)(?:[.,]?(\d{6}|\d{3})|\.?(\d\d)(?![.:]\d\d))?)?(?!\d)"
    r"(Z(?![a-z])|[ _]?UTC(?![+-])|[+-](?:0\d|1[0-4])[-_.:]?(?:00|30|45)(?![-_.:]?\d))?"
    r"( ?[AP]M\b)?"
)
_UNIX_TIME = re.compile(r"(?<!\d)(1[4-9]\d{8})(?:\.?(\d{3}))?(?!\d)")  # from 2014 to 2033
_EXIF, _TAKEN, _FRACTION = 0x8769, 0x9003, 0x9291
_FOLDERS = 5  # above a file, which may hold parts of its date


def time_in_name(path: Path) -> float | None:
    """Seconds since 1970. The name is in local time, unless it gives an offset from UTC."""
    if own := _parse(path.stem):
        return own
    if unix := _UNIX_TIME.search(path.stem):
        return float(f"{unix[1]}.{unix[2] or 0}")
    folders = "/".join(path.absolute().parts[-1 - _FOLDERS : -1])
    # A channel's folder may stand between the day's and the file.
    days = [day[0] for day in re.finditer(rf"{_DAY}(?=/)", folders)]
    return _parse(f"{folders}/{path.stem}", "/") or _parse("/".join([*days[-1:], path.stem]), "/")


def _parse(text: str, holding: str = "") -> float | None:
    for match in _DATED.finditer(text):
        # A folder's own date says nothing about each file in it.
        if holding and (holding not in match[0] or holding in text[match.end() :]):
            continue
        year, month, day, joint, hour, mark, minute, second, *fraction, zone, half = match.groups(
            ""
        )
        if not (second or mark or joint == "T"):
            continue  # four digits after a date are as likely a serial number
        if zone.startswith("-") and not (joint == "T" and second):
            zone = ""  # as likely the time at which it ends
        offset = zone[0] + re.sub(r"\D", "", zone) if zone[-1:].isdigit() else zone and "Z"
        hours = int(hour) % 12 + 12 * ("P" in half) if half else int(hour)
        with suppress(ValueError):
            written = f"{year}-{month}-{day}T{hours:02}:{minute}:{second or '00'}{offset}"
            return datetime.fromisoformat(written).timestamp() + float(f"0.{''.join(fraction)[:3]}")
    return None


def time_in_exif(path: Path) -> float | None:
    from PIL import Image  # only stills need it

    with suppress(OSError, KeyError, TypeError, ValueError, Image.DecompressionBombError):
        with Image.open(path) as image:
            tags = image.getexif().get_ifd(_EXIF)
        taken = datetime.strptime(tags[_TAKEN], "%Y:%m:%d %H:%M:%S")
        return taken.timestamp() + float(f"0.{tags.get(_FRACTION, 0)}")
    return None
