"""`edge_smmr.camera.Counter`, as an app uses it."""

import collections
import dataclasses
import json
import pickle
import re
import shutil

import cv2
import pytest
from helpers import CROWD_2, ROOT, VEHICLE_2, frames_of, json_lines

from edge_smmr.camera import AlertSettings, Counter, Crossing
from edge_smmr.counting.alert import Alert
from edge_smmr.errors import InputError


def read_with_opencv(path):
    capture = cv2.VideoCapture(str(path))
    while (frame := capture.read()[1]) is not None:
        yield frame


@pytest.mark.parametrize(
    ("model", "scene", "ends"),
    [(CROWD_2, "plaza", "320,480,320,0"), (VEHICLE_2, "road", "0,260,640,260")],
)
def test_it_gives_the_commands_lines_exactly(model, scene, ends, request):
    video = request.getfixturevalue(scene) / "video.mp4"
    flags = ("--line", f"a={ends}", "--zone", "z=0,0,320,480", "--alert", 3)
    printed = json_lines("camera", "--model", model, "--source", video, *flags)
    shapes = {"lines": {"a": json.loads(f"[{ends}]")}, "zones": {"z": [0, 0, 320, 480]}}
    counter = Counter(model, alert=AlertSettings(above=3), **shapes)
    results = [counter.update(image, n / 10) for n, image in enumerate(read_with_opencv(video))]
    results[-1] = results[-1].with_events(counter.finish())
    # Converted only now, so that a result which changed afterwards would show.
    assert [result.to_dict() for result in results] == printed

    events = [event for result in results for event in result.events if isinstance(event, Crossing)]
    totals = results[-1].lines["a"].totals
    assert events
    assert collections.Counter((event.direction, event.label) for event in events) == {
        (way, label): n for way, counts in totals.items() for label, n in counts.items()
    }
    assert {e.track for e in events} <= {t.number for r in results for t in r.tracks}
    with pytest.raises(dataclasses.FrozenInstanceError):
        results[0].count = 0
    with pytest.raises(TypeError):
        totals["in"]["car"] = 0


def test_the_documented_example_runs(plaza, capsys):
    shutil.copy(CROWD_2, "model.onnx")
    shutil.copy(plaza / "video.mp4", "lobby.mp4")
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/counter.md").read_text(), re.DOTALL)[1])
    assert "door" in capsys.readouterr().out


def test_people_are_listed_only_while_they_are_followed():
    images = frames_of("crowd", 10)
    assert "people" not in Counter(CROWD_2).update(images[0], 0).to_dict()
    counter = Counter(CROWD_2, follow=True)
    first, *_, last = (counter.update(x, n / 10).to_dict()["people"] for n, x in enumerate(images))
    start = {person["track"]: person["point"] for person in first}
    moved = [abs(p["point"][0] - start[p["track"]][0]) for p in last if p["track"] in start]
    assert len(moved) >= 2
    assert 10 < max(moved) < 120


def test_a_line_has_its_own_observed_time():
    counter = Counter(CROWD_2, lines={"a": [320, 480, 320, 0]})
    # 2 s at 10 a second, 10 s at 1 a second, a gap of 60 s, and 2 s at 10 a second again.
    times = [*(n / 10 for n in range(21)), *range(3, 13), *(72 + n / 10 for n in range(21))]
    results = [counter.update(x, t) for x, t in zip(frames_of("crowd", 52), times, strict=True)]
    assert sum(result.observed for result in results) == pytest.approx(14)
    assert results[30].lines["a"].reason == "low_frame_rate"
    assert results[-1].lines["a"].status == "ok"
    assert 3.5 <= results[-1].lines["a"].observed <= 6.1  # a change of rate takes 3 frames to show


def test_no_frame_is_offline_and_time_cannot_go_back():
    counter, (image,) = Counter(CROWD_2, zones={"z": [0, 0, 99, 99]}), frames_of("crowd", 1)
    counter.update(image, 5)
    result = counter.update(None, 6)
    assert (result.status, result.count, result.zones["z"]) == ("offline", None, None)
    assert counter.update(image, 6.1).observed == 0
    with pytest.raises(InputError, match="never go back"):
        counter.update(image, 1)


@pytest.mark.parametrize(("repeats", "reason"), [(8, "low_frame_rate"), (2, None), (1, None)])
def test_repeated_pictures_do_not_pass_for_a_frame_rate(repeats, reason):
    counter, images = Counter(CROWD_2, lines={"a": [320, 480, 320, 0]}), frames_of("crowd", 50)
    results = [counter.update(images[n - n % repeats], n / 10) for n in range(50)]
    assert {result.lines["a"].reason for result in results[30:]} == {reason}


def test_a_result_can_be_sent_elsewhere():
    result = Counter(CROWD_2, lines={"a": [320, 480, 320, 0]}).update(frames_of("crowd", 1)[0], 0)
    totals = pickle.loads(pickle.dumps(result)).lines["a"].totals
    assert (totals["in"]["person"], json.dumps(totals)) == (0, '{"in": {}, "out": {}}')


@pytest.mark.parametrize(
    "wrong",
    [
        *({"lines": [0, 0, 9, 9]}, {"frame_size": 640}, {"smoothing": -1}, {"alert": 5}),
        *({"alert": AlertSettings(3, 9)}, {"model": None}),
    ],
)
def test_bad_arguments_are_input_errors(wrong):
    with pytest.raises(InputError):
        Counter(**{"model": CROWD_2} | wrong)


def test_a_zone_outside_the_region_is_refused():
    counter = Counter(CROWD_2, region=[0, 0, 300, 480], zones={"z": [320, 0, 640, 480]})
    with pytest.raises(InputError, match="outside the region"):
        counter.update(frames_of("crowd", 1)[0], 0)


def test_the_alert_has_hysteresis():
    alert = Alert(above=10, clear_below=7, seconds=0.01)
    raised = [alert(time, count) for time, count in enumerate([9, 11, 9, None, 8, 6, 9])]
    assert raised == [False, True, True, None, True, False, False]
