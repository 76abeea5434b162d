"""Mappings that results can share, since nobody can change them."""

from typing import Any, NoReturn, TypeVar

V = TypeVar("V")


class FrozenDict(dict[str, V]):
    """Unlike a mapping proxy, it can be pickled and written as JSON."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("A result cannot be changed. Make a copy with dict().")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)


class Totals(FrozenDict[int]):
    """By class. One that has not been seen is 0."""

    def __missing__(self, label: str) -> int:
        return 0

    def plus(self, label: str, more: int) -> "Totals":
        return Totals({**self, label: self[label] + more})
