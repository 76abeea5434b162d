"""Timing calls fairly against each other."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from onnxruntime import InferenceSession

from edge_smmr.errors import InputError
from edge_smmr.runtime.session import open_session

_ROUNDS = 10
_TYPES = {"tensor(float)": np.float32, "tensor(uint8)": np.uint8, "tensor(double)": np.float64}


def median_milliseconds(
    calls: dict[str, Callable[[], object]], seconds: float = 1.0
) -> dict[str, float]:
    """Each call's median time. They take turns, so a busy moment slows all alike."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(_ROUNDS):
        for name, call in calls.items():
            call()  # brings its weights back into the cache
            end = time.perf_counter() + seconds / _ROUNDS
            while True:
                start = time.perf_counter()
                call()
                times[name].append(time.perf_counter() - start)
                if start > end:
                    break
    return {name: 1000 * statistics.median(taken) for name, taken in times.items()}


def network_call(model: Path | InferenceSession, batch: int = 1) -> Callable[[], object]:
    """A call that runs any ONNX network alone, on one thread, on noise."""
    session = open_session(model) if isinstance(model, Path) else model
    inputs = {}
    for item in session.get_inputs():
        if item.type not in _TYPES or not all(isinstance(side, int) for side in item.shape[1:]):
            raise InputError(
                f"{model} has an input of no fixed size, or of an unusual type. Export it with one."
            )
        shape = [item.shape[0] if isinstance(item.shape[0], int) else batch, *item.shape[1:]]
        noise = np.random.default_rng(0).random(shape) * (
            255 if item.type == "tensor(uint8)" else 1
        )
        inputs[item.name] = noise.astype(_TYPES[item.type])
    return lambda: session.run(None, inputs)
