"""Running the product and the real programs that the tests need."""

import csv
import json
import os
import re
import subprocess
import sys
import threading
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from benchmarks.common import find_program
from benchmarks.services import wait_for
from edge_smmr.data import junction, synthetic

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "edge_smmr"]
# Models of the synthetic scenes, as the first release wrote them.
STORED = ROOT / "tests/stored/v1"
CROWD, VEHICLE, CROPS = (STORED / f"{name}.onnx" for name in ("crowd", "vehicle", "crops"))

# And as format 2 has them, with `novelty` and the statuses that follow the error.
CROWD_2, VEHICLE_2 = (STORED.with_name("v2") / f"{name}.onnx" for name in ("crowd", "vehicle"))
STORED_3 = STORED.with_name("v3")
STREET = STORED_3 / "street.onnx"  # of the drawn crossroads
PEOPLE = ("camera", "--model", CROWD_2)
ODD_NAME = '<b>"door" }} #+/é'


def cli(*arguments, expect=0, **options):
    """Run edge-smmr as a user would; check its exit code, and that it showed no traceback."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=240, **options
    )
    assert done.returncode == expect, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def missing(what):
    """Skip for want of something; in CI, where .ci/run installs everything, fail."""
    reason = f"{what} is not installed; .ci/run shows how to get it"
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    return find_program(name) or missing(name)


def ffmpeg(*arguments):
    subprocess.run([program("ffmpeg"), "-v", "error", "-y", *map(str, arguments)], check=True)


def log_rows(path="log.csv"):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def json_lines(*arguments, **options):
    return [json.loads(line) for line in cli(*arguments, "--json", **options).stdout.splitlines()]


def refused(*arguments, **options):
    """The one message of a command that refuses its input."""
    done = cli(*arguments, expect=2, **options)
    assert not done.stdout
    return done.stderr[done.stderr.index("Error") :]


def write_images(folder, images):
    folder.mkdir(parents=True, exist_ok=True)
    for index, image in enumerate(images):
        cv2.imwrite(str(folder / f"{index}.png"), image)
    return folder


def frames_of(task, count, seed=7):
    return [image for image, _ in synthetic.render(task, count, seed)]


def shifted(image, right, down=0):
    matrix = np.float32([[1, 0, right], [0, 1, down]])
    return cv2.warpAffine(image, matrix, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


def counting(url, *flags):
    """The command that counts people there, in JSON."""
    return [*COMMAND, *PEOPLE, "--json", "--source", url, *flags]


def street_flags(crossroads):
    """The command that counts the crossroads, with its lines and ground points."""
    named = (("--line", f"{arm}={str(ends)[1:-1]}") for arm, ends in junction.lines().items())
    shapes = [*(part for pair in named for part in pair), "--ground", str(junction.ground())[1:-1]]
    return "camera", "--model", STREET, "--source", crossroads.folder / "video.mp4", *shapes


def served_at(camera):
    return wait_for(
        lambda: re.search(r"(?:Preview|Metrics): (http://[\d.:]+)", "".join(camera.err))
    )[1]


def fetch(url, body=None, **headers):
    """The status and body of a request to one of our own servers."""
    request = urllib.request.Request(
        url, body, {k.replace("_", "-"): v for k, v in headers.items()}
    )
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            request, timeout=30
        ) as reply:
            return reply.status, reply.read()
    except urllib.error.HTTPError as error:
        return error.code, error.read()


@contextmanager
def subscriber(port, prepare=lambda client: None):
    client, messages, ready = Client(CallbackAPIVersion.VERSION2), {}, threading.Event()
    client.on_connect = lambda *_: client.subscribe("#")
    client.on_subscribe = lambda *_: ready.set()
    client.on_message = lambda _, __, message: messages.update({message.topic: message.payload})
    prepare(client)
    client.connect("127.0.0.1", port)
    client.loop_start()
    assert ready.wait(60)
    yield client, messages
    client.disconnect()
