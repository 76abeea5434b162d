"""Collecting frames, refreshing a model on them, and taking the new model while counting."""

import json
import shutil
from collections import Counter as Tally
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import (
    COMMAND,
    CROWD,
    CROWD_2,
    PEOPLE,
    VEHICLE_2,
    cli,
    frames_of,
    refused,
    write_images,
)
from teachers import detector_file, footage, marked

from benchmarks.services import Running, wait_for
from edge_smmr.camera import Counter
from edge_smmr.camera.outputs.collector import MOST_NOVEL, MOST_USUAL, worth_keeping
from edge_smmr.cli import teach
from edge_smmr.data import synthetic
from edge_smmr.data.folder import read_folder
from edge_smmr.errors import InputError
from edge_smmr.export.model_file import load_model, save_model
from edge_smmr.export.writer import to_onnx_bytes
from edge_smmr.files import natural_key, write_atomic
from edge_smmr.images import resize
from edge_smmr.runtime import Model, load
from edge_smmr.sources.collected import Collected, list_collected
from edge_smmr.sources.source import Source
from edge_smmr.teaching.given_labels import use_given_classes
from edge_smmr.teaching.lesson import Lesson
from edge_smmr.teaching.taught_folder import TaughtFolder
from edge_smmr.training.footage import checksum


def test_the_kept_frames_are_bounded_fair_and_hold_the_most_novel():
    rng, start, kept, writes = np.random.default_rng(0), datetime(2027, 1, 4), set(), 0
    odd = [Collected(start + timedelta(hours=5 * n, seconds=1), 3.0) for n in range(20)]
    shower = [Collected(start + timedelta(days=2, seconds=3 + n), 4.0) for n in range(200)]
    usual = [
        Collected(start + timedelta(minutes=5 * n), round(rng.uniform(0.3, 1), 1))
        for n in range(5 * 288)
    ]
    for frame in sorted(odd + shower + usual):
        kept = worth_keeping(kept | {frame})
        writes += frame in kept
        assert len(kept) <= MOST_NOVEL + MOST_USUAL
    assert set(odd) <= kept
    hours = Tally(frame.time.hour for frame in kept)
    assert min(hours[hour] for hour in range(24)) >= MOST_USUAL // 24
    assert min(Tally(frame.time.day for frame in kept).values()) > 15
    assert writes < 0.7 * len(usual + shower)


def stills(name, frames, seed):
    """An hour apart, from midnight."""
    Path(name).mkdir()
    for hour, (image, _) in enumerate(marked(frames, seed)):
        time = datetime(2027, 1, 4 + seed) + timedelta(hours=hour)
        cv2.imwrite(f"{name}/{time:%Y%m%d_%H%M%S}.png", image)
    return name


def test_it_collects_only_when_asked_and_only_into_its_own_folder():
    stills("day", 6, 1)
    cv2.imwrite("day/20270105_063000.png", np.zeros((480, 640, 3), np.uint8))
    cli(*PEOPLE, "--source", "day")
    assert not list(Path().rglob("*.jpg"))
    assert "new or empty folder" in refused(*PEOPLE, "--source", "day", "--collect", ".")
    cli(*PEOPLE, "--source", "day", "--collect", "kept")
    assert [frame.time.hour for frame in list_collected(Path("kept"))] == list(range(6))


def test_a_refresh_replaces_a_stale_model_and_keeps_a_good_one(monkeypatch, capsys):
    teacher, output = detector_file("marks.onnx"), Path("model.pkl")
    lesson = Lesson(TaughtFolder(Path("model-data"), "crowd"), teacher)
    lesson.add([Source(footage("day", 24))])
    stale = load_model(CROWD_2.with_suffix(".pkl"))
    stale.parts["scale"] *= 1.6
    stale.probe_outputs = {name: 1.6 * value for name, value in stale.probe_outputs.items()}
    lesson.save(stale, output)
    before = Path("model.onnx").read_bytes()

    def refreshed(seed):
        cli(*PEOPLE, "--source", stills(f"later-{seed}", 24, seed), "--collect", "kept")
        teach.command(["kept"], effort=0.02)  # with the teacher that the folder remembers
        return capsys.readouterr().out

    said = refreshed(2)
    assert "By day, 07:00 to 19:00: 12 frames" in said
    assert said.index("At night, 19:00 to 07:00: 12 frames") < said.index("Replaced model.pkl")
    assert Path("model-data/previous/model.onnx").read_bytes() == before
    # From random weights, so few steps would leave it off by two people.
    model = load("model.onnx")
    assert np.mean([abs(model.predict(x).count - len(a)) for x, a in marked(20, 9)]) < 0.9

    good = Path("model.onnx").read_bytes()
    teach.command(["kept"], teacher=teacher)
    assert "stays as it is" in capsys.readouterr().out
    monkeypatch.setattr(Lesson, "train", lambda *_: replace(stale))
    assert "(worse)" in refreshed(3)
    for effort, outcome in ((0.02, "stays as it is"), (0.03, "(worse)")):
        teach.command(["kept"], effort=effort)
        assert outcome in capsys.readouterr().out
    assert Path("model.onnx").read_bytes() == good


