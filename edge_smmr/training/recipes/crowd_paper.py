"""The paper's crowd model: segment, edge and texture features of the frame, then SMMR."""

from dataclasses import replace

import numpy as np
from scipy.fft import dct
from sklearn.pipeline import Pipeline, make_pipeline

from edge_smmr.arrays import Array
from edge_smmr.data.dataset import Dataset
from edge_smmr.export.parts import CountParts
from edge_smmr.export.sklearn_steps import to_steps
from edge_smmr.export.trained import Trained
from edge_smmr.features import SegmentFeatures
from edge_smmr.models.layers import fixed_filters
from edge_smmr.models.smmr import SMMR
from edge_smmr.training.footage import Footage, first_frame_size, load_footage
from edge_smmr.training.holdout import hold_out, measured_against
from edge_smmr.training.recipes.frame_model import frame_info, probe_frames
from edge_smmr.training.recipes.paper_regression import fit_tuned
from edge_smmr.training.scores import held_out_number_scores
from edge_smmr.training.settings import Settings
from edge_smmr.training.status.monitor import fit_monitor

WIDTH = 256


def paper_regressor(seed: int) -> Pipeline:
    return make_pipeline(SMMR(alpha=30.0, max_iter=5, random_state=seed))


def load_scene(dataset: Dataset, settings: Settings) -> tuple[Footage, Array]:
    """The frames, and the count inside the region in each."""
    width, height = first_frame_size(dataset)
    footage = load_footage(
        dataset, (WIDTH, max(32, round(WIDTH * height / width / 8) * 8)), settings.roi, detail=1
    )
    counts = [
        s.count if s.points is None else footage.in_region(s.points).sum() for s in footage.samples
    ]
    return footage, np.array(counts, float)


def train(dataset: Dataset, settings: Settings) -> Trained:
    footage, counts = load_scene(dataset, settings)
    held = hold_out(footage.samples, footage.looks)
    segments = SegmentFeatures(WIDTH, settings.perspective, footage.roi)
    features = segments.fit(footage.images[~held], counts[~held]).transform(footage.images)
    model, held_answers = fit_tuned(
        paper_regressor(settings.seed), features, counts, footage.samples, held
    )
    validation = {"samples": int(held.sum()), "against": measured_against(footage.samples, held)}
    info = frame_info(
        "crowd",
        "paper",
        footage,
        validation=validation | held_out_number_scores(counts, held, held_answers),
    )

    def count(images: Array) -> Array:
        return np.maximum(model.predict(segments.transform(images)), 0)

    rng, filters = np.random.default_rng(settings.seed), _status_filters()
    parts: CountParts = {
        "steps": [segments.to_step(), *to_steps(model)],
        "first_filters": filters,
        # Its features are slow, so it gets few trials.
        "monitor": fit_monitor(
            footage, filters, count, replace(settings, effort=settings.effort / 10)
        ),
    }
    probes = probe_frames(footage.size, rng)[:2]
    return Trained(info, "pipeline_count", parts, probes, {"count": count(probes)})


def _status_filters() -> Array:
    """[4, 4, 3, 16]: this recipe learns no filters, so its status sees colour and a tile's DCT."""
    basis = dct(np.eye(4), axis=0)
    waves = np.einsum("ay,bx->yxab", basis, basis).reshape(4, 4, 1, 16)[..., 1:14] / 48
    return np.concatenate([fixed_filters(), waves.repeat(3, axis=2)], axis=3)
