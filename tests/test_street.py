"""The street task, from labels to every output, on the drawn crossroads."""

import json
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    COMMAND,
    ODD_NAME,
    STREET,
    VEHICLE_2,
    fetch,
    ffmpeg,
    frames_of,
    json_lines,
    log_rows,
    program,
    refused,
    served_at,
    street_flags,
    subscriber,
    write_images,
)
from jinja2 import StrictUndefined
from jinja2.sandbox import SandboxedEnvironment

from benchmarks.services import Running, broker, wait_for
from edge_smmr.data import junction, synthetic
from edge_smmr.data.dataset import Sample
from edge_smmr.data.folder import read_dataset
from edge_smmr.tasks import TASKS
from edge_smmr.teaching.views import Detector, Views
from edge_smmr.training.thin_classes import thin_classes

WATCHES = f"""
zones.'{ODD_NAME}' = [220, 170, 430, 330]
occupancy.box = {{ lines = ["north", "south", "east", "west"], classes = ["car", "bus"] }}
alerts.full = {{ occupancy = "box", above = 0.5 }}
alerts.slow = {{ waiting = '{ODD_NAME}', above = 0.5 }}
alerts.cars = {{ label = "car", above = 0.2 }}
"""


@pytest.fixture(scope="module")
def counted(crossroads):
    config = crossroads.folder / "watches.toml"
    config.write_text(WATCHES)
    log = ("--csv", crossroads.folder / "log.csv", "--start", "2027-01-04T08:00")
    return json_lines(*street_flags(crossroads), "--config", config, *log)


def events_of(lines, kind):
    return [event for line in lines for event in line["events"] if event["type"] == kind]


def test_turns_classes_and_speeds_are_the_true_ones(crossroads, counted):
    truth = Counter((j.origin, j.destination, j.label) for j in crossroads.journeys)
    found = Counter((e["from"], e["to"], e["label"]) for e in events_of(counted, "movement"))
    assert truth.total() > 10
    assert (truth - found).total() + (found - truth).total() <= 2
    errors = [
        abs(event["speed"] / journey.speed - 1)
        for line in counted
        for event in events_of([line], "crossing")
        for journey in crossroads.journeys
        if (event["line"], event["direction"]) == (journey.origin, "in")
        and event["label"] == journey.label
        and abs(line["frame"] - journey.crosses_at()[0]) < 10
        and "speed" in event
    ]
    assert (len(errors) > 0.8 * truth.total(), np.median(errors) < 0.08) == (True, True)


def test_zones_occupancy_and_alerts_follow_the_objects(crossroads, counted):
    inside = 0
    for line in counted:
        assert line["classes"] == Counter(found["label"] for found in line["objects"])
        assert sum(line["zone_classes"][ODD_NAME].values()) == line["zones"][ODD_NAME]
        ways = [
            e["direction"] for e in events_of([line], "crossing") if e["label"] in ("car", "bus")
        ]
        inside += ways.count("in") - ways.count("out")
        assert sum(line["occupancy"]["box"].values()) == inside
        assert line["alerts"]["full"] == (line["occupancy"]["box"]["count"] > 0)
    assert all(
        {line["alerts"][name] for line in counted} == {True, False} for name in ("slow", "cars")
    )
    present = sum(line["zones"][ODD_NAME] for line in counted) / 10
    assert sum(e["seconds"] for e in events_of(counted, "visit")) == pytest.approx(
        present, rel=0.05
    )
    (row,) = log_rows(crossroads.folder / "log.csv")
    cars = np.mean([line["classes"].get("car", 0) for line in counted])
    assert float(row["class_car_mean"]) == pytest.approx(cars, abs=0.01)


def test_visits_in_progress_end_with_the_recording(crossroads):
    ffmpeg("-i", crossroads.folder / "video.mp4", "-t", 15, "-c", "copy", "cut.mp4")
    flags = ("--zone", "all=0,0,640,480", "--follow")
    *_, before, last = json_lines("camera", "--model", STREET, "--source", "cut.mp4", *flags)
    assert last["frame"] == before["frame"] + 1
    assert {o["track"] for o in last["objects"]} & {e["track"] for e in last["events"]}


