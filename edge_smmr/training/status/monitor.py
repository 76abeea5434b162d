"""Fitting a frame model's `status` and `novelty`, once the model itself is trained.

Two things make a status. Edge templates say whether the camera still shows a view that it was
trained on. A small regressor, fitted to what faults really do to this model's counts, says how
large an error to expect, and from which cause.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import compress

import numpy as np
from scipy.linalg import block_diag
from sklearn.cluster import kmeans_plusplus
from sklearn.decomposition import PCA
from sklearn.neural_network import MLPRegressor

from edge_smmr.arrays import Array, Image
from edge_smmr.export.parts import Monitor
from edge_smmr.export.status import summarise
from edge_smmr.graphs.ops import build_model, image_input, tile_bank
from edge_smmr.runtime.metadata import STATUSES
from edge_smmr.runtime.session import open_session
from edge_smmr.training.examples.warp import Warp, rotation
from edge_smmr.training.footage import Footage
from edge_smmr.training.settings import Settings
from edge_smmr.training.status.damage import CAUSES, damage_trials

# Roll in degrees, zoom, and shift in shares of the width. The first is the camera in its place. A
# frame counts as moved from a little over halfway to any other.
_POSES = (
    (0, 1, 0, 0),
    *((roll, 1, 0, 0) for roll in (-3.5, 3.5)),
    *((0, zoom, 0, 0) for zoom in (0.91, 1.1)),
    *((0, 1, *shift) for shift in ((-0.04, 0), (0.04, 0), (0, -0.04), (0, 0.04))),
)
_PARTS = 3  # along each side of the view. A cover hides some parts, while weather dims them all
_TEMPLATE_FRAMES, _TEMPLATE_SWAY = 24, 0.008
_MOVED_MARGIN = 0.06  # how much better a moved template must correlate
# Other scenes correlate under 0.15 with a template; real nights over 0.3 with the day's.
_LEAST_CORRELATION = 0.18
_TRIALS, _FEWEST_TRIALS = 10000, 500
_COMPONENTS, _HIDDEN, _EPOCHS = 40, 64, 60
_PROTOTYPES = 24
_MOVED_WEIGHT = 0.4  # lets a clear move outscore the damage that it does
_BLANK = 3.0  # grey levels of deviation
_SMALL = 1e-3  # scales a score that should only settle ties

Summariser = Callable[[Iterable[Image]], tuple[Array, Array]]


def fit_monitor(
    footage: Footage,
    first_filters: Array,
    count: Callable[[Array], Array],
    settings: Settings,
    tolerated_share: float = 0.15,
) -> Monitor:
    """`count` is the model's answer for images. Conditions that would move it by more than
    `tolerated_share` make it unknown."""
    footage = _without_blank_frames(footage)
    rng = np.random.default_rng(settings.seed)
    summarised, grid = _summariser(footage, first_filters)
    edges, energies = summarised(footage.images[:: max(1, len(footage.images) // 1000)])
    templates = _templates(footage, summarised, rng)
    least_correlation = _least_correlation(edges, templates)
    templates = np.concatenate([templates, _parts(templates[:, 0], grid)], axis=1)

    def described(edges: Array, energies: Array) -> tuple[Array, Array]:
        return energies, np.tensordot(edges, templates, 1).max(axis=2)

    trials = max(_FEWEST_TRIALS, round(_TRIALS * min(1, settings.effort) ** 0.5))
    batches = [
        (*described(*summarised(images)), damages)
        for images, damages in damage_trials(footage, count, tolerated_share, trials, rng)
    ]
    *altered, damages = map(np.concatenate, zip(*batches, strict=True))
    pca = PCA(min(_COMPONENTS, energies.shape[1]), svd_solver="covariance_eigh").fit(altered[0])
    known, altered_looks = (
        np.hstack([pca.transform(values), matches])
        for values, matches in (described(edges, energies), altered)
    )
    seed = int(rng.integers(2**31))
    mean, deviation = altered_looks.mean(axis=0), np.sqrt(altered_looks.var(axis=0) + 0.01)
    regressor = MLPRegressor(hidden_layer_sizes=_HIDDEN, learning_rate_init=0.005, alpha=0.15)
    regressor.set_params(random_state=seed)
    for _ in range(_EPOCHS):
        regressor.partial_fit((altered_looks - mean) / deviation, damages)
    hidden_weights = regressor.coefs_[0] / deviation[:, None]
    prototypes, unit = _prototypes(known, seed)
    weights, biases, codes = _scores(least_correlation, unit, regressor)
    return {
        # In units of novelty, so that the graph needs no further scaling.
        "templates": (templates / unit).astype(np.float32),
        "look_weights": pca.components_.T / unit,
        "look_biases": -pca.components_ @ pca.mean_ / unit,
        "prototypes": prototypes / unit,
        "hidden_weights": hidden_weights * unit,
        "hidden_biases": regressor.intercepts_[0] - mean @ hidden_weights,
        "score_weights": weights,
        "score_biases": biases,
        "codes": codes,
    }


def _without_blank_frames(footage: Footage) -> Footage:
    """A black frame that is labelled empty must not teach that black is an empty view."""
    kept = np.array([image[::8, ::8].std(axis=(0, 1)).max() > _BLANK for image in footage.images])
    if kept.all() or not kept.any():
        return footage
    images = footage.images[kept]
    samples = list(compress(footage.samples, kept))
    return replace(footage, samples=samples, images=images, detailed=images)


def _summariser(footage: Footage, first_filters: Array) -> tuple[Summariser, tuple[int, ...]]:
    """The graph's own `edges` and `energies`, defined only there; and the edges' grid."""
    image = image_input(footage.size)
    summary = summarise(tile_bank(image, first_filters))
    graph = build_model({"image": image}, {"edges": summary.edges, "energies": summary.energies})
    session = open_session(graph.SerializeToString())

    def summarised(images: Iterable[Image]) -> tuple[Array, Array]:
        runs = (session.run(None, {"image": image[None]}) for image in images)
        edges, energies = map(np.concatenate, zip(*runs, strict=True))
        return edges, energies

    return summarised, summary.grid


def _templates(footage: Footage, summarised: Summariser, rng: np.random.Generator) -> Array:
    """[values, poses, looks], each of unit length: the mean edges of a look, in a pose."""
    templates = []
    for look in range(footage.looks.max() + 1):
        frames = footage.images[rng.choice(np.flatnonzero(footage.looks == look), _TEMPLATE_FRAMES)]
        sways = rng.uniform(-_TEMPLATE_SWAY, _TEMPLATE_SWAY, (len(frames) // 2, 2))
        sways = np.vstack([sways, -sways])
        for roll, zoom, *shift in _POSES:
            warps = [
                Warp.about_middle(
                    footage.size, zoom * rotation(roll), (sway + shift) * footage.size[0]
                )
                for sway in sways
            ]
            posed = (warp.picture(x, smooth=True) for warp, x in zip(warps, frames, strict=True))
            mean = summarised(posed)[0].mean(axis=0)
            templates.append((mean - mean.mean()) / (np.linalg.norm(mean - mean.mean()) + 1e-6))
    return np.reshape(templates, (-1, len(_POSES), len(templates[0]))).T.astype(np.float32)


def _parts(templates: Array, grid: tuple[int, ...]) -> Array:
    """[values, parts, looks]: templates [values, looks], cut up."""
    row, column = (
        index * _PARTS // side for index, side in zip(np.indices(grid), grid, strict=True)
    )
    part = np.tile((row * _PARTS + column).ravel(), 2)
    return templates[:, None] * np.eye(_PARTS**2, dtype=np.float32)[part, :, None]


def _least_correlation(edges: Array, templates: Array) -> float:
    """Lower for a scene with few fixed edges, such as a bare floor under a crowd."""
    correlations = (edges @ templates[:, 0]).max(axis=1) / (np.linalg.norm(edges, axis=1) + 1e-6)
    return min(_LEAST_CORRELATION, float(np.percentile(correlations, 2)) - 0.2)


def _prototypes(looks: Array, seed: int) -> tuple[Array, float]:
    """Frames that stand for the footage, and the distance within which 95% of it is from one."""
    count = int(np.clip(len(looks) // 10, 1, _PROTOTYPES))
    prototypes = kmeans_plusplus(looks, count, random_state=seed)[0]
    distances = np.linalg.norm(looks[:, None] - prototypes, axis=2).min(axis=1)
    return prototypes, max(float(np.percentile(distances, 95)), 0.5)


def _scores(least_correlation: float, unit: float, regressor: MLPRegressor) -> tuple[Array, ...]:
    """The weights, biases and status codes of linear scores of [each template's match, the edges'
    length, the regressor's hidden layer].

    A failing test scores above 0. A view that matches no template scores little, since fog and
    darkness match none either, and then they are the cause.
    """
    poses, matches = len(_POSES), len(_POSES) + _PARTS**2
    view = np.zeros((matches + 1, poses))
    view[0], view[1:poses, 1:] = -unit, unit * np.eye(poses - 1)
    view[-1] = least_correlation, *[-_MOVED_MARGIN] * (poses - 1)
    view *= _SMALL, *[_MOVED_WEIGHT] * (poses - 1)
    # The damage of all causes together, less the 1 that is tolerated; the largest breaks the tie.
    total = 1 + _SMALL * np.eye(len(CAUSES))
    weights = block_diag(view, regressor.coefs_[1] @ total)
    names = ["ok", *["scene_changed"] * poses, *CAUSES]
    return (
        np.pad(weights, [(0, 0), (1, 0)]),
        np.append(np.zeros(1 + poses), regressor.intercepts_[1] @ total - 1),
        np.array([STATUSES.index(name) for name in names]),
    )
