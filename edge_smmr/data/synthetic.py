"""Drawn scenes with exact labels, for the demo and the tests: a plaza and a road."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from edge_smmr.arrays import Array, Image
from edge_smmr.data.csv_writer import write_labels
from edge_smmr.data.dataset import Sample
from edge_smmr.data.pictures import place_shapes
from edge_smmr.sources.video_writer import write_video

SIZE = WIDTH, HEIGHT = 640, 480
FPS = 10
Colour = tuple[int, ...]
Marked = tuple[list[float], str]  # a box, and its class


@dataclass
class Actor:
    """A person or a vehicle. (x, y) is its centre."""

    track: int
    label: str
    x: float
    y: float
    dx: float
    dy: float
    colours: list[Colour]

    @property
    def box(self) -> list[float]:
        width, height = _SHAPES[self.label]
        scale = 0.55 + 0.75 * self.y / HEIGHT  # perspective
        return [
            self.x - width * scale / 2,
            self.y - height * scale / 2,
            width * scale,
            height * scale,
        ]


@dataclass(frozen=True)
class Scene:
    paint: Callable[[Image, np.random.Generator], None]
    arrive: Callable[[int, list[Actor], np.random.Generator], Actor | None]


_SHAPES = {"person": (24, 64), "car": (44, 56), "truck": (54, 92), "bus": (54, 118)}
_LANES = {170: 9.0, 265: 13.0, 375: -13.0, 470: -9.0}  # x: speed down the picture


def _colour(rng: np.random.Generator, low: int = 20, high: int = 235) -> Colour:
    return tuple(rng.integers(low, high, 3).tolist())


def _paint_plaza(image: Image, rng: np.random.Generator) -> None:
    image[:] = (168, 180, 190)
    for x in range(-900, 1600, 70):
        cv2.line(image, (320 + (x - 320) // 2, 100), (x, HEIGHT), (140, 152, 162), 1, cv2.LINE_AA)
    for y in np.geomspace(100, HEIGHT, 12).astype(int).tolist():
        cv2.line(image, (0, y), (WIDTH, y), (140, 152, 162), 1)
    cv2.ellipse(image, (330, 310), (120, 48), 0, 0, 360, (135, 155, 182), -1, cv2.LINE_AA)
    for left in range(0, WIDTH, 107):
        cv2.rectangle(image, (left, 0), (left + 107, 100), _colour(rng, 90, 190), -1)
        cv2.rectangle(image, (left + 10, 14), (left + 96, 30), _colour(rng), -1)
        cv2.rectangle(image, (left + 10, 42), (left + 58, 86), (95, 70, 50), -1)
        cv2.rectangle(image, (left + 68, 42), (left + 96, 100), (45, 55, 75), -1)
    for x, y in ((60, 440), (580, 445)):
        cv2.rectangle(image, (x - 34, y), (x + 34, y + 28), (70, 85, 125), -1)
        cv2.ellipse(image, (x, y - 4), (40, 22), 0, 0, 360, (60, 125, 65), -1, cv2.LINE_AA)


def _paint_road(image: Image, rng: np.random.Generator) -> None:
    image[:] = (70, 125, 85)
    for x, y in rng.integers(0, SIZE, (90, 2)).tolist():
        green = (45, int(rng.integers(70, 165)), 50)
        cv2.circle(image, (x, y), int(rng.integers(10, 28)), green, -1, cv2.LINE_AA)
    cv2.rectangle(image, (112, 0), (528, HEIGHT), (98, 96, 96), -1)
    for x in (118, 316, 324, 522):
        cv2.line(image, (x, 0), (x, HEIGHT), (215, 225, 225), 3)
    for y in range(0, HEIGHT, 60):
        for x in (218, 422):
            cv2.line(image, (x, y), (x, y + 28), (220, 220, 220), 3)


def _person_arrives(frame: int, present: list[Actor], rng: np.random.Generator) -> Actor | None:
    if rng.random() > 0.075 * (1 + 0.9 * np.sin(frame / 55)):  # the plaza fills and empties
        return None
    side = rng.choice([-1, 1])
    speed, drift = side * rng.uniform(4, 8), rng.uniform(-0.4, 0.4)
    colours = [_colour(rng), _colour(rng, 15, 110), (int(rng.integers(60, 170)), 140, 190)]
    return Actor(frame, "person", 320 - side * 335, rng.uniform(140, 400), speed, drift, colours)


def _vehicle_arrives(frame: int, present: list[Actor], rng: np.random.Generator) -> Actor | None:
    x = int(rng.choice(list(_LANES)))
    y = -45 if _LANES[x] > 0 else HEIGHT + 90
    if rng.random() > 0.2 or any(other.x == x and abs(other.y - y) < 175 for other in present):
        return None
    label = str(rng.choice(["car", "truck", "bus"], p=[0.6, 0.25, 0.15]))
    return Actor(frame, label, x, y, 0, _LANES[x], [_colour(rng), _colour(rng, 170, 245)])


SCENES = {
    "crowd": Scene(_paint_plaza, _person_arrives),
    "vehicle": Scene(_paint_road, _vehicle_arrives),
}


def draw_actor(image: Image, actor: Actor) -> None:
    x, y, width, height = actor.box

    def block(left: float, top: float, right: float, bottom: float, colour: Colour) -> None:
        corner = (round(x + left * width), round(y + top * height))
        cv2.rectangle(
            image, corner, (round(x + right * width), round(y + bottom * height)), colour, -1
        )

    main, second, glass = *actor.colours[:2], (50, 38, 30)
    if actor.label == "person":
        stride = 0.13 * np.sin(actor.x / 9)
        block(0.2 + stride, 0.55, 0.45 + stride, 1, second)
        block(0.55 - stride, 0.55, 0.8 - stride, 1, second)
        block(0.08, 0.22, 0.92, 0.58, main)
        head = (round(actor.x), round(y + 0.11 * height))
        cv2.circle(image, head, round(0.11 * height), (30, 35, 45), -1, cv2.LINE_AA)
        cv2.circle(image, (head[0], head[1] + 2), round(0.08 * height), actor.colours[2], -1)
        return
    block(0, 0, 1, 1, (25, 25, 25))
    block(0.05, 0.03, 0.95, 0.97, main)
    if actor.label == "car":
        block(0.15, 0.18, 0.85, 0.32, glass)
        block(0.12, 0.6, 0.88, 0.8, glass)
    elif actor.label == "truck":
        block(0.02, 0.02, 0.98, 0.68, second)
        block(0.12, 0.8, 0.88, 0.9, glass)
    else:
        for top in (0.1, 0.3, 0.5, 0.7):
            block(0.3, top, 0.7, top + 0.1, second)
        block(0.08, 0.88, 0.92, 0.96, glass)


def background(task: str) -> Image:
    """The empty scene."""
    rng = np.random.default_rng(0)
    image = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    SCENES[task].paint(image, rng)
    return with_grain(image, rng)


def with_grain(image: Image, rng: np.random.Generator) -> Image:
    grain = cv2.resize(rng.normal(0, 5, (120, 160)), SIZE)[..., None]
    return np.clip(image + grain, 0, 255).astype(np.uint8)


def render(task: str, frames: int, seed: int) -> Iterator[tuple[Image, list[Actor]]]:
    """Each frame, with the actors whose centre is in view."""
    rng = np.random.default_rng(seed)
    empty = background(task)
    noise: Array = rng.integers(0, 6, (HEIGHT + 32, WIDTH, 3), np.uint8)
    actors: list[Actor] = []
    for frame in range(-100, frames):  # start with the scene already in use
        if newcomer := SCENES[task].arrive(frame, actors, rng):
            actors.append(newcomer)
        actors = [Actor(**{**vars(a), "x": a.x + a.dx, "y": a.y + a.dy}) for a in actors]
        actors = [a for a in actors if -30 < a.x < WIDTH + 30 and -60 < a.y < HEIGHT + 110]
        if frame >= 0:
            image = empty.copy()
            for actor in sorted(actors, key=lambda actor: actor.y):
                draw_actor(image, actor)
            top = rng.integers(32)
            image = cv2.add(image, noise[top : top + HEIGHT])
            yield image, [a for a in actors if 0 <= a.x < WIDTH and 0 <= a.y < HEIGHT]


def write_split(
    folder: Path, task: str, frames: int, seed: int, every: int = 1
) -> list[list[Actor]]:
    """Write video.mp4 and boxes.csv from one frame in `every`, and give each frame's actors."""
    cast = []

    def marked() -> Iterator[tuple[Image, list[Marked]]]:
        for image, actors in islice(render(task, frames * every, seed), 0, None, every):
            cast.append(actors)
            yield image, [(actor.box, actor.label) for actor in actors]

    write_footage(folder, marked(), FPS / every)
    return cast


def write_footage(folder: Path, frames: Iterable[tuple[Image, list[Marked]]], fps: float) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    samples = []
    with write_video(folder / "video.mp4", SIZE, fps, crf=21) as write:
        for index, (image, marks) in enumerate(frames):
            write(image, index / fps)
            samples.append(Sample(folder / "video.mp4", index))
            place_shapes(samples[-1], [box for box, _ in marks], SIZE, True, [n for _, n in marks])
    write_labels(folder / "boxes.csv", "boxes", samples)
