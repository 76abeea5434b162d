"""Logs and progress, on standard error."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

log = logging.getLogger("edge_smmr")

speaker = ContextVar("speaker", default="")  # which of several cameras the messages are about

# Told what is being done, how much of it is, and of how much.
watcher: ContextVar[Callable[[str, int, int], Any] | None] = ContextVar("watcher", default=None)

T = TypeVar("T")
_LOG_EVERY_SECONDS = 15


def _name_speaker(record: logging.LogRecord) -> bool:
    if name := speaker.get():
        record.msg, record.args = f"{name}: {record.getMessage()}", ()
    return True


log.addFilter(_name_speaker)


@contextmanager
def others_silenced() -> Iterator[None]:
    """For a library that logs through the root logger, which would then print ours twice."""
    root, handler = logging.getLogger(), logging.NullHandler()
    root.addHandler(handler)
    try:
        yield
    finally:
        root.removeHandler(handler)


def progress(
    items: Iterable[T], description: str, total: int, position: Callable[[T], int] | None = None
) -> Iterator[T]:
    """Iterate with a bar and the time left; without a terminal, log a line now and then.

    `position` says how much of `total` is done with an item, where some are skipped.
    """
    placed = ((position(item) if position else done, item) for done, item in enumerate(items, 1))
    if tell := watcher.get():
        tell(description, 0, total)
        placed = ((tell(description, done, total) or done, item) for done, item in placed)
    if sys.stderr.isatty() and log.isEnabledFor(logging.INFO):
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(description, total=total or None)
            for done, item in placed:
                yield item
                bar.update(task, completed=done)
        return
    # The first item may bear a one-off cost, such as compiling, so the rate is taken after it.
    start, first, logged = None, 0, 0.0
    for done, item in placed:
        yield item
        now = time.monotonic()
        if start is None:
            start, first, logged = now, done, now
        elif now - logged > _LOG_EVERY_SECONDS and first < done < total:
            left = (now - start) / (done - first) * (total - done)
            log.info("%s: %d of %d, about %s left", description, done, total, _in_words(left))
            logged = now


def _in_words(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"


class Occasional:
    """Logs a lasting problem now and then, rather than every time that it is met."""

    def __init__(self, seconds: float = 600) -> None:
        self._seconds = seconds
        self._last = float("-inf")

    def is_due(self) -> bool:
        return time.monotonic() - self._last >= self._seconds

    def warn(self, message: str, *values: object) -> None:
        if self.is_due():
            self._last = time.monotonic()
            log.warning(message, *values)
