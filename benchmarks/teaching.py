"""`teach` from each training video alone, scored against the test labels."""

import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.common import TASK_OF, Bench, cli, program, table
from edge_smmr.data.csv_writer import write_labels
from edge_smmr.data.folder import read_folder

CORRECTED = 10


def run(bench: Bench) -> None:
    table("Teaching", ["Footage", "Test", "Seconds", "MB"], _rows(bench))


def _rows(bench: Bench) -> Iterator[list[object]]:
    def teach(name: str, scene: str, video: Path) -> list[object]:
        model = bench.out / f"taught-{scene}.pkl"
        done = cli("teach", "--task", TASK_OF[scene], "--source", video, "-o", model)
        scores = (
            bench.scores(model.with_suffix(".onnx"), scene)
            if video.is_relative_to(bench.data)
            else {}
        )
        shown = "; ".join(
            f"{key} {scores[key]:.3f}" for key in ("mae", "bias", "f1") if key in scores
        )
        return [name, shown, round(done.seconds), round(done.megabytes)]

    def afresh(name: str, scene: str, video: Path) -> list[object]:
        shutil.rmtree(bench.out / f"taught-{scene}-data", ignore_errors=True)
        for path in bench.out.glob(f"taught-{scene}.*"):
            path.unlink()
        return teach(name, scene, video)

    for scene in ("mall", "pets", "freeway"):
        yield afresh(scene, scene, bench.video(scene, "train"))
    _correct(bench.out / "taught-mall-data", bench.data / "mall/train")
    yield teach(
        f"mall, the {CORRECTED} most doubtful frames corrected",
        "mall",
        bench.video("mall", "train"),
    )
    yield afresh("an hour of 1080p at 30 frames a second", "mall", _hour_of_1080p(bench))


def _correct(taught: Path, labelled: Path) -> None:
    """Give the frames that `label` would show first the data set's own points."""
    truth = {sample.frame: sample for sample in read_folder(labelled).samples}
    samples = read_folder(taught).samples
    for index in sorted(range(len(samples)), key=lambda index: -samples[index].doubt)[:CORRECTED]:
        true = truth[int(samples[index].path.stem.partition("-")[2])]
        samples[index] = replace(
            samples[index], points=true.points, count=true.count, origin="checked"
        )
    write_labels(taught / "points.csv", "points", samples)


def _hour_of_1080p(bench: Bench) -> Path:
    """Mall's training video, enlarged and repeated, with a key frame every 4 seconds."""
    clip, hour = bench.out / "clip-1080p.mp4", bench.out / "hour-1080p.mp4"
    ffmpeg = [program("ffmpeg"), "-v", "error", "-y"]
    encode = ["-vf", "scale=1920:1080", "-preset", "ultrafast", "-crf", "33", "-g", "120"]
    subprocess.run(
        [*ffmpeg, "-r", "30", "-i", bench.video("mall", "train"), *encode, clip], check=True
    )
    subprocess.run([*ffmpeg, "-stream_loop", "134", "-i", clip, "-c", "copy", hour], check=True)
    return hour
