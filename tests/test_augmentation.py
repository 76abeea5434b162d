"""Augmentation must keep labels true, at any size."""

import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edge_smmr.training.examples.warp import Warp
from edge_smmr.training.weather import weather
from edge_smmr.training.weather.clutter import add_clutter
from edge_smmr.training.weather.faults import FAULTS

SEEDS = st.integers(0, 2**32)
SIZES = st.tuples(*[st.integers(2, 30).map(lambda cells: 16 * cells)] * 2)


def picture(size, rng):
    return cv2.resize(rng.integers(0, 256, (6, 6, 3), np.uint8), size)


@given(SEEDS, st.sampled_from([1, 2]))
def test_a_warp_takes_points_where_it_takes_pixels(seed, detail):
    rng = np.random.default_rng(seed)
    warp, (x, y) = Warp.jitter((96, 64), rng, 0.2, 0.5), rng.integers(22, 42, 2)
    image = np.zeros((64 * detail, 96 * detail), np.uint8)
    image[(y - 3) * detail : (y + 3) * detail, (x - 3) * detail : (x + 3) * detail] = 255
    image = cv2.GaussianBlur(image, (0, 0), detail)  # sharp edges would alias
    moments = cv2.moments(warp.picture(image, smooth=True))
    middle = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5
    np.testing.assert_allclose(middle, warp.points(np.array([x, y])), atol=0.15)


@given(SEEDS, SIZES)
def test_weather_and_faults_leave_their_input_alone(seed, size):
    rng = np.random.default_rng(seed)
    image, region = picture(size, rng), np.ones(size[::-1], bool)
    before = image.copy()
    made = [weather(image, rng, 100), *(fault(image, region, rng).image for _, fault, _ in FAULTS)]
    assert {(result.shape, result.dtype) for result in made} == {(image.shape, image.dtype)}
    assert (made[0] != image).any()
    assert (image == before).all()


@given(SEEDS, SIZES)
def test_clutter_stays_behind_the_objects(seed, size):
    rng = np.random.default_rng(seed)
    image, keep = picture(size, rng), rng.random(size[::-1]) < 0.3
    cluttered = [
        add_clutter(image, picture(size, rng), keep * np.uint8(255), rng) for _ in range(4)
    ]
    assert (np.array(cluttered)[:, keep] == image[keep]).all()
    assert (np.array(cluttered)[:, ~keep] != image[~keep]).any()
