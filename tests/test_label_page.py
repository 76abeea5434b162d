"""Labelling frames in a real browser."""

import json
import shutil
import signal
import time
from pathlib import Path

import pytest
from helpers import fetch, frames_of, refused, write_images
from labelling import Canvas, labelling

TAUGHT = (
    "file,x,y,origin,doubt\n0.png,100,200,model,0.1\n1.png,100,200,model,2\n1.png,300,300,model,2\n"
)
UNTOUCHED = {"0.png": ("model", 1), "1.png": ("model", 2)}


@pytest.fixture
def taught():
    folder = write_images(Path("data"), frames_of("crowd", 3))
    (folder / "points.csv").write_text(TAUGHT)
    return folder


def offered(page):
    return page.locator("#frames button span:first-child").all_inner_texts()


def test_correcting_the_teacher(taught, page):
    with labelling(taught) as (url, _):
        canvas = Canvas(page, url)
        assert offered(page) == ["1.png", "0.png", "2.png"]  # the most doubtful first
        canvas.click(500, 400)
        canvas.click(100, 200, button="right")
        canvas.drag((300, 300), (350, 250))
        untouched, corrected = canvas.saved()
        assert (untouched.origin, corrected.origin) == ("model", "checked")
        assert corrected.points.ravel() == pytest.approx([350, 250, 500, 400], abs=2)

        canvas.press("Control+z", "u", "u")
        assert canvas.counts() == UNTOUCHED
        canvas.press("Enter", "e", "ArrowRight", "Enter")  # an unlabelled frame is not empty
        assert canvas.counts() == {"0.png": ("checked", 0), "1.png": ("checked", 2)}
        canvas.press("c", "1", "2", "Enter")
        assert (canvas.saved()[2].count, canvas.saved()[2].points) == (12, None)
    assert (taught / "points.csv.bak").read_text() == TAUGHT


def test_an_edit_made_while_it_is_stopped_lands_on_its_own_frame(taught, page):
    with labelling(taught) as (url, _):
        canvas = Canvas(page, url)
        canvas.press("Enter")
        canvas.saved()
    canvas.click(500, 400)
    page.wait_for_selector("#saved:text('Not saved')")
    other = shutil.copytree(taught, "other")
    with labelling(other, "--port", url.rpartition(":")[2]):
        page.wait_for_selector("#notice:has-text('other footage')")
    assert Path("other/points.csv").read_text() == (taught / "points.csv").read_text()
    with labelling(taught) as (again, _):
        assert again == url
        assert canvas.counts() == {"0.png": ("checked", 2), "1.png": ("checked", 2)}
        Canvas(page, url)
        assert offered(page) == ["1.png", "0.png", "2.png"]
        assert page.inner_text("#progress").lower() == "2 of 3 checked"


def test_a_hung_save_is_shown_and_not_lost(taught, page):
    with labelling(taught) as (url, server):
        canvas = Canvas(page, url)
        server.process.send_signal(signal.SIGSTOP)
        canvas.click(500, 400)
        page.wait_for_selector("#notice:has-text('does not answer')")
        server.process.send_signal(signal.SIGCONT)
        assert canvas.counts()["1.png"] == ("checked", 3)


@pytest.mark.parametrize(("choice", "count"), [("theirs", 3), ("mine", 2)])
def test_two_tabs_on_one_frame_are_a_conflict(taught, page, browser, choice, count):
    with labelling(taught) as (url, _), browser.new_context() as elsewhere:
        first, second = Canvas(elsewhere.new_page(), url), Canvas(page, url)
        page.route("**/session*", lambda route: route.fulfill(body="null"))  # it is not told
        first.click(500, 400)
        first.saved()
        second.press("Enter")
        page.wait_for_selector("#conflict[open]")
        assert first.counts()["1.png"] == ("checked", 3)
        page.click(f"#conflict [value={choice}]")
        assert second.counts() == UNTOUCHED | {"1.png": ("checked", count)}
        first.page.wait_for_selector(f"#count:text('{count}')")


def test_rows_that_an_editor_adds_meanwhile_stay(taught, page):
    with labelling(taught) as (url, _):
        canvas = Canvas(page, url)
        (taught / "points.csv").write_text(f"{TAUGHT}2.png,5,5,,\n")
        canvas.press("Enter")
        assert canvas.counts() == UNTOUCHED | {"1.png": ("checked", 2), "2.png": ("given", 1)}
        noted = (taught / "points.csv").read_text().replace(
            "doubt", "doubt,note"
        ) + "2.png,6,6,,,tall\n"
        (taught / "points.csv").write_text(noted)
        canvas.press("Enter")
        page.wait_for_selector("#notice:has-text('points.csv.bak2')")
    assert (taught / "points.csv.bak2").read_text() == noted


def test_nothing_is_checked_by_accident(taught, page):
    with labelling(taught) as (url, _):
        canvas = Canvas(page, url)
        canvas.draw("l", (10, 240), (600, 240))
        canvas.press("Enter", "a", "c", "7", "Escape")
        page.click("#undo")
        canvas.press("Enter")
        assert page.is_enabled("#redo")
        page.focus("#zoom-out")
        canvas.press("Enter")
        assert canvas.counts() == UNTOUCHED
        page.dblclick("#confirm", delay=150)
        canvas.ready()
        assert canvas.counts() == UNTOUCHED | {"1.png": ("checked", 2)}
        canvas.press("c", "1", "2")
        canvas.click(500, 400)
        assert canvas.counts()["0.png"] == ("checked", 12)