def test_a_model_from_labels_is_refreshed_beside_those_labels(monkeypatch, plaza):
    synthetic.write_split(Path("other"), "crowd", 12, seed=3)
    model, given = load_model(CROWD_2.with_suffix(".pkl")), read_folder(plaza)
    model.info.trained_on = [checksum(resize(x, model.info.input_size)) for _, x in given.images()]
    model.info.region = ["1110"]
    save_model(model, Path("model.pkl"))
    cli(*PEOPLE, "--source", stills("later", 24, 2), "--collect", "kept")
    refresh = partial(teach.command, ["kept"], teacher=detector_file("marks.onnx"))
    for labels, message in ((None, "Add --labels"), (Path("other"), "not trained on other")):
        with pytest.raises(InputError, match=message):
            refresh(labels=labels)
    assert not Path("model-data").exists()
    TaughtFolder(Path("model-data"), "crowd").begin("given", "interrupted")
    with pytest.raises(InputError, match="Add --labels"):
        refresh()

    offered = []
    monkeypatch.setattr(Lesson, "train", lambda _, __, data: offered.extend(data.samples) or model)
    refresh(labels=plaza)
    old, new = ([s for s in offered if s.origin == origin] for origin in ("given", "model"))
    assert np.vstack([s.points for s in old]) == pytest.approx(
        np.vstack([s.points for s in given.samples]), abs=0.01
    )
    assert len(new) == 18
    assert 400 < np.vstack([s.points for s in new])[:, 0].max() <= 480

    write_images(Path("road"), frames_of("vehicle", 12))
    cli(*PEOPLE, "--source", "road", "--frame-interval", 600, "--collect", "elsewhere")
    with pytest.raises(InputError, match="another view"):
        teach.command(["elsewhere"])


def test_the_users_own_classes_name_the_teachers_boxes(road):
    """The teacher calls everything a motorcycle, and the user calls a bus a Coach."""
    model, truth = load_model(VEHICLE_2.with_suffix(".pkl")), read_folder(road)
    model.info.classes = ["Coach" if name == "bus" else name for name in model.info.classes]
    frames = sorted(
        write_images(Path("frames"), [x for _, x in truth.images()]).iterdir(), key=natural_key
    )
    folder = TaughtFolder(Path("model-data"), "vehicle")
    folder.work(entry := folder.begin("given", "labels")).mkdir(parents=True)
    finds = [
        replace(s, frame=None, origin="model", object_labels=["motorcycle"] * s.count)
        for s in truth.samples
    ]
    folder.store(entry, list(zip(frames, finds, strict=True)))
    folder.finish(entry, synthetic.SIZE)
    use_given_classes(folder, Model(to_onnx_bytes(model)))
    names = Tally(name for sample in folder.samples() for name in sample.object_labels)
    true = Tally(name for sample in truth.samples for name in sample.object_labels)
    assert names.keys() == {"Coach"}
    assert names["Coach"] == pytest.approx(true["bus"], rel=0.15)
    ignored = sum(len(s.ignored) for s in folder.samples() if s.ignored is not None)
    assert ignored + names.total() == true.total()


def test_a_counter_takes_a_model_of_its_own_kind_and_keeps_its_totals():
    frames, lines = frames_of("crowd", 60), {"a": [320, 480, 320, 0]}
    steady, swapped = Counter(CROWD_2, lines=lines), Counter(CROWD_2, lines=lines)
    for index, frame in enumerate(frames):
        swapped.replace_model(CROWD_2) if index % 10 == 5 else None
        results = [counter.update(frame, index / 10) for counter in (steady, swapped)]
        assert results[0].to_dict() == results[1].to_dict()
    assert any(results[0].lines["a"].totals.values())
    with pytest.raises(InputError, match="has the task vehicle"):
        swapped.replace_model(VEHICLE_2)
    assert swapped.update(frames[-1], 6).status == "ok"


def test_a_running_camera_takes_a_replaced_model_but_not_a_bad_one(stream):
    shutil.copy(CROWD, "model.onnx")  # which, unlike the later one, gives no novelty
    flags = ["camera", "--json", "--source", stream[1], "--line", "a=320,480,320,0"]
    with Running([*COMMAND, *flags]) as camera:

        def latest():
            seen = len(camera.out)
            wait_for(lambda: len(camera.out) > seen)
            return json.loads(camera.out[-1])

        def total(line):
            return line["lines"]["a"] and sum(
                sum(line["lines"]["a"][w].values()) for w in ("in", "out")
            )

        before = wait_for(lambda: total(latest()))
        Path("model.onnx").write_bytes(CROWD_2.read_bytes()[:5000])
        wait_for(lambda: "Keeping the model that was loaded" in "".join(camera.err))
        assert "novelty" not in latest()
        write_atomic(Path("model.onnx"), CROWD_2.read_bytes())
        wait_for(lambda: "novelty" in latest())
        assert wait_for(lambda: total(latest())) >= before
        assert camera.stop() == 0
    totals = [number for line in camera.out if (number := total(json.loads(line))) is not None]
    assert totals == sorted(totals)
