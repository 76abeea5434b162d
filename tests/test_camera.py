"""`camera` on recordings: its flags, settings and file outputs."""

import os
import pty
import shutil
import signal
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import COMMAND, CROWD, ROOT, VEHICLE, cli, frames_of, json_lines, refused, write_images

from edge_smmr.camera.settings import read_settings
from edge_smmr.data.folder import read_folder
from edge_smmr.errors import InputError
from edge_smmr.sources.video import Video

PEOPLE = ("camera", "--task", "crowd", "--model", CROWD, "--source")


def test_zones_split_the_count(plaza):
    zones = ("--zone", "left=0,0,320,0,320,480,0,480", "--zone", "right=320,0,640,480")
    lines = json_lines(*PEOPLE, plaza / "video.mp4", *zones)
    truth = [(sample.points[:, 0] < 320).sum() for sample in read_folder(plaza).samples]
    assert [line["frame"] for line in lines] == list(range(60))
    assert np.abs([line["zones"]["left"] for line in lines] - np.array(truth)).mean() < 0.5
    assert all(
        sum(line["zones"].values()) == pytest.approx(line["count"], abs=0.01) for line in lines
    )


def test_vehicles_keep_their_tracks(road):
    arguments = ("--model", VEHICLE, "--source", road / "video.mp4", "--zone", "down=0,0,320,480")
    lines = json_lines(
        "camera", "--task", "vehicle", *arguments, "--save-video", "out.mp4", "--fps", 5
    )
    assert [line["frame"] for line in lines] == list(range(0, 60, 2))
    lanes = {}
    for line in lines:
        assert line["zones"]["down"] == sum(vehicle["box"][0] < 300 for vehicle in line["vehicles"])
        for vehicle in line["vehicles"]:
            lanes.setdefault(vehicle["track"], []).append(vehicle["box"][0] + vehicle["box"][2] / 2)
    assert max(map(len, lanes.values())) > 15
    assert max(np.ptp(xs) for xs in lanes.values()) < 30
    assert Video(Path("out.mp4")).count_frames() == 30


def test_counts_are_null_while_it_cannot_see_and_then_recover():
    frames = frames_of("crowd", 12)
    write_images(Path("frames"), [*frames[:2], *[frames[0] * 0] * 8, *frames[10:]])
    shapes = ("--zone", "a=0,0,99,99", "--line", "b=0,200,640,200")
    lines = json_lines(*PEOPLE, "frames", *shapes)
    assert [line["file"] for line in lines] == [f"frames/{n}.png" for n in range(12)]
    assert [line["status"] for line in lines] == ["ok"] * 2 + ["too_dark"] * 8 + ["ok"] * 2
    assert (lines[5]["count"], lines[5]["zones"], lines[5]["lines"]) == (
        None,
        {"a": None},
        {"b": None},
    )
    done = cli(*PEOPLE, "frames")
    assert done.stderr.count("edge-smmr teach --task crowd --source frames") == 1
    assert "count unknown (too_dark)" in done.stdout


def test_settings_scale_their_shapes_and_flags_override_them():
    write_images(Path("site/frames"), [cv2.resize(frames_of("crowd", 1)[0], (1280, 960))])
    shutil.copy(CROWD, "site/model.onnx")
    example = (ROOT / "camera/camera.toml").read_text().replace('source = "0"', 'source = "frames"')
    Path("site/camera.toml").write_text(
        example.replace("[zones]", "[zones]\na = [0, 0, 320, 480]\nb = [0, 0, 9, 9]")
    )
    (line,) = json_lines("camera", "--config", "site/camera.toml", "--zone", "b=0,0,640,960")
    assert line["zones"]["a"] == line["zones"]["b"] > 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('sorce = "0"', "no setting 'sorce'. Did you mean 'source'"),
        ("[mqtt]\nintervall = 1", r"'intervall' in \[mqtt\]"),
        ("[zones]\na = [1, 2, 3, 4]\n[csv]\nfps = 2", "Move it above"),
        ('fps = "fast"', "fps should be a number"),
        ("fps = ", "not valid TOML"),
        ('csv = "counts.csv"', r"a \[csv\] section"),
    ],
)
def test_bad_settings_are_named(text, message):
    Path("camera.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_settings(Path("camera.toml"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--zone", "door"], "NAME=x,y"),
        (["--zone", "a=900,900,999,999"], "not on the 640x480 frame"),
        (["--zone", "a=640,0,900,480"], "not on the 640x480 frame"),
        (["--zone", "a=600,900,900,900,900,400"], "not on the 640x480 frame"),
        (["--zone", "a=630,470,1900,1000"], "not on the 640x480 frame"),
        (["--line", "a=600,900,900,400"], "not on the 640x480 frame"),
        (["--fps", 1, "--fps=2"], "--fps is given twice"),
        (["--line", "a=1,2,1,2"], "two different ends"),
        (["--fps", 0], "above 0"),
        (["--classifier", VEHICLE], "is a vehicle model"),
        (["--preview", "--host", "0.0.0.0"], "set a token"),
    ],
)
def test_bad_flags_are_named(plaza, flags, message):
    assert message in refused(*PEOPLE, plaza / "video.mp4", *flags)


def test_the_source_is_never_overwritten(plaza):
    assert "overwrite" in refused(*PEOPLE, plaza / "video.mp4", "--save-video", plaza / "video.mp4")


def test_finding_the_model(plaza):
    message = refused("camera", "--task", "crowd", "--source", "rtsp://me:hunter2@127.0.0.1:9/a")
    assert (
        "edge-smmr teach --task crowd --source 'rtsp://me:${CAMERA_PASSWORD}@127.0.0.1:9/a'"
        in message
    )
    assert "edge-smmr start --task crowd 'rtsp://me:${CAMERA_PASSWORD}@" in message
    arguments = ("camera", "--task", "crowd", "--source", plaza / "video.mp4")
    Path("study").mkdir()
    shutil.copy(CROWD, "study")
    assert cli(*arguments).stdout
    Path("data-home/edge-smmr").mkdir(parents=True)
    shutil.copy(CROWD, "data-home/edge-smmr")
    shutil.copy(VEHICLE, "model.onnx")
    assert len(json_lines(*arguments)) == 60
    assert "vehicles" in json_lines("camera", *arguments[3:])[0]  # the model here says the task
    for name in ("a.onnx", "b.onnx"):
        shutil.copy(CROWD, name)
    assert "--model a.onnx\n  --model b.onnx" in refused(*arguments)


@pytest.mark.parametrize("ending", ["closed pipe", "Ctrl-C"])
def test_it_ends_cleanly(plaza, ending):
    zones = [
        part for n in range(90) for part in ("--zone", f"{'z' * 60}{n}=0,0,99,99")
    ]  # fills the pipe
    command = [
        *COMMAND,
        *map(str, PEOPLE),
        plaza / "video.mp4",
        "--json",
        "--save-video",
        "out.mp4",
        *zones,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        if ending == "Ctrl-C":
            process.send_signal(signal.SIGINT)
            process.stdout.read()
        process.stdout.close()
        said = process.stderr.read()
        assert (said[:10], said.count(b"\n"), process.wait()) == (b"Stopped at", 1, 0)
    assert 0 < Video(Path("out.mp4")).count_frames() < 60


def test_a_terminal_gets_one_line_that_is_rewritten(plaza):
    ours, theirs = pty.openpty()
    subprocess.run([*COMMAND, *PEOPLE, plaza / "video.mp4"], stdout=theirs, check=True)
    shown = os.read(ours, 2**16).decode()
    assert "5.9 s" in shown
    assert shown.count("\n") == 1 < shown.count(" people")