def test_boxes_and_classes_on_a_new_video(road, page):
    Path("data").mkdir()
    shutil.copy(road / "video.mp4", "data")
    with labelling("data", "--task", "vehicle", "--frames", 10) as (url, _):
        canvas = Canvas(page, url)
        canvas.press("ArrowRight", "2")
        canvas.drag((100, 100), (200, 180))
        page.fill("#new-class", "=<i>van")  # the next box's, and not the last one's
        canvas.press("Enter")
        canvas.drag((400, 300), (300, 250))
        canvas.click(150, 150)
        canvas.drag((200, 180), (220, 200))
        (sample,) = canvas.saved()
        assert (sample.frame, sample.object_labels) == (6, ["truck", "=<i>van"])
        assert sample.boxes.ravel() == pytest.approx([100, 100, 120, 100, 300, 250, 100, 50], abs=2)
        assert "'=<i>van" in Path("data/boxes.csv").read_text()
        canvas.press("3")
        assert canvas.saved()[0].object_labels[0] == "bus"
        before = page.inner_text("#classes"), offered(page)
    with labelling("data", "--frames", 10) as (url, _):
        Canvas(page, url)
        assert (page.inner_text("#classes"), offered(page)) == before


def test_subfolders_odd_names_and_another_task(page):
    write_images(Path("data/monday"), frames_of("crowd", 1))
    shutil.copy("data/monday/0.png", "data/# 1.png")
    with labelling("data") as (url, _):
        canvas = Canvas(page, url)
        canvas.click(100, 100)
        canvas.press("ArrowRight", "e")
        assert canvas.counts() == {"# 1.png": ("checked", 1), "0.png": ("checked", 0)}
    assert "move it away" in refused("label", "data", "--task", "vehicle", "--no-browser")


@pytest.mark.parametrize("size", [(820, 1180), (1180, 820)])
def test_on_a_tablet(taught, browser, size):
    viewport = dict(zip(("width", "height"), size, strict=True))
    with (
        labelling(taught) as (url, _),
        browser.new_context(viewport=viewport, has_touch=True, is_mobile=True) as tablet,
    ):
        page = tablet.new_page()
        canvas, fingers = Canvas(page, url), tablet.new_cdp_session(page)
        (left, _), (right, bottom) = canvas.place(0, 0), canvas.place(640, 480)
        assert right - left > (0.98 if size[0] < size[1] else 0.75) * size[0]
        assert bottom <= size[1] + 1
        page.touchscreen.tap(*canvas.place(100, 200))
        page.tap("#remove")
        assert canvas.counts()["1.png"] == ("checked", 1)
        page.tap("#undo")
        assert canvas.counts() == UNTOUCHED

        x, y = canvas.place(320, 240)
        # Quick enough to pass for a fling, which would swallow the next tap.
        began, steps = time.time(), [("Start", 50), ("Move", 75), ("Move", 100), ("End", 0)]
        for step, (kind, reach) in enumerate(steps):
            points = [{"x": x + way * reach, "y": y, "id": way + 1} for way in (-1, 1) if reach]
            event = {"type": f"touch{kind}", "touchPoints": points, "timestamp": began + step / 100}
            fingers.send("Input.dispatchTouchEvent", event)
        assert canvas.counts() == UNTOUCHED
        page.tap("#redo")
        page.wait_for_selector("#redo:disabled")
        page.touchscreen.tap(*canvas.place(520, 240))  # at twice the size, that is 420
        assert canvas.saved()[1].points.ravel() == pytest.approx([300, 300, 420, 240], abs=3)


def test_other_sites_and_bad_requests_change_nothing(taught):
    ours = {"Content_Type": "application/json"}
    with labelling(taught) as (url, _):
        session = json.loads(fetch(f"{url}/session")[1])
        (name, before), after = (
            session["frames"][0],
            {"origin": "checked", "marks": [], "count": None},
        )
        change = json.dumps(
            {"what": "frame", "name": name, "before": before, "after": after}
        ).encode()
        post = f"{url}/change?folder={session['folder']}"
        assert fetch(post, change, **ours, Origin="http://other.example")[0] == 403
        assert fetch(post, change, Content_Type="text/plain")[0] == 403
        assert fetch(f"{url}/session", Host="other.example")[0] == 403
        assert fetch(f"{url}/picture?name=0.png", Sec_Fetch_Site="cross-site")[0] == 403
        assert fetch(f"{url}/../points.csv")[0] == fetch(f"{url}/picture?name=points.csv")[0] == 404
        assert fetch(post, b'{"what": 0}', **ours)[0] == fetch(post, b"{", **ours)[0] == 400
        assert (taught / "points.csv").read_text() == TAUGHT
        assert [fetch(post, change, **ours)[0] for _ in range(2)] == [200, 200]
        assert (taught / "points.csv").read_text() != TAUGHT