def test_everything_reaches_the_broker_prometheus_and_a_private_page(crossroads, tmp_path, page):
    Path("camera.toml").write_text(WATCHES + "mqtt.interval = 0.2\n")
    flags = ["--config", "camera.toml", "--private", "--metrics", "--port", 0, "--name", "x"]
    with (
        broker(program("mosquitto"), tmp_path) as server,
        subscriber(server.port) as (_, messages),
        Running(
            [
                *COMMAND,
                *street_flags(crossroads),
                *flags,
                "--mqtt",
                f"mqtt://127.0.0.1:{server.port}",
            ]
        ) as camera,
    ):
        url = served_at(camera)
        page.goto(url)
        wait_for(
            lambda: (
                (s := json.loads(messages.get("edge-smmr/x/state", "{}"))).get("movements")
                and s["visits"][ODD_NAME]["count"]
            )
        )
        state, metrics = json.loads(messages["edge-smmr/x/state"]), fetch(f"{url}/metrics")[1]
        for text in ("inside box", "km/h", " on to ", "visits"):
            page.wait_for_selector(f"#details:has-text('{text}')")
        page.wait_for_selector("#alert:has-text('alert: cars')")
        shown = json.loads(fetch(f"{url}/state")[1])
    assert ("objects" in shown, "picture" in shown) == (True, False)
    assert json.loads(messages["edge-smmr/x/events"])["type"] in ("crossing", "movement", "visit")
    subprocess.run([program("promtool"), "check", "metrics"], input=metrics, check=True)
    for name in (
        "movements_total",
        "occupancy",
        "zone_visits_total",
        "line_speeds_total",
        "alert_raised",
    ):
        assert f"\nedge_smmr_{name}{{".encode() in metrics

    jinja = SandboxedEnvironment(undefined=StrictUndefined)
    components = json.loads(messages["homeassistant/device/edge_smmr_x/config"])["components"]
    values = {
        c["name"]: jinja.from_string(c["value_template"]).render(value_json=state)
        for c in components.values()
    }
    origin, row = next(iter(state["movements"].items()))
    destination, cell = next(iter(row.items()))
    assert values[f"{origin} to {destination}"] == str(sum(cell.values()))
    assert values[f"{origin} in car"] == str(state["lines"][origin]["in"].get("car", 0))
    assert values[f"{origin} last speed"] == str(state["speeds"][origin])
    assert values["box occupancy"] == str(state["occupancy"]["box"]["count"])
    assert values["full"] == ("ON" if state["alerts"]["full"] else "OFF")


def test_doors_on_two_cameras_make_one_occupancy(crossroads, counted):
    shared = f"model = '{STREET}'\nsource = '{crossroads.folder / 'video.mp4'}'\n"
    for name, arms in (("a", ("north", "south")), ("b", ("east", "west"))):
        drawn = "".join(f"lines.{arm} = {junction.lines()[arm]}\n" for arm in arms)
        Path(f"{name}.toml").write_text(shared + drawn)
    with Path("a.toml").open("a") as file:
        file.write(
            "occupancy.box = "
            "{ lines = ['north', 'south', 'b/east', 'b/west'], classes = ['car', 'bus'] }"
        )
    lines = json_lines("camera", "--config", "a.toml", "--config", "b.toml")
    together = [line["occupancy"]["box"]["count"] for line in lines if line["camera"] == "a"]
    alone = [line["occupancy"]["box"]["count"] for line in counted]
    # Of two frames at one instant, either may be counted first.
    assert all(n in alone[index : index + 2] for index, n in enumerate(together[1:]))


def test_eval_scores_lines_against_a_table(crossroads):
    entering = Counter(journey.origin for journey in crossroads.journeys)
    rows = (
        "Monday's "
        f"count\n\nLine;In;Start;End\nNorth;{entering['north'] + 3};0:00:00;0:00:40\nTotal;9;;\n"
    )
    Path("hand.csv").write_text(rows)
    command = ("eval", STREET, crossroads.folder / "video.mp4", "--counts", "hand.csv")
    assert "--line North=" in refused(*command, "--line", "a=0,0,9,9")
    (scores,) = json_lines(
        *command, "--line", f"north={','.join(map(str, junction.lines()['north']))}"
    )
    assert (scores["lines"]["north"]["error"], scores["lines"]["north"]["counted"]) == (
        3,
        entering["north"],
    )
    Path("hand.csv").write_text("line,in,start,end\nnorth,2,10,20\nnorth,3,0,15\n")
    assert "overlap, from 10 s" in refused(*command)


