"""Choosing one part of a data set, under whatever name a tool gives it."""

import re
from collections.abc import Iterable

# In order of preference.
Splits = tuple[str, ...]
TRAIN_SPLITS = ("train",)
EVAL_SPLITS = ("test", "val", "train")
_NAMES = re.compile(r"(?<![a-z])(?:(train)(?:ing)?|(val)(?:id|idation)?|(test)(?:ing)?)(?![a-z])")


def split_of(name: str) -> str | None:
    """For Validation, instances_val2017.json or valid.txt alike: val."""
    match = _NAMES.search(name.casefold())
    return match[match.lastindex or 0] if match else None


def choose_split(names: Iterable[str], splits: Splits) -> str | None:
    """The one name that is of the most preferred split."""
    names = list(names)
    for split in splits:
        if len(named := [name for name in names if split_of(name) == split]) == 1:
            return named[0]
    return None
