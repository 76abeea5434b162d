"""Gradient descent, as every dense recipe runs it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
import optax

from edge_smmr.arrays import Array
from edge_smmr.console import progress
from edge_smmr.models.dense import Params

# The held-out samples are scored this far through training, and then join it: with the little
# footage that one camera has, they are too valuable to leave out.
CHECKPOINT = 0.7
_WARM_UP = 50
_AVERAGE_OVER = 0.03  # of the steps


@dataclass(frozen=True)
class Schedule:
    steps: int
    rate: float = 0.02
    weight_decay: float = 0.05
    begun: float = 0.0  # the share of the augmentation's own schedule that is behind it


def _optimiser(params: Params, schedule: Schedule) -> optax.GradientTransformation:
    """Muon for the filters: on networks this small it needs far fewer steps than Adam."""

    def rates(peak: float) -> optax.Schedule:
        rise = optax.linear_schedule(0, peak, _WARM_UP)
        fall = optax.linear_schedule(peak, 0, max(1, schedule.steps - _WARM_UP))
        return optax.join_schedules([rise, fall], [_WARM_UP])

    optimisers = {
        True: optax.contrib.muon(
            rates(schedule.rate), weight_decay=schedule.weight_decay, beta=0.9
        ),
        False: optax.adam(rates(0.005), b2=0.99),
    }
    is_filter = jax.tree.map_with_path(lambda path, _: path[-1].key == "filters", params)
    return optax.chain(optax.clip_by_global_norm(50.0), optax.partition(optimisers, is_filter))


def descend(
    params: Params,
    loss: Callable[..., Any],
    next_batch: Callable[[], tuple[Any, ...]],
    schedule: Schedule,
    at_checkpoint: Callable[[Params], None],
) -> Params:
    """Minimise `loss(params, *next_batch())`, and give a running average of the parameters."""
    optimiser = _optimiser(params, schedule)
    share = min(1.0, 1 / (_AVERAGE_OVER * schedule.steps))

    @jax.jit(donate_argnums=0)
    def step(state: Any, batch: tuple[Any, ...]) -> Any:
        params, average, moments = state
        updates, moments = optimiser.update(jax.grad(loss)(params, *batch), moments, params)
        params = optax.apply_updates(params, updates)
        return params, optax.incremental_update(params, average, share), moments

    state = jax.tree.map(lambda leaf: leaf.copy(), (params, params, optimiser.init(params)))
    for index in progress(range(schedule.steps), "Training", schedule.steps):
        if index == int(CHECKPOINT * schedule.steps):
            at_checkpoint(state[1])
        batch = next_batch()  # overlaps the step that is still running
        state = step(jax.block_until_ready(state), batch)
    return state[1]


def in_chunks(
    run: Callable[[Params, Array], Any], params: Params, images: Array, size: int
) -> Array:
    """A compiled function's answers for any number of images. Padding keeps to one compilation."""
    starts = range(0, len(images), size)
    chunks = (images.take(range(start, start + size), axis=0, mode="clip") for start in starts)
    return np.concatenate([run(params, chunk) for chunk in chunks])[: len(images)]