def test_eval_scores_lines_against_tracks(road):
    cast = [actors for _, actors in synthetic.render("vehicle", 60, 7)]
    rows = (
        f"{n},{a.track},{a.label},{','.join(map(str, a.box))}\n"
        for n, actors in enumerate(cast)
        for a in actors
    )
    Path("boxes.csv").write_text("frame,track,label,x,y,width,height\n" + "".join(rows))
    Path("video.mp4").symlink_to(road / "video.mp4")
    down = {a.track for actors in cast for a in actors if a.y > 280 and a.dy > 0} & {
        a.track for actors in cast for a in actors if a.y < 260
    }
    (scores,) = json_lines("eval", VEHICLE_2, ".", "--line", "a=0,260,640,260")
    assert (
        scores["lines"]["a"]["in"]
        == {"truth": len(down), "counted": len(down)}
        != {"truth": 0, "counted": 0}
    )
    (cars,) = json_lines("eval", VEHICLE_2, ".", "--line", "a=0,260,640,260", "--classes", "car")
    assert cars["lines"]["a"]["error"] == 0 < cars["lines"]["a"]["counted"]
    assert cars["lines"]["a"]["counted"] < scores["lines"]["a"]["counted"]
    assert "no tracks" in refused("eval", VEHICLE_2, road, "--line", "a=0,260,640,260")


STREET_SCENE = [
    ("person", [100, 100, 30, 70]),  # rides the next
    ("bicycle", [90, 135, 55, 45]),
    ("person", [300, 100, 30, 110]),  # walks in front of the next
    ("motorcycle", [290, 130, 55, 45]),
    ("person", [430, 110, 20, 25]),  # drives the next
    ("bus", [400, 90, 150, 110]),
]
MERGED = [("bicycle", [90, 100, 55, 80]), STREET_SCENE[2], STREET_SCENE[3], STREET_SCENE[5]]


def test_the_teachers_cab_and_load_are_one_truck_but_a_queue_is_not():
    scene = [
        ("car", [100, 130, 80, 80]),  # the cab, from the front
        ("truck", [101, 95, 80, 75]),
        ("truck", [400, 300, 200, 100]),  # from the side
        ("car", [560, 305, 70, 98]),
        ("bus", [300, 100, 90, 100]),
        ("car", [315, 80, 55, 45]),  # behind it
    ]
    classes = TASKS["street"].classes

    def teacher(image):
        sure = np.eye(len(classes))[[classes.index(name) for name, _ in scene]]
        return np.array([box for _, box in scene], float), sure

    teacher.classes, teacher.pixels = classes, 800 * 600
    found = Detector(teacher, classes)(np.zeros((600, 800, 3), np.uint8), Views())
    assert [(classes[int(row[5])], row[:4].tolist()) for row in found] == [
        ("truck", [100, 95, 81, 115]),
        ("truck", [400, 300, 230, 103]),
        *scene[4:],
    ]


def test_a_rider_is_one_object_in_labels_and_from_the_teacher():
    folder = write_images(Path("data"), frames_of("vehicle", 1))
    rows = (f"0.png,{name},{','.join(map(str, box))}\n" for name, box in STREET_SCENE)
    (folder / "boxes.csv").write_text("file,label,x,y,width,height\n" + "".join(rows))
    (sample,) = read_dataset([folder], TASKS["street"]).samples
    assert list(zip(sample.object_labels, sample.boxes.tolist(), strict=True)) == MERGED

    def teacher(image):
        kinds = [teacher.classes.index(name) for name, _ in STREET_SCENE]
        return np.array([box for _, box in STREET_SCENE], float), 0.9 * np.eye(6)[kinds]

    teacher.classes, teacher.pixels = TASKS["street"].classes, 800 * 600
    found = Detector(teacher, teacher.classes)(np.zeros((600, 800, 3), np.uint8), Views())
    assert [(teacher.classes[int(row[5])], row[:4].tolist()) for row in found] == MERGED


def test_a_parked_car_is_too_thin_to_learn_from(crossroads):
    moving = read_dataset([crossroads.folder], TASKS["street"], classes=["car"]).samples
    parked = [
        Sample(None, boxes=np.array([[9, 9, 50, 30 + n % 2]]), object_labels=["van"])
        for n in range(99)
    ]
    assert thin_classes(moving + parked) == {"van": 1}
