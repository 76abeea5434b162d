"""What the crowd and vehicle frame recipes share."""

from dataclasses import replace
from typing import Any, cast

import cv2
import jax
import numpy as np

from edge_smmr.arrays import Array, Size
from edge_smmr.export.parts import FrameParts
from edge_smmr.export.trained import Trained
from edge_smmr.models.dense import DenseMixture, Params
from edge_smmr.runtime.metadata import STATUSES, ModelInfo
from edge_smmr.training.descent import CHECKPOINT, Schedule, in_chunks
from edge_smmr.training.footage import Footage, checksum
from edge_smmr.training.holdout import is_trusted, label_origin
from edge_smmr.training.settings import Settings

_CHECKED_WEIGHT = 4  # a frame that a person checked, against one of the teacher's
_CHUNK = 16
_WARM_STEPS, _WARM_RATE = 0.3, 0.5  # of those from a random start


class Draw:
    """Picks training frames. Held-out ones join when `admit_all` is called."""

    def __init__(
        self,
        footage: Footage,
        held: Array,
        start: Trained | None,
        rng: np.random.Generator,
        repeats: Any = 1,
    ) -> None:
        """What `start` has learned from is not held out again, which would only make it forget."""
        seen, trusted = set(start.info.trained_on if start else ()), is_trusted(footage.samples)
        is_seen = np.array([bool(seen) and checksum(image) in seen for image in footage.images])
        weights, is_new = np.where(trusted, _CHECKED_WEIGHT, 1), ~(is_seen | trusted) & bool(seen)
        # However long a model's past, what is new to it gets a fair part of the draws.
        weights[is_new] *= max(1, weights[~is_new].sum() // (2 * is_new.sum() + 1))
        self._rng, self._weights = rng, weights * repeats
        self._pool = np.arange(len(weights)).repeat(self._weights * (is_seen | ~held))

    def admit_all(self) -> None:
        self._pool = np.arange(len(self._weights)).repeat(self._weights)

    def __call__(self) -> int:
        return int(self._pool[self._rng.integers(len(self._pool))])


def starting_point(
    network: DenseMixture,
    footage: Footage,
    settings: Settings,
    schedule: Schedule,
    rng: np.random.Generator,
) -> tuple[Params, Schedule]:
    """Random parameters; or those of `settings.start`, which need a shorter, gentler descent."""
    params, steps = network.initial_params(footage.size[1], rng), schedule.steps * settings.effort
    earlier = settings.start and cast(FrameParts, settings.start.parts).get("network")
    if earlier and (learned := network.unfold(earlier, params)):
        # Like the end of the first training, or its harder examples would undo that.
        return learned, Schedule(
            round(steps * _WARM_STEPS), schedule.rate * _WARM_RATE, begun=CHECKPOINT
        )
    return params, replace(schedule, steps=round(steps))


class MapReader:
    """Runs a network in JAX on any number of frames, compiling it once."""

    def __init__(self, network: DenseMixture) -> None:
        self._run = jax.jit(lambda params, images: network.maps(params, images)[0])

    def __call__(self, params: Params, images: Array) -> Array:
        return in_chunks(self._run, params, images, _CHUNK)


def probe_frames(size: Size, rng: np.random.Generator) -> Array:
    """Made-up frames to check an export on: blots on smooth colours. No real frame is stored."""
    probes = np.stack(
        [cv2.resize(rng.integers(90, 200, (3, 4, 3), np.uint8), size) for _ in range(_CHUNK)]
    )
    for probe in probes:
        for x, y in rng.integers(0, size, (60, 2)):
            width, height = rng.integers(3, size[0] // 9 + 4, 2)
            probe[y : y + height, x : x + width] = rng.integers(0, 200) + rng.integers(0, 50, 3)
    return probes


def frame_info(task: str, recipe: str, footage: Footage, **more: Any) -> ModelInfo:
    return ModelInfo(
        task,
        "frame",
        recipe,
        list(footage.size),
        list(footage.frame_sizes[0]),
        labels=label_origin(footage.samples),
        region=[]
        if footage.roi.all()
        else ["".join(map(str, row)) for row in footage.region(4).astype(int)],
        statuses=list(STATUSES),
        other_frame_sizes=[list(size) for size in footage.frame_sizes[1:]],
        trained_on=sorted({checksum(image) for image in footage.images}),
        **more,
    )
