"""A model's data folder: the teacher's frames, their labels, and the record in teach.json."""

import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from edge_smmr.arrays import Size
from edge_smmr.data.csv_writer import write_labels
from edge_smmr.data.dataset import Sample
from edge_smmr.data.folder import read_folder
from edge_smmr.data.formats.csv_labels import find_table
from edge_smmr.data.teacher_notes import keep_notes
from edge_smmr.errors import InputError
from edge_smmr.files import natural_key, write_atomic
from edge_smmr.tasks import LIVE_TASKS, Task, get_task

FORMAT_VERSION = 2
RECORD, _WORK = "teach.json", ".work"
Entry = dict[str, Any]  # one source's, in the record


def data_folder(model: Path) -> Path:
    return model.with_name(f"{model.stem}-data")


def turn_at_labels(folder: Path) -> AbstractContextManager[object]:
    """A person and the teacher may both be changing a taught folder's table."""
    return FileLock(folder / ".labels.lock") if (folder / RECORD).exists() else nullcontext()


class TaughtFolder:
    """Nothing is written until a source begins."""

    def __init__(self, path: Path, task: str | None, classes: Sequence[str] = ()) -> None:
        """`classes` are of the teacher's. With none, or no task, they are the folder's own."""
        self.path = path
        self.previous = path / "previous"  # beside the model, `camera` would find two
        if task not in (None, *LIVE_TASKS):
            raise InputError(
                f"No teacher knows the task {task!r}. Choose from {', '.join(LIVE_TASKS)}, or use "
                "`edge-smmr train` with labels."
            )
        self.record = _read_record(path, task)
        self.task: Task = get_task(self.record["task"])
        chosen = list(dict.fromkeys(name.casefold() for name in classes))
        self.classes: list[str] = self.record.get("classes", self.task.classes)
        if chosen and not self.record["sources"]:
            self.classes = self.record["classes"] = chosen
        elif chosen and set(chosen) != set(self.classes):
            raise InputError(
                f"{path} is labelled with {', '.join(self.classes)}. For fewer classes, use "
                "`edge-smmr train --classes` on it; for others, choose another -o."
            )

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Two runs at once would each write their own record."""
        lock = FileLock(self.path.with_name(f".{self.path.name}.lock"))
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise InputError(
                f"Another run is teaching {self.path}. Wait for it, or choose another -o."
            ) from None
        try:
            yield
        finally:
            lock.release()

    @property
    def finished(self) -> list[Entry]:
        return [entry for entry in self.record["sources"] if not entry.get("unfinished")]

    @property
    def is_untrained(self) -> bool:
        """The last run stopped between labelling and training."""
        return bool(self.record.get("untrained"))

    def samples(self, entry: Entry | None = None) -> list[Sample]:
        dataset = read_folder(self.path) if find_table(self.path) else None
        found = dataset.samples if dataset else []
        return [
            sample for sample in found if not entry or fnmatch(sample.path.name, entry["files"])
        ]

    def work(self, entry: Entry) -> Path:
        return self.path / _WORK / str(entry["id"])

    def begin(self, key: str, name: str) -> Entry:
        """A source's new entry, or the one that an interrupted run left."""
        entries: list[Entry] = self.record["sources"]
        for entry in entries:
            if entry["id"] == key and entry.get("unfinished"):
                return entry
        number = 1 + max((int(entry["files"].partition("-")[0]) for entry in entries), default=0)
        entries.append(
            {"id": key, "source": name, "files": f"{number:02}-*.jpg", "unfinished": True}
        )
        self.path.mkdir(exist_ok=True)
        self.save()
        return entries[-1]

    def finish(self, entry: Entry, frame_size: Size | None) -> None:
        del entry["unfinished"]
        self.record |= {"frame_size": frame_size, "untrained": True}
        self.save()
        shutil.rmtree(self.work(entry))

    def abandon(self, entry: Entry) -> None:
        """Refused footage leaves no pictures behind, but for those that a person has checked."""
        shutil.rmtree(self.work(entry), ignore_errors=True)
        self.remove(self.samples(entry))
        if not self.samples(entry):
            self.record["sources"].remove(entry)
            self.save()
        if not self.record["sources"] and not self.samples():
            shutil.rmtree(self.path)

    def mark_trained(self) -> None:
        self.record.pop("untrained", None)
        self.save()

    def store(self, entry: Entry, labelled: Sequence[tuple[Path, Sample]]) -> None:
        """Add gathered frames with their labels. Those that a person has checked stay."""
        prefix = entry["files"].partition("*")[0]
        for frame, sample in labelled:
            sample.path = self.path / f"{prefix}{frame.name}"
            if not sample.path.exists():
                write_atomic(sample.path, frame.read_bytes())
        self.relabel([sample for _, sample in labelled])

    def relabel(self, changed: Sequence[Sample]) -> None:
        """Those that a person has checked stay."""

        def add(samples: dict[Path, Sample]) -> None:
            for sample in changed:
                if sample.path not in samples or samples[sample.path].origin == "model":
                    samples[sample.path] = sample
            keep_notes(self.path, changed)

        self._edit(add)

    def remove(self, doomed: Sequence[Sample]) -> None:
        """With their pictures. Those that a person has checked stay."""
        gone: list[Path] = []

        def drop(samples: dict[Path, Sample]) -> None:
            known = (samples.get(sample.path) for sample in doomed)
            gone.extend(samples.pop(s.path).path for s in known if s and s.origin == "model")

        if doomed:
            self._edit(drop)
        for path in gone:
            path.unlink()

    def save(self) -> None:
        self.record["format_version"] = FORMAT_VERSION
        write_atomic(self.path / RECORD, json.dumps(self.record, indent=2) + "\n")

    def _edit(self, change: Callable[[dict[Path, Sample]], None]) -> None:
        with turn_at_labels(self.path):
            samples, kind = {s.path: s for s in self.samples()}, self.task.frame_labels
            change(samples)
            table = find_table(self.path)
            in_order = sorted(samples.values(), key=lambda sample: natural_key(sample.path))
            write_labels(table.path if table else self.path / f"{kind}.csv", kind, in_order)


def _read_record(folder: Path, task: str | None) -> dict[str, Any]:
    path = folder / RECORD
    if not path.exists():
        if folder.exists() and (folder.is_file() or any(folder.iterdir())):
            raise InputError(f"{folder} exists, and `teach` did not make it. Choose another -o.")
        if not task:
            raise InputError("Say what to count, with --task crowd, vehicle or street.")
        return {
            "format_version": FORMAT_VERSION,
            "task": task,
            "labels": "model-labelled",
            "sources": [],
        }
    try:
        record: dict[str, Any] = json.loads(path.read_bytes())
        version, own = int(record["format_version"]), record["task"]
        for entry in record["sources"]:
            entry |= {key: int(entry[key]) for key in ("tiles", "turns") if key in entry}
    except (ValueError, KeyError, TypeError, OverflowError) as error:
        raise InputError(f"{path} is damaged. Restore it, or choose another -o.") from error
    if version > FORMAT_VERSION:
        raise InputError(f"{folder} is from a newer release. Upgrade edge-smmr.")
    if task not in (None, own):
        raise InputError(f"{folder} holds {own} labels. For {task}, choose another -o.")
    return record
