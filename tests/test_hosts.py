"""Every host under runtime/ must answer as the library does."""

import functools
import http.server
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import cv2
import pytest
from helpers import (
    CROPS,
    CROWD,
    CROWD_2,
    ROOT,
    VEHICLE,
    VEHICLE_2,
    cli,
    ffmpeg,
    frames_of,
    missing,
    program,
    write_images,
)

from benchmarks.services import wait_for
from edge_smmr.runtime import load
from edge_smmr.sources.video import Video

HOSTS = ROOT / "runtime"
SCENES = [(CROWD, "crowd"), (VEHICLE, "vehicle"), (CROWD_2, "crowd"), (VEHICLE_2, "vehicle")]


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()


def picture(model, task):
    """Write seen.png and black.png, and give the library's answer for the first."""
    image = frames_of(task, 1)[0]
    cv2.imwrite("seen.png", image)
    cv2.imwrite("black.png", image * 0)
    return load(model).predict(image)


def count_of(prediction):
    return len(prediction.vehicles) if prediction.count is None else prediction.count


def test_onnxruntime_host():
    host = functools.partial(run, sys.executable, HOSTS / "onnxruntime_host.py")
    count = picture(CROWD, "crowd").count
    assert host(CROWD, "seen.png") == [f"count {count:.3f}"]
    assert host(CROWD, "black.png") == ["unknown (too_dark)"]
    vehicles = picture(VEHICLE, "vehicle").vehicles
    for line, vehicle in zip(host(VEHICLE, "seen.png"), vehicles, strict=True):
        label, *box = line.split()
        assert (label, list(map(float, box))) == (
            vehicle.label,
            pytest.approx(vehicle.box, abs=0.06),
        )
    assert host(CROPS, "seen.png") == [picture(CROPS, "vehicle").label]


def test_opencv_host(plaza, road, crossroads):
    older = (CROWD, plaza), (VEHICLE, road), (CROWD_2, plaza), (VEHICLE_2, road)
    for model, folder in (*older, (ROOT / "tests/stored/v4/street.onnx", crossroads.folder)):
        lines, library = (
            run(sys.executable, HOSTS / "opencv_host.py", model, folder / "video.mp4"),
            load(model),
        )
        expected = [
            count_of(library.predict(image)) for _, image in Video(folder / "video.mp4").images()
        ]
        assert [float(line.split()[1]) for line in lines] == pytest.approx(expected, abs=1e-3)
    for model in (CROWD, CROWD_2):
        lines = run(sys.executable, HOSTS / "opencv_host.py", model, road / "video.mp4")
        assert set(lines) == {"unknown (scene_changed)"}


def test_cpp_host():
    tools = ROOT / ".tools"
    header = next(tools.glob("include/**/onnxruntime_cxx_api.h"), None) or missing(
        "onnxruntime-cpp"
    )
    # Only onnxruntime comes from .tools: OpenCV must keep the system's libraries.
    flags = ["-I/usr/include/opencv4", f"-I{header.parent}", tools / "lib/libonnxruntime.so"]
    flags += [f"-lopencv_{name}" for name in ("core", "imgproc", "imgcodecs")]
    flags += [f"-Wl,-rpath,{tools / 'lib'},--enable-new-dtags,--allow-shlib-undefined"]
    run(program("g++"), "-std=c++17", HOSTS / "count.cpp", "-o", "count", *flags)
    for model, task in SCENES:
        expected = count_of(picture(model, task))
        assert float(run("./count", model, "seen.png")[0].split()[1]) == pytest.approx(
            expected, abs=0.02
        )
        assert run("./count", model, "black.png") == ["unknown (status 3)"]


@pytest.fixture
def site():
    """The browser host, served from the working directory."""
    if not (HOSTS / "browser/node_modules").exists():
        missing("onnxruntime-web")
    for name in ("index.html", "node_modules"):
        Path(name).symlink_to(HOSTS / "browser" / name)
    handler = http.server.SimpleHTTPRequestHandler
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def install(model, described=None):
    shutil.copy(model, "model.onnx")
    Path("model.json").write_text(cli("info", described or model, "--json").stdout)


@pytest.mark.parametrize(("model", "task"), [(CROWD_2, "crowd"), (VEHICLE_2, "vehicle")])
def test_browser_host(model, task, page, site):
    install(model)
    frames = frames_of(task, 200)[::10]
    counts = [count_of(load(model).predict(image)) for image in frames]
    chosen = [counts.index(min(counts)), counts.index(max(counts))]
    assert counts[chosen[1]] - counts[chosen[0]] > 1.5
    write_images(Path("frames"), [frames[index] for index in chosen])
    ffmpeg("-r", 0.5, "-i", "frames/%d.png", "-r", 10, "-pix_fmt", "yuv420p", "-crf", 10, "a.mp4")
    ffmpeg("-i", "a.mp4", "-t", 1, "-s", "640x360", "wide.mp4")
    Path("text.mp4").write_text("not a video")
    page.goto(site)
    page.wait_for_selector("text=Ready")
    page.set_input_files("#file", "a.mp4")
    for index, sign in zip(chosen, ("people|vehicles", "last frame"), strict=True):
        page.wait_for_selector(f"#answer:text-matches('{sign}')")
        assert float(page.inner_text("#answer").split()[0]) == pytest.approx(counts[index], abs=0.4)
    for name, cause in (("text.mp4", "cannot play"), ("wide.mp4", "aspect ratio")):
        page.set_input_files("#file", name)
        page.wait_for_selector(f"#answer:text-matches('^unknown.*{cause}')")
    page.click("#webcam")  # Chromium's test pattern moves, and is not the model's scene
    wait_for(lambda: page.inner_text("#answer")[9:-1] in load(model).info.statuses)
    first = page.eval_on_selector("#view", "canvas => canvas.toDataURL()")
    wait_for(lambda: page.eval_on_selector("#view", "canvas => canvas.toDataURL()") != first)


def test_the_browser_host_names_set_up_mistakes(page, site):
    for models, advice in (
        (None, "model.onnx is missing"),
        ((CROWD_2, VEHICLE_2), "of another model"),
        ((CROPS,), "takes crops"),
    ):
        if models:
            install(*models)
        page.goto(site)
        page.wait_for_selector(f"#answer:has-text('{advice}')")
