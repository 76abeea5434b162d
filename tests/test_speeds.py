"""The ground plane and speeds, against cameras whose geometry is known."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_smmr.counting.ground import Ground, camera_height, ground_points, metre_grid
from edge_smmr.counting.sightings import Sighting
from edge_smmr.counting.speeds import Speedometer
from edge_smmr.counting.tracks import Track
from edge_smmr.errors import InputError

SIZE = (640, 480)
CORNERS = np.array([[-2.0, -2], [2, -2], [2, 3], [-2, 3]])
CAMERAS = st.tuples(st.floats(5, 20), st.floats(20, 65), st.floats(400, 1200))


def lens(height, tilt, focal):
    """OpenCV's projection, for a camera that looks down by `tilt` degrees at the origin."""
    turn = np.array([np.radians(90 + tilt), 0, 0])
    shift = np.array([0, 0, height / np.sin(np.radians(tilt))])
    matrix = np.array([[focal, 0, 320], [0, focal, 240], [0, 0, 1.0]])

    def project(places, up=0.0):
        points = np.column_stack([places, np.full(len(places), up)])
        return cv2.projectPoints(points, turn, shift, matrix, None)[0][:, 0]

    return project


def surveyed(project, origin=(0, 0)):
    return ground_points(np.hstack([project(CORNERS), CORNERS + origin]).ravel())


def speeds(meter, pixels, label="person", start=0.0):
    tracks = (Track(1, label, x, y, 9, 9, Sighting(x, y, 9)) for x, y in pixels.tolist())
    return [meter(start + n / 10, track) for n, track in enumerate(tracks)]


@given(CAMERAS, st.sampled_from([0, 0.87, 1.6]), st.floats(0, 6.28))
def test_a_head_or_a_foot_gives_the_walkers_speed(camera, up, heading):
    project = lens(*camera)
    points = surveyed(project, origin=(512_000, 4_100_000))  # as a map gives them
    assert camera_height(points, SIZE) == pytest.approx(camera[0], rel=0.03)
    path = np.linspace(-1.5, 1.5, 21)[:, None] * (np.cos(heading), np.sin(heading))
    found = speeds(Speedometer(Ground(points, SIZE, up), SIZE), project(path, up))
    assert (found[3], found[-1]) == (None, pytest.approx(5.4, abs=0.11))


def test_speed_follows_a_change_and_stays_exact_for_hours():
    project = lens(10, 40, 700)
    east = np.hstack([np.full(40_000, -3.0), np.linspace(-3, 3, 21)])
    meter = Speedometer(Ground(surveyed(project), SIZE), SIZE)
    found = speeds(meter, project(np.column_stack([east, 0 * east])), "car", start=1.8e9)
    assert (set(found[20:40_000]), found[-1]) == ({0}, 10.8)


def test_a_jumping_track_or_a_cut_box_has_no_speed():
    project = lens(10, 40, 700)
    ground, rng = Ground(surveyed(project), SIZE), np.random.default_rng(0)
    assert not any(speeds(Speedometer(ground, SIZE), project(rng.normal(0, 2, (30, 2))))[12:])
    for left, has_speed in ((0, False), (50, True)):
        meter = Speedometer(ground, SIZE)
        seen = (Sighting(left + 20, y, 40, box=(left, y - 20, 40, 40)) for y in range(200, 300, 10))
        found = [meter(n / 10, Track(1, "car", 0, 0, 40, 9, s)) for n, s in enumerate(seen)]
        assert bool(found[-1]) == has_speed


@pytest.mark.parametrize(
    ("numbers", "message"),
    [
        ([0, 0, 0, 0, 9, 0, 1, 0, 9, 9, 1, 1], "from 4 to"),
        ([0, 0, 0, 0, 50, 50, 5, 0, 100, 100, 5, 5, 0, 90, 0, 5], "one line"),
        ([0, 0, 0, 0, 90, 0, 5, 0, 90, 90, 9, 0, 0, 90, 0, 5], "one line"),
        ([0, 0, 0, 0, 90, 0, 5, 0, 80, 90, 0, 5, 0, 80, 5, 5], "same order"),
        (
            [0, 0, 51.5, 0.1, 90, 0, 51.5001, 0.1, 90, 90, 51.5001, 0.1001, 0, 90, 51.5, 0.1001],
            "metres",
        ),
        ([0, 0, 0, 0, 90, 0, 9, 0, 90, 90, 9, 9, 0, 90, 0, 9, 45, 45, 7, 3], "number 5"),
    ],
)
def test_bad_points_are_explained(numbers, message):
    with pytest.raises(InputError, match=message):
        ground_points(numbers)


def test_the_grid_is_of_whole_metres():
    project = lens(8, 30, 600)
    step, lines = metre_grid(surveyed(project))
    nodes = project(np.mgrid[-9:10, -9:10].reshape(2, -1).T.astype(float))
    ends = np.reshape(lines, (-1, 2))
    assert (step, len(lines) > 10) == (1, True)
    assert np.abs(ends[:, None] - nodes).max(axis=2).min(axis=1).max() < 0.1
