"""Writing files whole or not at all, and ordering their names."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from edge_smmr.errors import InputError

STUDY = Path("study")  # where `start` saves, unless told otherwise


def check_writable(path: Path) -> None:
    """Refuse an output path now, rather than after minutes of work."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give a file name to write to.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}. Create it first.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: its folder is read-only. Choose another place.")


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path, with the same suffix, that replaces `path` if the block succeeds.

    A link is followed, and a file that is there keeps its permissions and its owner.
    """
    check_writable(path)
    real = path.resolve()
    if real.exists() and not real.is_file():
        raise InputError(f"{path} is not an ordinary file. Give a file name to write to.")
    scratch = real.with_name(f".{path.stem}.{os.urandom(4).hex()}{path.suffix}")
    old = real.stat() if real.exists() else None
    try:
        if old:
            scratch.touch(0o600)  # it may hold a password
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if old:
            with suppress(OSError, AttributeError):  # only root may, and not on Windows
                os.chown(scratch, old.st_uid, old.st_gid)
            with suppress(OSError):  # a FAT disk has no modes
                scratch.chmod(old.st_mode)
        scratch.replace(real)
    finally:
        scratch.unlink(missing_ok=True)


def file_stamp(path: Path) -> tuple[int, int, int] | None:
    """It changes whenever the file does. None if there is no file."""
    with suppress(FileNotFoundError):
        status = path.stat()
        return status.st_mtime_ns, status.st_size, status.st_ino
    return None


def digest_of(*paths: Path) -> str:
    """Of the contents of those that exist."""
    digest = hashlib.sha256()
    for path in filter(Path.exists, paths):
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()[:16]


def write_atomic(path: Path, content: bytes | str) -> None:
    """Replace `path` in one step. Text is UTF-8."""
    with atomic_path(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def natural_key(name: object) -> list[int | str]:
    """A sort key that puts frame2 before frame10."""
    parts = re.split(r"(\d+)", str(name).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def spreadsheet_text(text: str) -> str:
    """Text that a spreadsheet shows rather than runs as a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


def printable(path: str) -> str:
    """A file name need not be valid text, but JSON must be."""
    return path.encode(errors="replace").decode()
