"""Time and memory at the paper's scale, and at ten times the usual size."""

import subprocess
import sys
from collections.abc import Iterator

from benchmarks.common import Bench, cli, measure, program, table

_SMMR = """import sys, numpy as np
from edge_smmr import SMMR
from edge_smmr.export.estimators import export_estimator
rng = np.random.default_rng(0); X = rng.normal(size=(44_000, 200))
side = (X[:, 0] > 0) + 2 * (X[:, 1] > 0)
y = (X * rng.normal(size=(4, 200))[side]).sum(axis=1) + 20 * side + rng.normal(size=len(X))
model = SMMR(6, tol=0, random_state=0).fit(X, y); export_estimator(model, sys.argv[1])
print(len(model.support_vectors_), "support vectors,", model.n_iter_, "rounds")"""


def run(bench: Bench) -> None:
    table("Scale", ["Job", "Seconds", "MB", "Note"], _rows(bench))


def _rows(bench: Bench) -> Iterator[list[object]]:
    done = measure([sys.executable, "-c", _SMMR, bench.out / "large.onnx"])
    yield [
        "SMMR on 44,000 × 200, and export",
        round(done.seconds),
        round(done.megabytes),
        done.output.strip(),
    ]

    folder = bench.out / "mall-ten-times"
    folder.mkdir(exist_ok=True)
    repeat = [
        "-v",
        "error",
        "-y",
        "-stream_loop",
        "9",
        "-i",
        bench.video("mall", "train"),
        "-c",
        "copy",
    ]
    subprocess.run([program("ffmpeg"), *repeat, folder / "video.mp4"], check=True)
    header, *rows = (bench.data / "mall/train/points.csv").read_text().splitlines()
    cells = [row.split(",", 1) for row in rows]
    repeated = (
        f"{int(frame) + 800 * copy},{point}" for copy in range(10) for frame, point in cells
    )
    (folder / "points.csv").write_text("\n".join([header, *repeated]))
    for name, arguments in {
        "train on 8,000 frames": ["train", "--task", "crowd", folder, "-o", folder / "model.pkl"],
        "eval on 800 frames": ["eval", bench.model("mall"), bench.data / "mall/train"],
        "eval on 8,000 frames": ["eval", bench.model("mall"), folder],
    }.items():
        done = cli(*arguments)
        yield [name, done.seconds, round(done.megabytes), ""]
