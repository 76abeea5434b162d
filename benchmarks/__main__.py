"""python -m benchmarks DATA --peers FOLDER [--only PART ...]"""

import argparse
from importlib import import_module
from pathlib import Path

import edge_smmr  # noqa: F401  (turns onnxruntime's telemetry off before anything imports it)
from benchmarks.common import Bench

PARTS = (
    *("accuracy", "conditions", "ablations", "peers", "teaching", "papers", "street"),
    *("speed", "live", "scale", "service", "history"),
)

parser = argparse.ArgumentParser(
    prog="python -m benchmarks", description="Reproduce the published figures."
)
parser.add_argument("data", type=Path, help="the folder of data sets")
parser.add_argument("--peers", type=Path, help="a folder with FastestDet.onnx and yolox_nano.onnx")
parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
parser.add_argument("--seeds", type=int, default=3)
parser.add_argument(
    "--out", type=Path, default=Path("benchmarks/out"), help="models here are reused"
)
arguments = parser.parse_args()
arguments.out.mkdir(parents=True, exist_ok=True)
for part in arguments.only:
    bench = Bench(
        arguments.data.resolve(), arguments.peers, arguments.out.resolve(), arguments.seeds
    )
    import_module(f"benchmarks.{part}").run(bench)
