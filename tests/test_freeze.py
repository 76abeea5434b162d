"""Frozen pictures and still rooms, as they come out of a real encoder."""

import subprocess

import cv2
import numpy as np
import pytest
from helpers import CROWD, CROWD_2, VEHICLE_2, frames_of, json_lines, program

from edge_smmr.camera import Counter
from edge_smmr.data import synthetic


def half_size(images):
    return [cv2.resize(image, (320, 240), interpolation=cv2.INTER_AREA) for image in images]


def counted(images, model, task, fps=10):
    """Through H.264, with a key frame every 4 s."""
    raw = ["-f", "rawvideo", "-pix_fmt", "bgr24", "-s", "320x240", "-r", str(fps), "-i", "-"]
    coded = ["-pix_fmt", "yuv420p", "-preset", "veryfast", "-crf", "27", "-g", str(4 * fps)]
    command = [program("ffmpeg"), "-v", "error", *raw, *coded, "clip.mp4"]
    subprocess.run(command, input=np.stack(images).tobytes(), check=True)
    return json_lines("camera", "--task", task, "--model", model, "--source", "clip.mp4")


@pytest.mark.parametrize(("model", "task"), [(CROWD_2, "crowd"), (VEHICLE_2, "vehicle")])
def test_a_picture_that_stops_in_mid_stride_is_frozen_until_it_moves(model, task):
    moving = half_size(frames_of(task, 40))
    lines = counted([*moving[:20], *[moving[20]] * 100, *moving[21:]], model, task)
    assert {line["status"] for line in lines[:21] + lines[124:]} == {"ok"}
    assert {(line["status"], line["count"]) for line in lines[38:120]} == {("frozen", None)}


def test_a_starved_encoders_flicker_does_not_end_a_freeze():
    moving = frames_of("crowd", 30)
    noise = np.random.default_rng(0).integers(0, 28, (20, 480, 640, 1), np.uint8).repeat(3, axis=3)
    flicker = [cv2.add(moving[10], grain) for grain in noise]
    counter = Counter(CROWD_2)
    images = [*moving[:10], *[moving[10]] * 20, *flicker, *moving[20:]]
    statuses = [counter.update(image, n / 10).status for n, image in enumerate(images)]
    assert (set(statuses[25:50]), statuses[-1]) == ({"frozen"}, "ok")


@pytest.mark.parametrize("is_empty", [True, False])
def test_a_still_room_is_not_frozen(is_empty):
    room = half_size([synthetic.background("crowd") if is_empty else frames_of("crowd", 1)[0]])[0]
    noise = np.random.default_rng(0).integers(0, 3, (350, *room.shape), np.uint8)
    lines = counted([cv2.add(room, grain) for grain in noise], CROWD_2, "crowd", fps=5)
    assert {line["status"] for line in lines} == {"ok"}


@pytest.mark.parametrize(("is_empty", "seconds"), [(False, 12), (True, 60)])
def test_a_picture_that_never_changes_is_frozen_in_the_end(is_empty, seconds):
    image = synthetic.background("crowd") if is_empty else frames_of("crowd", 1)[0]
    counter = Counter(CROWD)
    statuses = [counter.update(image, second).status for second in range(70)]
    assert statuses.index("frozen") == pytest.approx(seconds, abs=1)
    assert set(statuses[seconds + 1 :]) == {"frozen"}
