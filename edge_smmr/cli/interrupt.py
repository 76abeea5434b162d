"""Ctrl-C, while JAX may be compiling on another thread."""

import os
import sys
import traceback
from contextlib import suppress
from types import FrameType
from typing import NoReturn

_SHOW_CURSOR = "\x1b[?25h\n"  # which a progress bar hides


def on_interrupt(number: int, frame: FrameType | None) -> None:
    """Unwinding through JAX frees what its compiler is using. No file is open during training."""
    callers = (caller.f_globals.get("__name__", "") for caller, _ in traceback.walk_stack(frame))
    if not any(name.startswith("jax") for name in callers):
        raise KeyboardInterrupt
    if sys.stderr.isatty():
        os.write(2, _SHOW_CURSOR.encode())
    exit_at_once()


def exit_at_once() -> NoReturn:
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(130)
