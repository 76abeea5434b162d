"""Vehicle crop models: our dense mixture, and the paper's second moments with an HME."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

from edge_smmr.arrays import Array
from edge_smmr.console import log, progress
from edge_smmr.data.dataset import Dataset
from edge_smmr.errors import InputError
from edge_smmr.export.sklearn_steps import to_steps
from edge_smmr.export.trained import Trained
from edge_smmr.features import SecondMoments
from edge_smmr.models.hme import HME
from edge_smmr.models.layers import Architecture, Layer
from edge_smmr.runtime.metadata import UNKNOWN, ModelInfo
from edge_smmr.training.examples.crops import Crops, affine_jitter, load_crops, probe_crops
from edge_smmr.training.holdout import class_weights
from edge_smmr.training.recipes.crop_model import CropRecipe, fit_crops
from edge_smmr.training.scores import class_scores
from edge_smmr.training.settings import Settings

SIDE = 96
LAYERS = (
    *(Layer(4, 4, 16), Layer(3, 2, 48), Layer(3, 1, 48)),
    *(Layer(3, 2, 64), Layer(3, 1, 64), Layer(3, 2, 96)),
)
STEPS = 10000
_SMOOTHING = 0.05
_PAPER_EXAMPLES = 40_000  # the crops, and jittered copies up to this many


def train(dataset: Dataset, settings: Settings) -> Trained:
    crops = load_crops(dataset, SIDE, settings)
    classes, labels = _number_classes(crops)
    architecture = Architecture(LAYERS, experts=4, outputs=len(classes))
    loss = partial(_loss, jnp.asarray(class_weights(np.bincount(labels).tolist())))
    recipe = CropRecipe(architecture, STEPS, loss, _probabilities, jitter=0.7, recolouring=0.6)
    # A fixed camera sees vehicles from the same few sides, so mirror images only distract.
    fitted = fit_crops(recipe, crops, labels, None, settings)
    info = _info("default", crops, classes, labels, fitted.held_answers)
    expected = {"probabilities": fitted.probe_answers}
    return Trained(info, "dense_classes", {"network": fitted.network}, fitted.probes, expected)


def paper_experts(seed: int, weights: dict[int, float] | None = None) -> HME:
    """8 experts. The gates are RBFs: the paper's linear ones err more."""
    return HME(
        3,
        gate="rbf",
        n_centres=1500,
        alpha=30.0,
        gate_alpha=0.1,
        standardise=False,
        class_weight=weights,
        max_iter=3,
        random_state=seed,
    )


def train_paper(dataset: Dataset, settings: Settings) -> Trained:
    moments = SecondMoments()
    crops = load_crops(dataset, moments.size, settings, _PAPER_EXAMPLES // 4)
    classes, labels = _number_classes(crops)
    rng = np.random.default_rng(settings.seed)
    features = moments.transform(crops.images)
    pca = PCA(min(64, (~crops.held).sum() - 1), random_state=settings.seed).fit(
        features[~crops.held]
    )
    copies = int(np.clip(settings.effort * _PAPER_EXAMPLES // len(labels), 1, 10))
    rows = [pca.transform(features)]
    for _ in progress(range(copies - 1), "Second moments", copies - 1):
        rows.append(
            pca.transform(
                moments.transform(affine_jitter(x, rng, False, 0.5) for x in crops.images)
            )
        )
    X, y, seen = np.vstack(rows), np.tile(labels, copies), np.tile(~crops.held, copies)
    weights = dict(enumerate(class_weights(np.bincount(labels).tolist()).tolist()))

    log.info("Fitting the experts without the held-out crops, then with them")
    trial = paper_experts(settings.seed, {n: weights[n] for n in set(y[seen])}).fit(
        X[seen], y[seen]
    )
    held_answers = np.zeros((crops.held.sum(), len(classes)))
    held_answers[:, trial.classes_] = trial.predict_proba(rows[0][crops.held])
    model = make_pipeline(moments, pca, paper_experts(settings.seed, weights).fit(X, y))
    probes = probe_crops(moments.size)
    info = _info("paper", crops, classes, labels, held_answers)
    expected = {"probabilities": model.predict_proba(probes)}
    return Trained(info, "pipeline_classes", {"steps": to_steps(model)}, probes, expected)


def _number_classes(crops: Crops) -> tuple[list[str], Array]:
    classes, labels = np.unique(
        [str(sample.label) for sample in crops.samples], return_inverse=True
    )
    if len(classes) < 2:
        raise InputError(f"Every crop is a {classes[0]}. Give at least two classes to tell apart.")
    return classes.tolist(), labels


def _info(
    recipe: str, crops: Crops, classes: list[str], labels: Array, answers: Array
) -> ModelInfo:
    # Doubtful: the best class is hardly likelier than it would be by chance, or than its rivals.
    threshold = round(0.25 + 0.75 / len(classes), 3)
    names = np.array(classes)
    named = np.where(answers.max(axis=1) >= threshold, names[answers.argmax(axis=1)], UNKNOWN)
    scores = class_scores(names[labels[crops.held]], named)
    del scores["confusion"]
    commonest = np.bincount(labels[~crops.held]).argmax()
    scores["error_guessing_the_commonest"] = float(np.mean(labels[crops.held] != commonest))
    return crops.info("vehicle", recipe, scores, classes=classes, threshold=threshold)


def _probabilities(logits: Any, answers: Any) -> Any:
    return (jax.nn.softmax(logits)[..., None] * jax.nn.softmax(answers)).sum(axis=1)


def _loss(weights: Any, logits: Any, answers: Any, labels: Any) -> Any:
    joint = jax.nn.log_softmax(logits)[..., None] + jax.nn.log_softmax(answers)
    wanted = jax.nn.one_hot(labels, len(weights)) * (1 - _SMOOTHING) + _SMOOTHING / len(weights)
    return -weights[labels] * (wanted * jax.nn.logsumexp(joint, axis=1)).sum(axis=1)
