"""The paper's crowd model: segment, edge and texture features of the frame, then SMMR."""

import numpy as np
from sklearn.pipeline import Pipeline, make_pipeline

from edge_smmr.arrays import Array
from edge_smmr.data.dataset import Dataset
from edge_smmr.export.sklearn_steps import to_steps
from edge_smmr.features import SegmentFeatures
from edge_smmr.models.smmr import SMMR
from edge_smmr.training.footage import Footage, first_frame_size, load_footage
from edge_smmr.training.frame_model import frame_info, probe_frames
from edge_smmr.training.holdout import hold_out, measured_against
from edge_smmr.training.paper_regression import fit_tuned
from edge_smmr.training.scene_health import fit_scene
from edge_smmr.training.scores import held_out_number_scores
from edge_smmr.training.trained import Settings, Trained

WIDTH = 256


def paper_regressor(seed: int) -> Pipeline:
    return make_pipeline(SMMR(alpha=30.0, max_iter=5, random_state=seed))


def load_scene(dataset: Dataset, settings: Settings) -> tuple[Footage, Array]:
    """The frames, and the count inside the region in each."""
    width, height = first_frame_size(dataset)
    footage = load_footage(
        dataset, (WIDTH, max(32, round(WIDTH * height / width / 8) * 8)), settings.roi
    )
    counts = [
        s.count if s.points is None else footage.in_region(s.points).sum() for s in footage.samples
    ]
    return footage, np.array(counts, float)


def train(dataset: Dataset, settings: Settings) -> Trained:
    footage, counts = load_scene(dataset, settings)
    held = hold_out(footage.samples)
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
    probes = probe_frames(footage, np.random.default_rng(settings.seed))
    parts = {"steps": [segments.to_step(), *to_steps(model)], "scene": fit_scene(footage.images)}
    expected = {"count": np.maximum(model.predict(segments.transform(probes)), 0)}
    return Trained(info, "pipeline_count", parts, probes, expected)
