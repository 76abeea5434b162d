import collections

import numpy as np
import pytest
from helpers import CROPS, CROWD, VEHICLE
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path as Outline

from edge_smmr.camera import Counter, Sighting
from edge_smmr.counting.density import unit_bumps
from edge_smmr.counting.lines import Line
from edge_smmr.counting.people import PeopleFinder
from edge_smmr.counting.shapes import contains
from edge_smmr.counting.tracks import MotionModel, Tracker
from edge_smmr.data import synthetic

ACROSS = np.array([[100.0, 200], [300, 200]])


def crossings(path, ends=ACROSS):
    """(in, out) for one object of size 40 at each (x, y), or hidden where there is None."""
    tracker, line, ways = Tracker(MotionModel(1, 0.5), ["car"]), Line("a", ends, 0.15), []
    for frame, place in enumerate(path):
        tracks = tracker.update(frame / 10, [Sighting(*place, 40)] if place else [], (640, 480))
        ways += [crossing.direction for crossing in line.update(tracks, 0.1)[1]]
    return ways.count("in"), ways.count("out")


def down(ys, x=200):
    return [y and (x, y) for y in ys]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (down(range(100, 300, 10)), (1, 0)),
        (down(range(300, 100, -10)), (0, 1)),
        (down(range(100, 300, 10), x=350), (0, 0)),  # beyond the line's end
        (
            down([*range(100, 200, 10), *[196, 204] * 40, *range(210, 300, 10)]),
            (1, 0),
        ),  # waits on it
        (
            down([*range(100, 200, 10), *[197, 203] * 9, *range(190, 100, -10)]),
            (0, 0),
        ),  # turns back
        (down(y if y % 30 else None for y in range(100, 300, 10)), (1, 0)),  # flickers
        (down(None if 160 < y < 250 else y for y in range(100, 300, 10)), (1, 0)),  # hidden
        (down(range(20, 480, 70)), (1, 0)),  # moves nearly twice its size a frame
    ],
)
def test_each_object_counts_once(path, expected):
    assert crossings(path) == expected


def test_rightward_is_in_for_a_line_drawn_upward():
    assert crossings(
        [(x, 200) for x in range(100, 300, 10)], np.array([[200.0, 400], [200, 0]])
    ) == (1, 0)


def test_the_class_is_voted_over_the_track():
    tracker, bus, car = Tracker(MotionModel(1, 0.5), ["car", "bus"]), (0.1, 0.9), (0.9, 0.1)
    labels = [
        tracker.update(n / 10, [Sighting(9, 9, 40, probabilities=votes)], (640, 480))[0].label
        for n, votes in enumerate([bus, bus, bus, car, car, (1, 0), car])
    ]
    assert labels == ["bus"] * 5 + ["car"] * 2


@given(st.integers(0, 10**6))
def test_zones_contain_what_matplotlib_says(seed):
    rng = np.random.default_rng(seed)
    angles = np.sort(rng.uniform(0, 2 * np.pi, 7))
    corners, points = (
        np.c_[np.cos(angles), np.sin(angles)] * rng.uniform(0.2, 1, (7, 1)),
        rng.uniform(-1, 1, (50, 2)),
    )
    assert (contains(corners, points) == Outline(corners).contains_points(points)).all()


@given(st.integers(0, 10**6))
def test_people_are_found_where_the_density_has_them(seed):
    places = np.array([[5, 5], [14, 6], [22, 15], [8, 16]]) + np.random.default_rng(seed).uniform(
        -2, 2, (4, 2)
    )
    density = unit_bumps(places[:, 1], 22, 1.1).T @ unit_bumps(places[:, 0], 28, 1.1)
    found = PeopleFinder((22, 28), 1.1)(density)[0]
    assert len(found) == 4
    assert np.linalg.norm(found[:, None] - places, axis=2).min(axis=0).max() < 0.2


def run_scene(model, task, ends, frames, classifier=None, step=0.1):
    """The line's last report, and the true totals by (direction, class)."""
    counter = Counter(model, lines={"a": ends}, classifier=classifier)
    side_of = Line("truth", np.array(ends, float), 0).locate
    truth, sides = collections.Counter(), {}
    for index, (image, actors) in enumerate(synthetic.render(task, frames, seed=11)):
        result = counter.update(image, index * step)
        for actor in actors:
            is_in = side_of(actor.x, actor.y)[1] > 0
            truth["in" if is_in else "out", actor.label] += sides.get(actor.track, is_in) != is_in
            sides[actor.track] = is_in
    return result.lines["a"], truth


def miscounted(report, truth):
    counted = collections.Counter(
        {(way, label): n for way in ("in", "out") for label, n in report.totals[way].items()}
    )
    return ((counted - truth) + (truth - counted)).total()


@pytest.mark.parametrize(
    ("model", "classifier"), [(VEHICLE, None), (VEHICLE, CROPS), (CROPS, None)]
)
def test_synthetic_traffic_totals(model, classifier):
    report, truth = run_scene(model, "vehicle", [[110, 260], [530, 260]], 400, classifier)
    assert truth.total() > 30
    # Motion alone needs a few seconds to learn the road, and runs close vehicles together.
    assert miscounted(report, truth) <= (0.3 * truth.total() if model == CROPS else 1)


def test_a_camera_that_returns_in_another_shape_is_a_changed_scene():
    counter, (image, _) = Counter(CROWD), next(synthetic.render("crowd", 1, 0))
    statuses = [counter.update(x, 0).status for x in (image, image[:300], image[::2, ::2])]
    assert statuses == ["ok", "scene_changed", "ok"]


def test_people_cross_a_line():
    report, truth = run_scene(CROWD, "crowd", [[320, 480], [320, 100]], 400)
    assert report.status == "ok"
    assert miscounted(report, truth) <= 0.15 * truth.total()


def test_too_few_frames_a_second_count_nothing():
    report, truth = run_scene(CROWD, "crowd", [[320, 480], [320, 100]], 150, step=0.5)
    assert truth.total() > 0
    assert (report.totals, report.reason) == ({"in": {}, "out": {}}, "low_frame_rate")
    assert report.observed == 0


def test_too_dense_a_crowd_counts_nothing():
    counter = Counter(CROWD, lines={"a": [320, 480, 320, 100]})
    rng = np.random.default_rng(0)
    people = [
        (rng.uniform(150, 400), y, rng.integers(20, 220, (3, 3)).tolist())
        for y in range(180, 380, 3)
    ]
    for index in range(30):
        image = synthetic.background("crowd")
        for x, y, colours in people:
            synthetic.draw_actor(
                image, synthetic.Actor(0, "person", x + 4 * index, y, 0, 0, colours)
            )
        result = counter.update(image, index / 10)
    assert (result.lines["a"].totals, result.lines["a"].reason) == (
        {"in": {}, "out": {}},
        "crowded",
    )
