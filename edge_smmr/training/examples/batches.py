"""Turning a recipe's examples into weathered batches."""

from collections.abc import Callable

import numpy as np

from edge_smmr.arrays import Array
from edge_smmr.training.descent import Schedule
from edge_smmr.training.weather import weather
from edge_smmr.training.weather.effects import Chances

Example = tuple[Array, ...]  # a picture, then what the loss needs with it
BATCH = 8
_FRESH = 3  # new examples for each batch
_KEPT = 192
# Shares of training, and the weather's strength there. It eases toward the end, which makes the
# model better on clean frames; clearing it altogether would undo some of what it taught.
_WEATHER = (0.6, 1.0), (1.15, 0.55)


class Batches:
    """Data echoing: composing an example costs more than learning from it, so each is shown a few
    times, in different weather."""

    def __init__(
        self,
        example: Callable[[], Example],
        schedule: Schedule,
        rng: np.random.Generator,
        chances: Chances | None = None,
    ) -> None:
        self._example, self._rng, self._chances = example, rng, chances
        self._strengths = iter(np.interp(np.linspace(schedule.begun, 1, schedule.steps), *_WEATHER))
        self._kept: list[Example] = []

    def __call__(self) -> tuple[Array, ...]:
        self._kept = [*self._kept[_FRESH - _KEPT :], *(self._example() for _ in range(_FRESH))]
        chosen = [self._kept[index] for index in self._rng.integers(len(self._kept), size=BATCH)]
        images, *targets = zip(*chosen, strict=True)
        strength = next(self._strengths)
        weathered = [weather(image, self._rng, strength, self._chances) for image in images]
        return tuple(np.stack(part) for part in (weathered, *targets))
