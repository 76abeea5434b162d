"""Age from a face: our dense mixture, and the paper's BIF, MFA and SMMR."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from edge_smmr.console import progress
from edge_smmr.data.dataset import Dataset
from edge_smmr.export.parts import AgeParts
from edge_smmr.export.sklearn_steps import to_steps
from edge_smmr.export.trained import Trained
from edge_smmr.features import BIF
from edge_smmr.models.layers import Architecture, Layer
from edge_smmr.models.mfa import MFA
from edge_smmr.models.smmr import SMMR
from edge_smmr.training.examples.crops import load_crops, probe_crops
from edge_smmr.training.recipes.crop_model import CropRecipe, fit_crops
from edge_smmr.training.recipes.paper_regression import fit_tuned
from edge_smmr.training.scores import held_out_number_scores
from edge_smmr.training.settings import Settings

SIDE = 64
LAYERS = (
    Layer(4, 4, 32),
    Layer(3, 1, 32),
    Layer(3, 1, 32),
    Layer(3, 2, 64),
    Layer(3, 1, 64),
    Layer(3, 2, 96),
)
EXPERTS = 6
STEPS = 5000


def _mixed(logits: Any, answers: Any) -> Any:
    return (jax.nn.softmax(logits) * answers[..., 0]).sum(axis=1)


def _loss(logits: Any, answers: Any, ages: Any) -> Any:
    """The absolute error, and a nudge for each expert toward a band of ages of its own."""
    bands = jax.nn.softmax(-2 * (ages[:, None] - jnp.linspace(-1.5, 2, EXPERTS)) ** 2)
    return jnp.abs(_mixed(logits, answers) - ages) - 0.5 * (bands * jax.nn.log_softmax(logits)).sum(
        axis=1
    )


def train(dataset: Dataset, settings: Settings) -> Trained:
    crops = load_crops(dataset, SIDE, settings)
    mean, scale = float(crops.values.mean()), float(crops.values.std()) or 1.0
    targets = ((crops.values - mean) / scale).astype(np.float32)
    architecture = Architecture(LAYERS, EXPERTS, outputs=1)
    fitted = fit_crops(
        CropRecipe(architecture, STEPS, _loss, _mixed, jitter=0.7),
        crops,
        targets,
        targets,
        settings,
    )
    scores = held_out_number_scores(crops.values, crops.held, fitted.held_answers * scale + mean)
    parts: AgeParts = {"network": fitted.network, "mean": mean, "scale": scale}
    expected = {"age": np.maximum(fitted.probe_answers * scale + mean, 0)}
    return Trained(
        crops.info("age", "default", scores), "dense_age", parts, fitted.probes, expected
    )


def paper_regressor(seed: int) -> Pipeline:
    return make_pipeline(
        StandardScaler(), MFA(200, n_bins=8), SMMR(alpha=1000.0, max_iter=5, random_state=seed)
    )


def train_paper(dataset: Dataset, settings: Settings) -> Trained:
    bif = BIF()
    crops = load_crops(dataset, bif.size, settings)
    features = bif.transform(progress(crops.images, "Bio-inspired features", len(crops.images)))
    model, held_answers = fit_tuned(
        paper_regressor(settings.seed), features, crops.values, crops.samples, crops.held
    )
    info = crops.info(
        "age", "paper", held_out_number_scores(crops.values, crops.held, held_answers)
    )
    probes = probe_crops(bif.size)
    expected = {"age": np.maximum(model.predict(bif.transform(probes)), 0)}
    return Trained(
        info, "pipeline_age", {"steps": [bif.to_step(), *to_steps(model)]}, probes, expected
    )
