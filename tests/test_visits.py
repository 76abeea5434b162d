"""Visits, movements and occupancy, from scripted sightings and crossings."""

from datetime import datetime

import pytest
from helpers import STREET
from hypothesis import given
from hypothesis import strategies as st

from edge_smmr.camera.detectors import BoxDetector
from edge_smmr.counting.cadence import Step
from edge_smmr.counting.events import Crossing, Movement, Reset, Visit
from edge_smmr.counting.following import Follower
from edge_smmr.counting.lines import LineCount
from edge_smmr.counting.occupancy import Doors, Occupancy, OccupancySettings
from edge_smmr.counting.shapes import Shapes
from edge_smmr.counting.sightings import Sighting
from edge_smmr.errors import InputError
from edge_smmr.runtime import Vehicle, load

CAMERAS = {"front": Doors(["door"], ["person", "car"]), "yard": Doors(["gate"], ["person"])}
GROUND = [0, 0, 0, 10, 400, 0, 40, 10, 400, 100, 40, 0, 0, 100, 0, 0]  # 10 pixels a metre
COUNTING = dict.fromkeys(("door", "gate"), LineCount({}, None, 0, 0))


def follow(places, votes=lambda frame: (1, 0), size=lambda frame: 30):
    """One object goes along y = 50. None is a frame without it."""
    return follow_all(
        [] if x is None else [Sighting(x, 50, size(n), probabilities=votes(n))]
        for n, x in enumerate(places)
    )


def follow_all(frames):
    """Sightings at 10 frames a second."""
    lines = {"a": [100, 99, 100, 0], "b": [300, 99, 300, 0]}
    shapes = Shapes.parse({"z": [150, 0, 250, 99]}, lines, size=(400, 100), ground=GROUND)
    follower = Follower(BoxDetector(load(STREET), None).following, ["truck", "car"], shapes, True)
    follower.fit(shapes)
    results = []
    for n, seen in enumerate(frames):
        inside = [[150 <= one.x < 250 for one in seen]]
        results.append(follower.update(n / 10, seen, inside, Step(0.1, 0.1, False), None))
    return [e for result in results for e in result.events] + follower.finish(), results


def test_a_passage_is_two_crossings_a_movement_and_a_visit_of_one_class():
    events, _ = follow(range(0, 400, 10), lambda frame: (0.6, 0.4) if frame < 15 else (0, 1))
    assert events == [
        Crossing("a", "in", "truck", 1, 36),
        Crossing("b", "in", "truck", 1, 36),
        Movement("a", "b", "truck", 1),
        Visit("z", "truck", 1, 1.0),
    ]


def test_a_box_that_jumps_within_its_vehicle_keeps_its_track_and_its_speed():
    events, results = follow([*range(0, 200, 10), *range(227, 400, 10)])
    assert Movement("a", "b", "truck", 1) in events
    assert {result.tracks[0].speed for result in results} == {None, 36}


def test_a_track_does_not_jump_to_a_vehicle_that_it_does_not_touch():
    events, _ = follow([*range(0, 200, 10), *range(240, 400, 10)])
    assert {event.track for event in events if isinstance(event, Crossing)} == {1, 2}


def test_a_bus_that_is_seen_in_part_and_then_lost_keeps_its_track():
    places = [*range(0, 180, 5), 135, 140, *[None] * 6, *range(220, 400, 5)]
    events, _ = follow(places, size=lambda frame: 45 if frame in (36, 37) else 80)
    assert Movement("a", "b", "truck", 1) in events


def test_a_car_that_takes_over_a_leaving_trucks_track_is_counted_as_a_car():
    places = [*range(0, 400, 10), *range(390, 0, -10)]
    events, _ = follow(places, lambda frame: (1, 0) if frame < 40 else (0.2, 0.8))
    assert [e.label for e in events if isinstance(e, Crossing)] == ["truck", "truck", "car", "car"]


@pytest.mark.parametrize(("frames", "cars"), [(range(5, 15), 0), (range(5, 40), 2)])
def test_a_faint_car_within_a_truck_counts_only_if_it_comes_clear(frames, cars):
    def seen(n):
        truck = Vehicle([10 * n - 40, 20, 80, 60], "truck", 0.85, [1, 0])
        car = Vehicle([10 * n + 3 * max(0, n - 15), 45, 40, 40], "car", 0.4, [0, 1])
        return list(map(Sighting.of_box, [truck, car] if n in frames else [truck]))

    events, _ = follow_all(map(seen, range(40)))
    labels = sorted(event.label for event in events if isinstance(event, Crossing))
    assert labels == ["car"] * cars + ["truck"] * 2


def test_a_wait_outlasts_being_hidden_or_leaning_out():
    places = [*[245] * 50, *[252] * 5, *[245] * 20, *[None] * 25, *[240] * 50]
    events, results = follow(places)
    assert [(type(e), round(e.seconds)) for e in events] == [(Visit, 15)]
    assert results[-1].waiting == {"z": 14.9}
    events, results = follow([*[200] * 20, *[None] * 50, *[200] * 30, *[None] * 40, 200])
    assert ([event.seconds for event in events], results[65].waiting) == ([2, 3], {"z": 0})


def shop(**more):
    settings = OccupancySettings(**{"lines": ["door"], "reversed": ["yard/gate"]} | more)
    return Occupancy("shop", settings, "front", CAMERAS)


@given(st.lists(st.tuples(st.sampled_from(["front", "yard"]), st.booleans(), st.booleans())))
def test_occupancy_is_never_negative_and_its_drift_is_what_was_lost(crossings):
    occupancy, evening = shop(), datetime(2027, 1, 4, 20).timestamp()
    for camera in CAMERAS:
        occupancy.add(camera, evening, [], COUNTING)
    net = lowest = 0
    for camera, is_in, is_person in crossings:
        way, label = "in" if is_in else "out", "person" if is_person else "car"
        occupancy.add(camera, evening, [Crossing(CAMERAS[camera].lines[0], way, label, 1)], {})
        net += is_person * (1 if is_in == (camera == "front") else -1)
        lowest = min(lowest, net)
        now, resets = occupancy.read(evening)
        assert (now.count, now.drift, resets) == (net - lowest, lowest, [])
    for hours, expected in ((6.9, []), (7, [Reset("shop", net)]), (8, [])):
        occupancy.add("yard", evening + 3600 * hours, [], {})
        assert occupancy.read(evening + 3600 * hours)[1] == expected
    assert occupancy.read(evening)[0].count == 0


def test_occupancy_is_unknown_while_any_door_is():
    occupancy = shop()
    occupancy.add("front", 9e8, [Crossing("door", "in", "person", 1)], COUNTING)
    counts = [occupancy.read(9e8)[0].count]
    for lines in (COUNTING, {"gate": None}, COUNTING):
        occupancy.add("yard", 9e8, [], lines)
        counts.append(occupancy.read(9e8)[0].count)
    occupancy.leave("yard", 9e8)
    assert [*counts, occupancy.read(9e8 + 5)[0].count] == [None, 1, None, 1, None]


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"lines": ["gate"]}, "front/door, yard/gate"),
        ({"lines": ["yard/gate"]}, "named once"),
        ({"classes": ["dog"]}, "car, person"),
        ({"reset_hour": 24}, "0 to 23"),
    ],
)
def test_bad_occupancies_are_explained(wrong, message):
    with pytest.raises(InputError, match=message):
        shop(**wrong)
