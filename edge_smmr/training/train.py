"""From data folders to a trained model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from edge_smmr.data.folder import read_dataset
from edge_smmr.errors import InputError
from edge_smmr.tasks import Task, resolve
from edge_smmr.training.region import choose_region
from edge_smmr.training.trained import Settings, Trained


def train(
    task: Task, folders: Sequence[Path], settings: Settings, recipe: str = "default"
) -> Trained:
    if recipe not in task.recipes:
        raise InputError(f"There is no recipe {recipe!r}. Choose from {', '.join(task.recipes)}.")
    dataset = read_dataset(folders, task)
    settings = replace(settings, roi=choose_region(folders, settings.roi))
    return resolve("edge_smmr.training.recipes", task.recipes[recipe][dataset.kind])(
        dataset, settings
    )
