from pathlib import Path

import numpy as np
import pytest
from helpers import frames_of

from edge_smmr.data.dataset import Sample
from edge_smmr.training.holdout import hold_out
from edge_smmr.training.looks import group_looks


def test_the_last_stretch_of_each_folder_is_held_out():
    samples = [Sample(Path(folder, "video.mp4"), n) for folder in "ab" for n in range(20)]
    assert np.flatnonzero(hold_out(samples)).tolist() == [17, 18, 19, 37, 38, 39]


@pytest.mark.parametrize("names", [("01-{:06}.jpg", "02-{:06}.jpg"), ("day_{}.png", "night{}.png")])
def test_every_source_in_a_folder_is_held_out(names):
    samples = [Sample(Path("data", name.format(n))) for name in names for n in range(20)]
    assert np.flatnonzero(hold_out(samples)).tolist() == [17, 18, 19, 37, 38, 39]


def test_checked_frames_are_held_out_from_every_source():
    samples = [Sample(Path(f"{n}.jpg"), origin="model" if n % 3 else "checked") for n in range(300)]
    held = np.flatnonzero(hold_out(samples))
    assert not (held % 3).any()
    assert np.histogram(held, [0, 100, 200, 300])[0].min() >= 9


def test_views_within_one_video_are_each_held_out():
    images = np.array([*frames_of("crowd", 60)[::3], *frames_of("vehicle", 60)[::3]])
    looks = group_looks(images)
    assert looks.tolist() == [looks[0]] * 20 + [1 - looks[0]] * 20
    samples = [Sample(Path("video.mp4"), n) for n in range(40)]
    assert np.flatnonzero(hold_out(samples, looks)).tolist() == [17, 18, 19, 37, 38, 39]
