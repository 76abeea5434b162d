import json
import re
import shutil
import signal
import tomllib
from contextlib import contextmanager
from pathlib import Path

import pytest
from helpers import COMMAND, fetch, frames_of, write_images

from benchmarks.services import Running, wait_for
from edge_smmr.data.folder import read_folder

TAUGHT = (
    "file,x,y,origin,doubt\n0.png,100,200,model,0.1\n1.png,100,200,model,2\n1.png,300,300,model,2\n"
)


@contextmanager
def labelling(folder, *flags):
    with Running([*COMMAND, "label", folder, "--no-browser", *flags]) as server:
        yield wait_for(lambda: re.search(r"http://127.0.0.1:\d+", "".join(server.out)))[0]
        assert server.stop(signal.SIGINT) == 0


@pytest.fixture
def taught():
    folder = write_images(Path("data"), frames_of("crowd", 3))
    (folder / "points.csv").write_text(TAUGHT)
    return folder


class Canvas:
    """Acts on the page in the frame's own pixels."""

    def __init__(self, page, url):
        self.page = page
        page.goto(url)
        self.ready()

    def ready(self):
        middle = "c => c.getContext('2d').getImageData(c.width / 2, c.height / 2, 1, 1).data[3]"
        wait_for(lambda: self.page.eval_on_selector("#picture", middle))

    def place(self, x, y):
        box = self.page.locator("#picture").bounding_box()
        scale = min(box["width"] / 640, box["height"] / 480)
        return box["x"] + box["width"] / 2 + (x - 320) * scale, box["y"] + box["height"] / 2 + (
            y - 240
        ) * scale

    def click(self, x, y, **options):
        self.page.mouse.click(*self.place(x, y), **options)

    def drag(self, start, end):
        self.page.mouse.move(*self.place(*start))
        self.page.mouse.down()
        self.page.mouse.move(*self.place(*end), steps=3)
        self.page.mouse.up()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.ready()

    def saved(self, folder):
        self.page.wait_for_selector("#saved.good")
        return read_folder(folder).samples


def test_correcting_the_teacher(taught, page):
    with labelling(taught) as url:
        canvas = Canvas(page, url)
        assert page.inner_text("#frames [aria-pressed=true]").startswith(
            "1.png"
        )  # the most doubtful
        canvas.click(500, 400)
        canvas.click(100, 200, button="right")
        canvas.drag((300, 300), (350, 250))
        untouched, corrected = canvas.saved(taught)
        assert (untouched.origin, corrected.origin) == ("model", "checked")
        assert corrected.points.ravel() == pytest.approx([350, 250, 500, 400], abs=2)

        canvas.press("Control+z", "u", "u")
        assert [(s.origin, s.count) for s in canvas.saved(taught)] == [("model", 1), ("model", 2)]
        canvas.press(
            "Enter", "e", "ArrowRight", "Enter"
        )  # Enter must not call an unlabelled frame empty
        assert [(s.origin, s.count) for s in canvas.saved(taught)] == [
            ("checked", 0),
            ("checked", 2),
        ]
        canvas.press("c", "1", "2", "Enter")
        assert (canvas.saved(taught)[2].count, canvas.saved(taught)[2].points) == (12, None)
    assert (taught / "points.csv.bak").read_text() == TAUGHT


def test_boxes_and_shapes_on_a_new_video(road, page):
    folder = Path("data")
    folder.mkdir()
    shutil.copy(road / "video.mp4", folder)
    Path("camera.toml").write_text("fps = 3  # mine\n\n[csv]\ninterval = 5\n")
    with labelling(folder, "--task", "vehicle") as url:
        canvas = Canvas(page, url)
        canvas.press("ArrowRight")
        canvas.drag((100, 100), (200, 180))
        canvas.press("2")
        canvas.drag((200, 180), (220, 200))
        canvas.drag((400, 300), (300, 250))
        page.fill("#new-class", "=<i>van")
        canvas.press("Enter")
        (sample,) = canvas.saved(folder)
        assert (sample.frame, sample.box_labels) == (1, ["truck", "=<i>van"])
        assert sample.boxes.ravel() == pytest.approx([100, 100, 120, 100, 300, 250, 100, 50], abs=2)
        assert "'=<i>van" in (folder / "boxes.csv").read_text()

        triangle = [(50, 50), (300, 50), (300, 400), (50, 50)]
        for key, corners in (("z", triangle), ("r", triangle), ("l", [(10, 240), (600, 240)])):
            canvas.press(key)
            for corner in corners:
                canvas.click(*corner)
        page.locator("#shapes input:enabled").first.fill("front door")
        canvas.press("Enter")
        canvas.saved(folder)
    settings = tomllib.loads(Path("camera.toml").read_text())
    assert (
        settings["zones"]["front door"]
        == settings["region"]
        == pytest.approx([50, 50, 300, 50, 300, 400], abs=2)
    )
    assert settings["lines"]["line1"] == pytest.approx([10, 240, 600, 240], abs=2)
    assert (settings["frame_size"], settings["csv"]) == ([640, 480], {"interval": 5})
    assert "# mine" in Path("camera.toml").read_text()


def test_other_sites_and_bad_requests_change_nothing(taught):
    change = json.dumps({"id": 0, "origin": "checked", "marks": [], "count": None}).encode()
    ours = {"Content_Type": "application/json"}
    with labelling(taught) as url:
        assert fetch(f"{url}/frame", change, **ours, Origin="http://other.example")[0] == 403
        assert fetch(f"{url}/frame", change, Content_Type="text/plain")[0] == 403
        assert fetch(f"{url}/session", Host="other.example")[0] == 403
        assert fetch(f"{url}/picture?id=0", Sec_Fetch_Site="cross-site")[0] == 403
        assert fetch(f"{url}/../points.csv")[0] == fetch(f"{url}/picture?id=99")[0] == 404
        assert (
            fetch(f"{url}/frame", b'{"id": 0}', **ours)[0]
            == fetch(f"{url}/frame", b"{", **ours)[0]
            == 400
        )
        assert (taught / "points.csv").read_text() == TAUGHT
        assert fetch(f"{url}/frame", change, **ours)[0] == 200
        (taught / "points.csv").write_text(TAUGHT)
        assert b"another program" in fetch(f"{url}/frame", change, **ours)[1]
