"""`eval --report`, as a newcomer reads it."""

import json
import shutil
from pathlib import Path

import cv2
import pytest
from helpers import CROWD_2, VEHICLE_2, cli, write_images

from edge_smmr.data import synthetic


def read(page, model, folder, *flags):
    scores = json.loads(cli("eval", model, folder, "--json", "--report", "a.html", *flags).stdout)
    page.goto(Path("a.html").absolute().as_uri())
    return scores, page.inner_text("body")


def test_the_verdict_follows_the_labels_and_names_unseen_frames(page):
    images, cast = zip(*list(synthetic.render("crowd", 300, 7))[::15], strict=True)
    folder = write_images(Path("data"), images)
    cv2.imwrite("data/3.png", images[3] * 0)
    for extra, headline in ((0, "Good enough to rely on"), (6, "Not good enough")):
        rows = (f"{n}.png,{len(actors) + extra}\n" for n, actors in enumerate(cast))
        (folder / "counts.csv").write_text("file,count\n" + "".join(rows))
        scores, text = read(page, CROWD_2, folder)
        assert headline in page.inner_text(".verdict")
        assert f"A typical frame has {scores['mean']:.1f} people" in text
    assert "too few" in text
    assert "too_dark: 1" in text
    assert page.locator("figcaption").last.inner_text() == "3.png"
    assert "experts" in page.locator("h2").last.inner_text()


def test_boxes_have_a_count_error_and_captions_with_the_mistakes(road, page):
    folder = shutil.copytree(road, Path("data"))
    with (folder / "boxes.csv").open("a") as table:
        table.writelines(f"7,10,{y},40,40,<b>$x$\n" for y in range(0, 400, 50))
    scores, text = read(page, VEHICLE_2, folder, "--min-size", 12)
    assert scores["bias"] == pytest.approx(-8 / 60, abs=0.12)
    assert page.locator("figcaption").first.inner_text().endswith("8 missed, 0 false")
    assert "under 12 pixels" in text
