"""An object's viewpoint angle: our dense mixture, and the paper's HOG, MFA and SMMR."""

from typing import Any

import jax
import numpy as np
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import Pipeline, make_pipeline

from edge_smmr.arrays import Array
from edge_smmr.data.dataset import Dataset
from edge_smmr.export.parts import AngleParts, PipelineParts
from edge_smmr.export.sklearn_steps import to_steps
from edge_smmr.export.trained import Trained
from edge_smmr.features import HOG
from edge_smmr.models.layers import Architecture, Layer
from edge_smmr.models.mfa import MFA
from edge_smmr.models.smmr import SMMR
from edge_smmr.training.examples.crops import Crops, load_crops, probe_crops
from edge_smmr.training.recipes.crop_model import CropRecipe, fit_crops
from edge_smmr.training.recipes.paper_regression import fit_tuned
from edge_smmr.training.scores import angle_errors, angle_scores
from edge_smmr.training.settings import Settings

SIDE = 64
LAYERS = (Layer(4, 4, 32), Layer(3, 1, 32), Layer(3, 2, 64), Layer(3, 1, 64), Layer(3, 2, 96))
EXPERTS = 16
STEPS = 4000
SHARPNESS = 3.0


def on_circle(angles: Array) -> Array:
    """Degrees [n] to (sin, cos) rows."""
    return np.column_stack([np.sin(np.radians(angles)), np.cos(np.radians(angles))])


def to_degrees(directions: Array) -> Array:
    return np.degrees(np.arctan2(directions[:, 0], directions[:, 1])) % 360


def direction_error(truth: Array, predicted: Array) -> float:
    return float(angle_errors(to_degrees(truth), to_degrees(predicted)).mean())


def _direction(logits: Any, answers: Any) -> Any:
    return (jax.nn.softmax(SHARPNESS * logits)[..., None] * answers).sum(axis=1)


def _loss(logits: Any, answers: Any, directions: Any) -> Any:
    """Each expert owns a sector. A front that looks like a back splits the gates, not an expert."""
    sectors = on_circle(np.arange(EXPERTS) * 360 / EXPERTS)
    owned = jax.nn.softmax(20 * directions @ sectors.T)
    misses = (((answers - directions[:, None]) ** 2).sum(axis=2) + 1e-4) ** 0.5
    return (owned * (3 * misses - jax.nn.log_softmax(logits))).sum(axis=1)


def _mirror_sum(crops: Crops) -> float | None:
    """What an angle and its mirror image's add up to, which depends on where the labels put 0.

    Mirrored crops resemble real ones at the mirrored angle. None if the objects are not symmetric.
    """
    chosen = np.flatnonzero(~crops.held)[:: max(1, len(crops.held) // 1500)]
    images, angles, hog = crops.images[chosen], crops.values[chosen], HOG()
    nearest = NearestNeighbors(n_neighbors=1).fit(hog.transform(images))
    twins = nearest.kneighbors(hog.transform(images[:, :, ::-1]), return_distance=False)[:, 0]
    sums = angles + angles[twins]
    near = angle_errors(sums, np.arange(360)[:, None]) < 20
    agreeing = near[near.sum(axis=1).argmax()]
    if agreeing.mean() < 0.5:
        return None
    found = float(to_degrees(on_circle(sums[agreeing]).mean(axis=0, keepdims=True))[0])
    return 90.0 * round(found / 90) if angle_errors(found, 90 * round(found / 90)) < 8 else found


def train(dataset: Dataset, settings: Settings) -> Trained:
    crops = load_crops(dataset, SIDE, settings)
    total = _mirror_sum(crops)
    mirrored = None if total is None else on_circle(total - crops.values)
    architecture = Architecture(LAYERS, EXPERTS, outputs=2)
    recipe = CropRecipe(architecture, STEPS, _loss, _direction, erasing=0.5, recolouring=0.3)
    fitted = fit_crops(recipe, crops, on_circle(crops.values), mirrored, settings)
    scores = angle_scores(crops.values[crops.held], to_degrees(fitted.held_answers))
    parts: AngleParts = {"network": fitted.network, "sharpness": SHARPNESS}
    expected = {"angle": to_degrees(fitted.probe_answers)}
    return Trained(
        crops.info("viewpoint", "default", scores), "dense_angle", parts, fitted.probes, expected
    )


def paper_regressor(seed: int) -> Pipeline:
    return make_pipeline(MFA(50, circular=True), SMMR(alpha=10.0, max_iter=5, random_state=seed))


def train_paper(dataset: Dataset, settings: Settings) -> Trained:
    hog = HOG()
    crops = load_crops(dataset, hog.size, settings)
    model, held_answers = fit_tuned(
        paper_regressor(settings.seed),
        hog.transform(crops.images),
        on_circle(crops.values),
        crops.samples,
        crops.held,
        direction_error,
    )
    scores = angle_scores(crops.values[crops.held], to_degrees(held_answers))
    probes = probe_crops(hog.size)
    expected = {"angle": to_degrees(model.predict(hog.transform(probes)))}
    parts: PipelineParts = {"steps": [hog.to_step(), *to_steps(model)]}
    return Trained(
        crops.info("viewpoint", "paper", scores), "pipeline_angle", parts, probes, expected
    )
