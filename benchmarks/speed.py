"""One thread, each peer in the same run: through Python, raw ONNX and the command line."""

import itertools
import math
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
import onnx

from benchmarks.common import COMMAND, Bench, cli, measure, table
from benchmarks.mobilenet import mobilenet_v3_small
from edge_smmr.arrays import Image
from edge_smmr.camera import Counter
from edge_smmr.camera.outputs.json_lines import encode_result
from edge_smmr.images import images_under, read_image
from edge_smmr.runtime import load
from edge_smmr.runtime.session import open_session
from edge_smmr.runtime.timing import median_milliseconds, network_call
from edge_smmr.sources.video import Video
from edge_smmr.sources.video_writer import write_video

SIZES = ((320, 240), (640, 480), (1920, 1080), (3840, 2160))
_DECODE = """import av, sys; video = av.open(sys.argv[1])
video.streams.video[0].thread_type = "AUTO"
for _ in video.decode(video=0): pass"""
_BIF = """import cv2, numpy, timeit; cv2.setNumThreads(1)
face, bif = numpy.random.rand(60, 60).astype("f"), cv2.face.BIF_create(8, 4)
print(1000 * numpy.median(timeit.repeat(lambda: bif.compute(face), number=1, repeat=300)))"""


def run(bench: Bench) -> None:
    cv2.setNumThreads(1)
    table("A frame", ["Model", "Call", "ms", "FastestDet's network, ms", "Ratio"], _frames(bench))
    header = ["Model", "Video", "predict, ms", "FastestDet's network, ms", "Ratio"]
    table("Just after decoding a frame", header, _after_decoding(bench))
    table("A crop", ["Model", "predict, ms", "Peer", "Peer, ms", "Ratio"], _crops(bench))
    table(
        "Raw ONNX",
        ["Network", "Million multiply-adds", "ms", "ms each, in a batch of 16"],
        _networks(bench),
    )
    table(
        "The command line",
        ["Footage", "camera --json, CPU ms a frame", "Decoding alone", "Ratio"],
        _commands(bench),
    )
    launches = [_launch(bench.model("mall"), bench.video("mall")) for _ in range(9)]
    print(f"\nLaunch to first count: {np.median(launches):.2f} s")


def _test_frames(bench: Bench, scene: str, count: int) -> list[Image]:
    return [image for _, image in itertools.islice(Video(bench.video(scene)).images(), count)]


def _frames(bench: Bench) -> Iterator[list[object]]:
    peer = network_call(bench.peer("FastestDet.onnx"))

    def row(scene: str, name: str, call: Callable[[], object]) -> list[object]:
        ours, theirs = median_milliseconds({"ours": call, "peer": peer}).values()
        return [scene, name, ours, theirs, f"{theirs / ours:.1f}×"]

    for scene in ("mall", "freeway"):
        model, first = load(bench.model(scene), stretch=True), _test_frames(bench, scene, 1)[0]
        for size in SIZES:
            frame = cv2.resize(first, size)
            yield row(scene, f"predict, {size[0]}×{size[1]}", lambda m=model, f=frame: m.predict(f))

    def everything(scene: str, counter: Counter) -> Callable[[], bytes]:
        images = _test_frames(bench, scene, 30)
        there_and_back = zip(itertools.cycle(images + images[::-1]), itertools.count(0, 0.1))
        return lambda: encode_result(counter.update(*next(there_and_back)))

    counter = Counter(bench.model("freeway"), lines={"a": [0, 400, 640, 400]})
    yield row("freeway", "tracks, a line and JSON", everything("freeway", counter))
    counter = Counter(
        bench.taught("pets", "street", bench.video("pets", "train")),
        lines={"a": [300, 576, 300, 0], "b": [600, 576, 600, 0]},
        zones={"lamp": [330, 150, 560, 330]},
        ground=np.loadtxt(bench.data / "pets/ground.csv", delimiter=",", skiprows=1),
    )
    yield row("pets as street", "two lines, a zone, speeds and JSON", everything("pets", counter))


def _after_decoding(bench: Bench) -> Iterator[list[object]]:
    """As in a camera's loop, where the decoder has pushed the weights out of the cache."""
    peer = network_call(bench.peer("FastestDet.onnx"))
    for scene in ("mall", "pets", "freeway"):
        model, times = load(bench.model(scene)), ([], [])
        for _ in range(3):
            for index, image in Video(bench.video(scene)).images():
                turn = index // 20 % 2
                start = time.perf_counter()
                peer() if turn else model.predict(image)
                times[turn].append(1000 * (time.perf_counter() - start))
        ours, theirs = (float(np.median(taken)) for taken in times)
        yield [scene, "×".join(map(str, image.shape[1::-1])), ours, theirs, f"{theirs / ours:.1f}×"]


