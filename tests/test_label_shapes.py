"""Drawing shapes on the label page, into a camera.toml that holds other things too."""

import json
import tomllib
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import PEOPLE, frames_of, json_lines, write_images
from labelling import Canvas, labelling

from benchmarks.services import wait_for
from edge_smmr.errors import InputError
from edge_smmr.web.labelling.shape_file import ShapeFile

TRIANGLE = [(50, 50), (300, 50), (300, 400), (50, 50)]
MINE = """# The lobby
fps = 3  # enough

[zones]
# By the till
queue = [0, 0, 640, 480]  # the left quarter
door = [640, 0, 1280, 480]

[alert]
above = 3
zone = "queue"

[mqtt]
password = "hunter2"
"""


@pytest.fixture(autouse=True)
def data(_away_from_real_files):
    return write_images(Path("data"), frames_of("crowd", 2))


def settings():
    return tomllib.loads(Path("camera.toml").read_text())


def test_new_shapes_run_in_camera(page):
    with labelling("data") as (url, _):
        canvas = Canvas(page, url)
        canvas.draw("z", *TRIANGLE)
        canvas.draw("l", (10, 240), (600, 240))
        canvas.draw("r", (400, 300), (600, 300), (600, 450), (400, 300))  # it would hide both
        page.wait_for_selector("#notice:has-text('outside the region')")
        canvas.draw("r", *TRIANGLE)
        canvas.saved()
    corners = pytest.approx([50, 50, 300, 50, 300, 400], abs=2)
    assert settings()["zones"]["zone1"] == settings()["region"] == corners
    assert settings()["lines"]["line1"] == pytest.approx([10, 240, 600, 240], abs=2)
    assert settings()["frame_size"] == [640, 480]
    assert "zone1" in json_lines(*PEOPLE, "--config", "camera.toml", "--source", "data")[0]["zones"]


def test_renaming_and_removing_keep_the_rest_of_the_file(page):
    write_images(Path("full"), [cv2.resize(frames_of("crowd", 1)[0], (1280, 960))])
    text = f'source = "full"\n{MINE}'
    Path("real.toml").write_text(text)
    Path("real.toml").chmod(0o600)
    Path("camera.toml").symlink_to("real.toml")
    with labelling("data") as (url, _):
        canvas = Canvas(page, url)
        page.locator("#shapes input").first.fill("till 1")
        page.keyboard.press("Tab")
        page.keyboard.type("exit\n", delay=40)
        assert not canvas.saved()
        text = text.replace("queue =", '"till 1" =').replace('"queue"', '"till 1"')
        assert Path("camera.toml").read_text() == text.replace("door =", "exit =")

        Path("real.toml").write_text(
            Path("real.toml").read_text() + "[lines]\nown = [9, 9, 99, 99]\n"
        )
        canvas.draw("l", (10, 240), (600, 240))
        page.locator("#shapes input").nth(1).fill("way out")
        page.locator("#shapes button").nth(1).dblclick()
        page.locator("#shapes button").first.click()
        page.wait_for_selector("#notice:has-text('alert watches')")
        canvas.saved()
    assert (list(settings()["zones"]), settings()["lines"]["own"]) == (["till 1"], [9, 9, 99, 99])
    assert settings()["lines"]["line1"] == pytest.approx([20, 480, 1200, 480], abs=4)
    assert "frame_size" not in settings()
    assert Path("camera.toml").is_symlink()
    assert Path("real.toml").stat().st_mode & 0o777 == 0o600


def test_a_rectangle_on_the_ground_gives_points_and_a_grid(page):
    pink = """c => c.getContext('2d').getImageData(0, 0, c.width, c.height).data
        .filter((v, i, all) => i % 4 == 0 && Math.min(v, all[i + 2]) - all[i + 1] > 50).length"""
    with labelling("data") as (url, _):
        canvas = Canvas(page, url)
        for third, remark in (((560, 400), "one line"), ((400, 200), "")):
            page.keyboard.press("a")
            canvas.draw("g", (100, 400), (500, 400), third, (200, 200))
            for field, metres in zip(
                page.locator("#rectangle input").all(), ("6", "7,5"), strict=True
            ):
                field.fill(metres)
            before = page.eval_on_selector("#picture", pink)
            page.click("#save-ground")
            page.wait_for_selector(f"#notice:has-text('{remark}')")
        wait_for(lambda: page.eval_on_selector("#picture", pink) > before + 3000)
    expected = [100, 400, 0, 0, 500, 400, 6, 0, 400, 200, 6, 7.5, 200, 200, 0, 7.5]
    assert settings()["ground"] == pytest.approx(expected, rel=0.02)
    assert "people" in json_lines(*PEOPLE, "--config", "camera.toml", "--source", "data")[0]


@pytest.mark.parametrize(
    "text",
    [
        "zones.a = [0, 0, 99, 99]\nfps = 2\n",
        "zones = { 'a' = [0, 0, 99, 99] }\n[lines]\na = [0, 0, 9, 9]\n",
        '\ufeff# a = 1\r\n[csv]\r\ninterval = 5\r\n[zones]\r\n"a" = [\r\n0, 0, # corner\r\n99, 99]',
    ],
)
def test_any_spelling_of_the_file_is_edited(text):
    path, size = Path("camera.toml"), (640, 480)
    path.write_bytes(text.encode())
    expected = tomllib.loads(text.lstrip("\ufeff"))
    shapes = ShapeFile(path, size, lambda _: size, np.ones((1, 1), bool))
    old, name = shapes.read()[0][0], json.dumps("b.=é")
    shapes.change(old, old | {"name": name}, size)
    shapes.change(None, old | {"name": "c"}, size)
    shapes.change(None, old | {"kind": "region", "name": "region"}, size)
    zones = dict.fromkeys((name, "c"), old["points"])
    assert settings() == expected | {"zones": zones, "region": old["points"]}
    with pytest.raises(InputError, match="no area"):
        shapes.change(None, old | {"name": "d", "points": [0, 0, 5, 5, 9, 9]}, size)
