"""`start`, from footage to a report, in a real browser."""

import os
import re
import shutil
import signal
import time
import tomllib
from datetime import datetime
from pathlib import Path

from helpers import COMMAND, PEOPLE, cli, frames_of, json_lines, refused, write_images
from teachers import detector_file, marked

from benchmarks.services import Running, wait_for
from edge_smmr.counting.shapes import Shapes
from edge_smmr.data.folder import read_folder
from edge_smmr.sources.video import Video
from edge_smmr.sources.video_writer import write_video
from edge_smmr.teaching.lesson import Lesson
from edge_smmr.teaching.study_folder import StudyFolder


def test_one_page_leads_from_footage_to_a_report(page):
    with write_video(Path("door.mp4"), (640, 480), 10) as write:
        for index, (image, _) in enumerate(marked(60, every=1)):
            write(image, index / 10)
    flags = ["start", "door.mp4", "--teacher", detector_file("marks.onnx"), "--effort", "0.02"]
    flags += ["--zone", "left=0,0,320,480", "--name", "Side door"]
    flags += ["--ground", "0,0,0,12,640,0,16,12,640,480,16,0,0,480,0,0"]
    command, no_browser = [*COMMAND, *flags, "--task", "crowd"], os.environ | {"BROWSER": "true"}
    labels = page.frame_locator("#label")

    with Running(command, env=no_browser) as first:
        page.goto(wait_for(lambda: re.search(r"http://127.0.0.1:\d+", "".join(first.out)))[0])
        labels.locator("#origin", has_text="The teacher's labels").wait_for()
        assert int(labels.locator("#count").inner_text()) > 0
        checked = labels.locator("#origin").inner_text().partition(":")[0]
        labels.locator("#typed-count").fill("7")
        labels.locator("#typed-count").press("Enter")
        labels.locator("#origin", has_text="Checked by you").wait_for()
        labels.locator("#saved.good").wait_for()
        page.wait_for_selector("[data-step=train][aria-current]")
        assert "Another run" in refused(*flags, "--no-browser")
        assert first.stop(signal.SIGINT) == 130
    page.wait_for_selector("#advice.bad")

    Path("marks.onnx").unlink()  # the labelling is done, so no teacher is needed
    with Running(command, env=no_browser) as second:
        page.wait_for_selector("[data-step=done][aria-current]", timeout=240_000)
        page.click("[data-view=result]")
        report = page.frame_locator("#report").locator("body")
        report.get_by_text("left").first.wait_for()
        wait_for(lambda: page.eval_on_selector("#video", "video => video.duration > 5"))
        assert "Volumes" not in report.inner_text()

        page.click("[data-view=label]")
        labels.locator("[data-tool=lines]").click()
        box = labels.locator("#picture").bounding_box()
        for down in (0.9, 0.1):
            page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] * down)
        wait_for(lambda: "Volumes" in Path("study/report.html").read_text())
        page.click("[data-view=result]")
        report.get_by_text("Volumes").first.wait_for()
        samples = {s.path.name: s for s in read_folder(Path("study/model-data")).samples}
        assert (samples[checked].origin, samples[checked].count) == ("checked", 7)

        first_model = Path("study/model.onnx").read_bytes()
        assert page.is_hidden("#train")
        page.click("[data-view=label]")
        labels.locator("[data-tool=labels]").click()
        labels.locator("#typed-count").fill("9")
        labels.locator("#typed-count").press("Enter")
        page.click("#train")
        page.wait_for_selector("[data-step=train][aria-current]")
        page.wait_for_selector("[data-step=done][aria-current]", timeout=240_000)
        assert Path("study/model.onnx").read_bytes() != first_model
        assert page.is_hidden("#train")
        page.click("[data-view=result]")
        device = page.inner_text("#command").split()
        assert second.stop(signal.SIGINT) == 0

    assert len(samples) == Video(Path("study/annotated.mp4")).count_frames() == 60
    settings = tomllib.loads(Path("study/camera.toml").read_text())
    assert (list(settings["zones"]), len(settings["lines"])) == (["left"], 1)
    assert (settings["name"], settings["ground"][1]) == ("Side door", [640, 0, 16, 12])
    device[device.index("0")] = "../door.mp4"
    assert json_lines(*device[1:], cwd="study")[-1]["lines"].keys() == settings["lines"].keys()

    stamps = {path: path.stat().st_mtime_ns for path in Path("study").glob("[mr]*.*")}
    assert "report.html" in cli(*flags, "--no-browser").stdout
    detector_file("marks.onnx")
    flags[1] = write_images(Path("road"), frames_of("vehicle", 12))
    assert "another view" in refused(*flags, "--no-browser", "--zone", "other=0,0,9,9")
    assert tomllib.loads(Path("study/camera.toml").read_text()) == settings
    assert "times of day are made up" in Path("study/report.html").read_text()
    assert stamps == {path: path.stat().st_mtime_ns for path in stamps}


def test_what_is_due_when_it_is_run_again(clip, monkeypatch):
    """Only the lesson is stood in for."""

    def run(began=None, effort=0.5):
        study = StudyFolder(Path("a"), "crowd", [str(clip)], None, began, (), None, 0, effort)
        with study.opened(Shapes(), None, False):
            return list(study.catch_up())[1:]

    def add(lesson, *_):
        if not lesson.folder.path.exists():
            lesson.folder.begin("key", "clip")
            table.write_text("file,x,y\n")

    def save(lesson, trained, output):
        output.write_text("model")
        shutil.copy(PEOPLE[2], output.with_suffix(".onnx"))

    table = Path("a/model-data/points.csv")
    for name, method in (("add", add), ("train", lambda *_: None), ("save", save)):
        monkeypatch.setattr(Lesson, name, method)
    assert run(datetime(2020, 5, 4, 8)) == ["train", "count"]
    assert run() == run(effort=0.2) == []
    assert "04 May 2020" in Path("a/report.html").read_text()
    assert run(effort=1) == ["train"]
    table.write_text("file,x,y,origin\n")
    assert run() == ["train"]
    table.write_text("file,x,y,origin,doubt\n")  # as a refresh does, which is then undone
    os.utime("a/model.pkl", (time.time() + 1,) * 2)
    assert run() == []


def test_it_replaces_nobodys_work_and_checks_its_input_first(clip):
    Path("mine").mkdir()
    Path("mine/model.onnx").write_text("mine")
    start = ("start", "--no-browser", clip)
    assert "did not make" in refused(*start, "--task", "crowd", "-o", "mine")
    assert "--task" in refused(*start)
    assert "line" in refused(*start, "--task", "crowd", "--line", "a=900,900,999,999").lower()
    assert not Path("study").exists()