def _crops(bench: Bench) -> Iterator[list[object]]:
    mobilenet = network_call(open_session(mobilenet_v3_small()))
    for scene, recipe in itertools.product(
        ("vehicle-types", "utkface", "epfl-cars"), ("default", "paper")
    ):
        model, image = (
            load(bench.model(scene, recipe)),
            read_image(images_under(bench.data / scene / "test")[0]),
        )
        ours, theirs = median_milliseconds(
            {"ours": lambda m=model, x=image: m.predict(x), "peer": mobilenet}
        ).values()
        peer = "MobileNetV3-small's network, 64 px"
        if scene == "utkface":
            peer, theirs = (
                "cv2.face.BIF",
                float(measure([_contrib_python(bench), "-c", _BIF]).output),
            )
        yield [f"{scene}, {recipe}", ours, peer, theirs, f"{theirs / ours:.1f}×"]


def _contrib_python(bench: Bench) -> Path:
    """opencv-contrib cannot share an environment with our OpenCV."""
    python = bench.out / "contrib/bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parent.parent], check=True)
        subprocess.run(
            [python, "-m", "pip", "install", "--quiet", "opencv-contrib-python-headless"],
            check=True,
        )
    return python


def _multiply_adds(path: Path) -> float:
    """Of the convolutions and matrix products, for one picture: what any processor must do."""
    model = onnx.load(path)
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 1
    graph = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    values = (*graph.value_info, *graph.output)
    shapes = {
        v.name: [side.dim_value or 1 for side in v.type.tensor_type.shape.dim] for v in values
    }
    shapes |= {tensor.name: list(tensor.dims) for tensor in graph.initializer}
    return sum(
        math.prod(shapes[node.output[0]])
        * (
            math.prod(shapes[node.input[1]][1:])
            if node.op_type == "Conv"
            else shapes[node.input[0]][-1]
        )
        for node in graph.node
        if node.op_type in ("Conv", "Gemm", "MatMul")
    )


def _networks(bench: Bench) -> Iterator[list[object]]:
    for scene in ("mall", "freeway", "vehicle-types", "utkface", "epfl-cars"):
        path = bench.model(scene)
        one, many = median_milliseconds(
            {"one": network_call(path), "many": network_call(path, 16)}, 0.5
        ).values()
        yield [scene, _multiply_adds(path) / 1e6, one, many / 16]
    for path in map(bench.peer, ("FastestDet.onnx", "yolox_nano.onnx")):
        yield [
            path.stem,
            _multiply_adds(path) / 1e6,
            median_milliseconds({"": network_call(path)})[""],
            "",
        ]


def _commands(bench: Bench) -> Iterator[list[object]]:
    """Start-up is measured on a video of one frame, and taken off."""

    def encoded(frames: list[Image], size: tuple[int, int]) -> Path:
        path = bench.out / f"speed-{len(frames)}-{size[0]}.mp4"
        with write_video(path, size, 10) as write:
            for index, frame in enumerate(frames):
                write(frame, index / 10)
        return path

    for scene, task in (("mall", "crowd"), ("freeway", "vehicle")):
        frames = _test_frames(bench, scene, 300)
        videos = {f"{scene}'s test video": bench.video(scene)}
        if scene == "mall":
            videos |= {
                f"mall at {w}×{h}": encoded(frames[: 60 if w > 640 else None], (w, h))
                for w, h in SIZES
                if w != 640
            }
        camera = [
            "camera",
            "--task",
            task,
            "--model",
            bench.model(scene),
            "--json",
            "--stretch",
            "--source",
        ]

        def cpu(video: Path, camera: list[object] = camera) -> np.ndarray:
            runs = [
                (cli(*camera, video), measure([sys.executable, "-c", _DECODE, video]))
                for _ in range(5)
            ]
            return np.median([[run.cpu_seconds for run in pair] for pair in runs], axis=0)

        start_up = cpu(encoded(frames[:1], (640, 480)))
        for name, video in videos.items():
            ours, decoding = (cpu(video) - start_up) * 1000 / (Video(video).declared_frames - 1)
            yield [name, float(ours), float(decoding), f"{ours / decoding:.2f}×"]


def _launch(model: Path, video: Path) -> float:
    start = time.perf_counter()
    command = [*COMMAND, "camera", "--task", "crowd", "--model", model, "--source", video, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        seconds = time.perf_counter() - start
        process.stdout.close()
    return seconds
