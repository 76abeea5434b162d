import os

# Two test processes share the cores; thread pools in each would only wait on one another.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # the program is started hundreds of times
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import tempfile
from contextlib import suppress
from types import SimpleNamespace

import av
import pytest
from helpers import program
from hypothesis import settings

from benchmarks.services import encode, rtsp_camera, wait_for
from edge_smmr.data import junction, synthetic

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


def pytest_configure(config):
    """Workers and commands share JAX's compilations, which are a third of a short training."""
    if not hasattr(config, "workerinput"):
        cache = tempfile.TemporaryDirectory()
        config.add_cleanup(cache.cleanup)
        os.environ["JAX_COMPILATION_CACHE_DIR"] = cache.name
        os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"


def _split(task, factory):
    folder = factory.mktemp(task)
    synthetic.write_split(folder, task, 60, seed=7)
    return folder


@pytest.fixture(scope="session")
def plaza(tmp_path_factory):
    """60 frames of video.mp4 with boxes.csv, which no model here was trained on."""
    return _split("crowd", tmp_path_factory)


@pytest.fixture(scope="session")
def road(tmp_path_factory):
    return _split("vehicle", tmp_path_factory)


@pytest.fixture(scope="session")
def crossroads(tmp_path_factory):
    """40 s of traffic in a folder, and the journeys that it shows."""
    folder = tmp_path_factory.mktemp("crossroads")
    return SimpleNamespace(folder=folder, journeys=junction.write_junction(folder, 400, seed=7))


@pytest.fixture(scope="session")
def clip(plaza):
    """The plaza, as a camera would encode it."""
    return encode(program("ffmpeg"), plaza / "video.mp4", plaza.with_name(f"{plaza.name}.mp4"))


@pytest.fixture
def stream(clip, tmp_path):
    """An RTSP camera that loops the clip, and its URL."""
    service, url = rtsp_camera(program("mediamtx"), program("ffmpeg"), clip, tmp_path)
    with service:
        wait_for(lambda: _answers(url))
        yield service, url


def _answers(url):
    with (
        suppress(av.FFmpegError),
        av.open(url, options={"rtsp_transport": "tcp", "analyzeduration": "1"}),
    ):
        return True


@pytest.fixture(autouse=True)
def _away_from_real_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data-home"))


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    webcam = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=quiet + webcam)


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.set_default_timeout(60_000)
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors


def pytest_collection_modifyitems(items):
    """The files that train go first, so that none is left running alone at the end."""
    slow = ("test_train", "test_boxes", "test_conditions", "test_teach", "test_start", "test_keep")
    items.sort(key=lambda item: not item.path.name.startswith(slow))
