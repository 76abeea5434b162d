"""The live page, in a real browser."""

import os
import socket
from contextlib import ExitStack
from pathlib import Path

import pytest
from helpers import (
    COMMAND,
    ODD_NAME,
    VEHICLE_2,
    counting,
    fetch,
    frames_of,
    served_at,
    write_images,
)

from benchmarks.services import Running, wait_for

TOKEN = "a+long/enough=token"
HIDE = """hidden => {
  Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
  return document.getElementById("count").textContent;
}"""


def previewing(url, port=0, token=TOKEN):
    flags = ["--preview", "--metrics", "--port", port, "--zone", f"{ODD_NAME}=0,0,640,480"]
    return Running(counting(url, *flags), env=os.environ | {"EDGE_SMMR_TOKEN": token})


def test_a_live_camera_behind_a_token(stream, page):
    with previewing(stream[1]) as camera, ExitStack() as idlers:
        url = served_at(camera)
        port = int(url.rpartition(":")[2])
        camera.next_result("ok")
        for _ in range(50):
            idlers.enter_context(socket.create_connection(("127.0.0.1", port)))
        assert fetch(f"{url}/health", Authorization=f"Bearer {TOKEN}")[0] == 200
        assert [fetch(url + path)[0] for path in ("/", "/state", "/state?token=wrong")] == [401] * 3
        page.goto(f"{url}/?token=wrong")
        page.fill("[name=token]", TOKEN)
        page.keyboard.press("Enter")
        page.wait_for_selector("#status.good")
        page.goto(f"{url}/?token={TOKEN}")
        page.wait_for_selector("#status.good")
        assert float(page.inner_text("#count")) > 0
        assert ODD_NAME in page.inner_text("#details")
        middle = "c => c.getContext('2d').getImageData(c.width / 2, c.height / 2, 1, 1).data[3]"
        assert page.eval_on_selector("#picture", middle) == 255

        assert [page.evaluate(HIDE, hidden) for hidden in (True, False)] == ["unknown"] * 2
        page.wait_for_selector("#status.good")
        camera.stop()
        page.wait_for_selector("#why:has-text('Check that it is running')")
        assert page.inner_text("#count") == "unknown"
    with previewing(stream[1], port, "quite-another-token"):
        page.wait_for_selector("#why:has-text('another token')")


@pytest.mark.parametrize("size", [(667, 320), (320, 600)])
def test_the_total_is_the_zones_and_a_cause_stands_in_the_picture(page, size):
    frames = frames_of("vehicle", 200)[::10]
    write_images(Path("frames"), [*frames, *[frames[0] * 0] * 200])
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    flags = ["--source", "frames", "--fps", 3, "--zone", "all=0,0,640,480", "--port", 0]
    with Running([*COMMAND, "camera", "--model", VEHICLE_2, "--preview", *flags]) as camera:
        page.goto(served_at(camera))
        seen = set()

        def is_dark():
            texts = "[...document.querySelectorAll('#count, #details b')].map(e => e.textContent)"
            seen.add(tuple(page.evaluate(texts)))
            return "Add light" in page.inner_text("#why")

        wait_for(is_dark)
        box = page.locator("#count").bounding_box()
    assert len(seen) > 2
    assert not [texts for texts in seen if len(set(texts)) > 1]
    assert box["x"] < size[0] - 100 and box["y"] + box["height"] < size[1]
