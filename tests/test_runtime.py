import cv2
import numpy as np
import pytest
from helpers import (
    CROPS,
    CROWD,
    CROWD_2,
    VEHICLE,
    VEHICLE_2,
    frames_of,
    json_lines,
    refused,
    shifted,
)
from hypothesis import given
from hypothesis import strategies as st

from edge_smmr.data import synthetic
from edge_smmr.errors import InputError
from edge_smmr.geometry import overlaps
from edge_smmr.images import resize, same_shape
from edge_smmr.runtime import load

FRAME, ACTORS = list(synthetic.render("crowd", 150, seed=2))[-1]


def covered(image, share):
    return np.where(np.arange(640)[:, None] < 640 * share, np.uint8(90), image)


def packed():
    image, rng = synthetic.background("crowd"), np.random.default_rng(0)
    for y in np.sort(rng.uniform(130, 440, 140)):
        colours = rng.integers(20, 220, (3, 3)).tolist()
        synthetic.draw_actor(
            image, synthetic.Actor(0, "person", rng.uniform(0, 640), y, 0, 0, colours)
        )
    return image


@pytest.mark.parametrize(
    "image",
    [
        FRAME,
        (FRAME * 0.6).astype(np.uint8),
        shifted(FRAME, 6),
        shifted(FRAME, 0, -6),
        cv2.resize(FRAME, (2880, 2160)),
        cv2.resize(FRAME, (320, 240), interpolation=cv2.INTER_AREA),
        cv2.cvtColor(FRAME, cv2.COLOR_BGR2BGRA),
    ],
)
def test_the_count_holds(image):
    prediction = load(CROWD).predict(image)
    assert prediction.count == pytest.approx(len(ACTORS), abs=2)
    assert prediction.density.sum() == pytest.approx(prediction.count, abs=1e-3)


@pytest.mark.parametrize(
    ("image", "status"),
    [
        (FRAME * 0, "too_dark"),
        (FRAME // 10, "too_dark"),
        (covered(FRAME, 1), "obstructed"),
        (covered(FRAME, 0.5), "obstructed"),
        (cv2.GaussianBlur(FRAME, (0, 0), 12), "obstructed"),
        (shifted(FRAME, 30, 20), "scene_changed"),
        (cv2.cvtColor(FRAME, cv2.COLOR_BGR2GRAY), "scene_changed"),
        (frames_of("vehicle", 1)[0], "scene_changed"),
    ],
)
def test_when_it_cannot_see_the_count_is_unknown(image, status):
    assert load(CROWD).predict(image).to_json() == {"status": status, "count": None}


def test_an_empty_scene_and_a_packed_one_are_ok():
    assert load(CROWD).predict(synthetic.background("crowd")).count < 0.3
    assert load(CROWD).predict(packed()).count > 50
    assert load(VEHICLE).predict(synthetic.background("vehicle")).vehicles == []


def test_vehicles_are_found_once_each_in_the_frames_own_pixels():
    image, actors = next(synthetic.render("vehicle", 1, seed=7))
    found = load(VEHICLE).predict(cv2.resize(image, (1280, 960))).vehicles
    iou = overlaps(np.array([v.box for v in found]) / 2, np.array([a.box for a in actors]))
    assert (iou > 0.5).sum(axis=0).tolist() == [1] * len(actors)
    assert [found[index].label for index in iou.argmax(axis=0)] == [a.label for a in actors]


@pytest.mark.parametrize(
    ("path", "task"),
    [
        (CROWD, "crowd"),
        (CROWD_2, "crowd"),
        (VEHICLE, "vehicle"),
        (VEHICLE_2, "vehicle"),
        (CROPS, "vehicle"),
    ],
)
def test_a_batch_answers_as_its_pictures_do(path, task):
    model, frames = load(path), frames_of(task, 21)[::10]
    batch = model.session.run(None, {"image": np.stack([model.prepare(frame) for frame in frames])})
    for index, frame in enumerate(frames):
        for together, alone in zip(batch, model.outputs(frame).values(), strict=True):
            np.testing.assert_allclose(together[index], alone, atol=1e-4)


def test_a_doubtful_crop_is_unknown():
    model = load(CROPS)
    rng = np.random.default_rng(0)
    answers = [
        model.predict(cv2.resize(rng.integers(0, 256, (4, 4, 3), np.uint8), (64, 64)))
        for _ in range(300)
    ]
    assert {a.label == "unknown" for a in answers if a.score < model.info.threshold} == {True}
    assert "unknown" not in {a.label for a in answers if a.score >= model.info.threshold}


@given(st.tuples(*[st.integers(1, 700)] * 4))
def test_our_resize_is_opencvs_bilinear(sides):
    image = cv2.resize(FRAME, sides[:2])
    np.testing.assert_allclose(resize(image, sides[2:]), cv2.resize(image, sides[2:]), atol=2)


def test_a_frame_at_the_input_size_is_taken_as_it_is():
    model = load(CROWD)
    assert not same_shape(model.info.input_size, model.info.frame_size)
    assert model.predict(model.prepare(FRAME)).count == model.predict(FRAME).count


def test_another_aspect_ratio_needs_stretch():
    squeezed = cv2.resize(FRAME, (640, 360))
    with pytest.raises(InputError, match="--stretch"):
        load(CROWD).predict(squeezed)
    assert load(CROWD, stretch=True).predict(squeezed).count == pytest.approx(len(ACTORS), abs=2)


@pytest.mark.parametrize("image", [None, FRAME / 255, FRAME[:0], FRAME[None], "a.jpg"])
def test_what_is_no_picture_is_refused(image):
    with pytest.raises(InputError, match="Expected"):
        load(CROWD).predict(image)


def test_predict_and_bench(plaza):
    lines = json_lines("predict", CROWD, plaza / "video.mp4")
    assert [(line["frame"], line["time"]) for line in lines] == [(n, n / 10) for n in range(60)]
    assert "no file or folder" in refused("predict", CROWD, "absent.jpg")
    times = json_lines("bench", CROWD, "--peer", VEHICLE)[0]
    assert times["speedup"] == times["peer_ms"] / times["predict_ms"]
