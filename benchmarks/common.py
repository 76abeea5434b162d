"""What every benchmark uses: folders, the command line with its cost, and tables."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from edge_smmr.data.csv_writer import write_labels
from edge_smmr.data.dataset import Sample
from edge_smmr.data.folder import read_folder

COMMAND = [sys.executable, "-m", "edge_smmr"]
MIN_SIZE = 32  # boxes with a shorter side, in pixels, count neither way in an F1
TASK_OF = {
    **dict.fromkeys(("mall", "ucsd", "pets"), "crowd"),
    **dict.fromkeys(("freeway", "avenue", "vehicle-types"), "vehicle"),
    **{"epfl-cars": "viewpoint", "utkface": "age"},
}


@dataclass(frozen=True)
class Run:
    output: str
    seconds: float
    cpu_seconds: float
    megabytes: float


def measure(command: Sequence[object]) -> Run:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        # Through a small parent: a child's peak memory starts from that of whoever forked it.
        report = (
            "import os, sys; u = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)"
        )
        report += "; print(u[1], u[2].ru_utime + u[2].ru_stime, u[2].ru_maxrss, file=sys.stderr)"
        subprocess.run(
            [sys.executable, "-S", "-c", report, *map(str, command)],
            stdout=output,
            stderr=log,
            check=True,
        )
        seconds = time.perf_counter() - start
        output.seek(0), log.seek(0)
        *said, last = log.read().splitlines()
        code, cpu, kilobytes = map(float, last.split())
        if code:
            raise RuntimeError("\n".join(said))
        return Run(output.read(), seconds, cpu, kilobytes / 1000)


def megabytes(pid: int, field: str) -> float:
    """Of a running process: VmRSS now, or VmHWM at its peak."""
    status = Path(f"/proc/{pid}/status").read_text()
    return round(int(re.search(rf"{field}:\s*(\d+)", status)[1]) / 1000, 1)


def cli(*arguments: object) -> Run:
    return measure([*COMMAND, *arguments])


def find_program(name: str) -> str | None:
    """On PATH, or where .ci/install-tools puts it."""
    tools = Path(__file__).parent.parent / ".tools/bin"
    return shutil.which(name, path=os.pathsep.join([os.environ["PATH"], str(tools), "/usr/sbin"]))


def program(name: str) -> str:
    return find_program(name) or sys.exit(f"{name} is missing. Run .ci/install-tools.")


@dataclass(frozen=True)
class Bench:
    data: Path
    peers: Path | None
    out: Path
    seeds: int

    def model(self, scene: str, recipe: str = "default", seed: int = 0) -> Path:
        """The scene's exported model. It is trained once, and its cost kept beside it."""
        path = self.out / f"{scene}-{recipe}-{seed}.onnx"
        if not path.exists():
            roi = self.data / scene / "roi.png"
            options = [
                "--recipe",
                recipe,
                "--seed",
                seed,
                *(["--roi", roi] if roi.exists() else []),
            ]
            trained = path.with_suffix(".pkl")
            run = cli(
                "train",
                "--task",
                TASK_OF[scene.removesuffix("-by-day")],
                self.by_day() if scene == "avenue-by-day" else self.data / scene / "train",
                "-o",
                trained,
                *options,
            )
            path.with_suffix(".json").write_text(json.dumps([run.seconds, run.megabytes]))
            cli("export", trained)
        return path

    def models(self, scene: str) -> list[Path]:
        return [self.model(scene, seed=seed) for seed in range(self.seeds)]

    def taught(self, scene: str, task: str, footage: Path) -> Path:
        path = self.out / f"{scene}-{task}.onnx"
        if not path.exists():
            cli("teach", "--task", task, "--source", footage, "-o", path.with_suffix(".pkl"))
        return path

    def by_day(self) -> Path:
        """avenue's training frames from 09:00 to 16:59."""
        folder = self.out / "avenue-by-day"
        folder.mkdir(exist_ok=True)
        samples = [
            replace(sample, path=shutil.copyfile(sample.path, folder / sample.path.name))
            for sample in read_folder(self.data / "avenue/train").samples
            if 9 <= hour_of(sample) < 17
        ]
        write_labels(folder / "boxes.csv", "boxes", samples)
        return folder

    def scores(self, model: Path, scene: str) -> dict[str, Any]:
        """On the test split."""
        return json.loads(
            cli("eval", model, self.data / scene / "test", "--json", "--min-size", MIN_SIZE).output
        )

    def peer(self, name: str) -> Path:
        if not self.peers or not (self.peers / name).exists():
            sys.exit(
                f"Put {name} in the folder that --peers names; "
                "docs/benchmarks.md says where it is from."
            )
        return self.peers / name

    def video(self, scene: str, split: str = "test") -> Path:
        return self.data / scene / split / "video.mp4"


def hour_of(sample: Sample) -> int:
    """avenue's files are named by their local time, as in 2019-10-15_15-28-00.jpg."""
    return int(sample.path.name[11:13])


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print Markdown, row by row as they are measured."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
