"""Models made with no labels, scored against the test labels; and what making them costs."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.common import TASK_OF, Bench, cli, measure, program, table
from benchmarks.conditions import nights_of
from edge_smmr.data.csv_writer import write_labels
from edge_smmr.data.folder import read_folder

CORRECTED = 10
_SAMPLE = """import sys, pathlib
from edge_smmr.sources.source import Source
from edge_smmr.teaching.sampling import gather
gather(Source(sys.argv[1]), pathlib.Path(sys.argv[2]), None, lambda frame: None)"""


def run(bench: Bench) -> None:
    table("Teaching", ["Footage", "Test", "Seconds", "MB"], _rows(bench))
    table("start", ["Footage", "Counted", "True", "Seconds", "MB"], [overhead(bench)])
    table("avenue, keeping up", ["Model", "Night F1", "Seconds"], keeping_up(bench))


def _afresh(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return folder


def _rows(bench: Bench) -> Iterator[list[object]]:
    def teach(name: str, scene: str, folder: Path) -> list[object]:
        footage = bench.data / "avenue/train" if scene == "avenue" else bench.video(scene, "train")
        done = cli(
            "teach", "--task", TASK_OF[scene], "--source", footage, "-o", folder / "model.pkl"
        )
        scores = bench.scores(folder / "model.onnx", scene)
        shown = (f"{key} {scores[key]:.3f}" for key in ("mae", "bias", "f1") if key in scores)
        return [name, "; ".join(shown), round(done.seconds), round(done.megabytes)]

    for scene in ("mall", "pets", "freeway", "avenue"):
        yield teach(scene, scene, _afresh(bench.out / f"taught-{scene}"))
    _correct(bench.out / "taught-mall/model-data", bench.data / "mall/train")
    name = f"mall, the {CORRECTED} most doubtful frames corrected"
    yield teach(name, "mall", bench.out / "taught-mall")
    yield sampling(bench)


def sampling(bench: Bench) -> list[object]:
    """The one step whose cost depends on the footage's length."""
    hour, folder = _hour_of_1080p(bench), _afresh(bench.out / "sampled")
    done = measure([sys.executable, "-c", _SAMPLE, hour, folder])
    return ["Sampling an hour of 1080p", "", round(done.seconds), round(done.megabytes)]


def overhead(bench: Bench) -> list[object]:
    folder, video = _afresh(bench.out / "overhead"), bench.data / "overhead/video.mp4"
    flags = ["--task", "crowd", "--line", "a=30,240,580,240", "--no-browser"]
    done = cli("start", video, "-o", folder, *flags)
    report = json.loads(cli("report", folder / "counts.db", "--json").output)
    line = report["cameras"]["camera"]["lines"]["a"]
    counted = f"in {sum(line['in'].values())}, out {sum(line['out'].values())}"
    return ["overhead", counted, "in 4, out 3", round(done.seconds), round(done.megabytes)]


def keeping_up(bench: Bench) -> Iterator[list[object]]:
    """Taught on the stills from 09:00 to 16:59, and refreshed on what it collects from them all."""
    folder = _afresh(bench.out / "keeping-up")
    model, collected = folder / "model.onnx", folder / "collected"

    def teach(name: str, source: Path) -> list[object]:
        done = cli("teach", "--task", "vehicle", "--source", source, "-o", folder / "model.pkl")
        print(done.output, file=sys.stderr)
        return [name, next(nights_of(bench, [model], "test"))[1], round(done.seconds)]

    yield teach("Taught by day", bench.by_day())
    cli("camera", "--model", model, "--source", bench.data / "avenue/train", "--collect", collected)
    yield teach("Refreshed", collected)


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
