"""Driving the label page as a person does."""

import re
import signal
from contextlib import contextmanager
from pathlib import Path

from helpers import COMMAND

from benchmarks.services import Running, wait_for
from edge_smmr.data.folder import read_folder


@contextmanager
def labelling(folder, *flags):
    """The page's address, and the program that serves it."""
    with Running([*COMMAND, "label", folder, "--no-browser", *flags]) as server:
        yield wait_for(lambda: re.search(r"http://127.0.0.1:\d+", "".join(server.out)))[0], server
        assert server.stop(signal.SIGINT) == 0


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
        middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        return middle[0] + (x - 320) * scale, middle[1] + (y - 240) * scale

    def click(self, x, y, **options):
        self.page.mouse.click(*self.place(x, y), **options)

    def drag(self, start, end):
        self.page.mouse.move(*self.place(*start))
        self.page.mouse.down()
        self.page.mouse.move(*self.place(*end), steps=3)
        self.page.mouse.up()

    def draw(self, key, *corners):
        self.press(key)
        for corner in corners:
            self.click(*corner)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.ready()

    def saved(self, folder="data"):
        """The frames in the table, once the page says that all is saved."""
        self.page.wait_for_selector("#saved.good")
        dataset = read_folder(Path(folder))
        return dataset.samples if dataset else []

    def counts(self):
        return {sample.path.name: (sample.origin, sample.count) for sample in self.saved()}
