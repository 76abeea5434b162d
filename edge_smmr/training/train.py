"""From data folders to a trained model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from edge_smmr.data.dataset import Dataset
from edge_smmr.data.folder import read_dataset
from edge_smmr.errors import InputError
from edge_smmr.export.trained import Trained
from edge_smmr.models.em import stopping_early
from edge_smmr.tasks import Task
from edge_smmr.training.recipes import age, boxes, crowd, crowd_paper, vehicle_crops, viewpoint
from edge_smmr.training.region import choose_region
from edge_smmr.training.settings import Settings

Recipe = Callable[[Dataset, Settings], Trained]


def _vehicles(dataset: Dataset, settings: Settings) -> Trained:
    recipe = boxes.train if dataset.kind == "boxes" else vehicle_crops.train
    return recipe(dataset, settings)


RECIPES: dict[str, dict[str, Recipe]] = {
    "crowd": {"default": crowd.train, "paper": crowd_paper.train},
    "vehicle": {"default": _vehicles, "paper": vehicle_crops.train_paper},
    "street": {"default": partial(boxes.train, task="street")},
    "viewpoint": {"default": viewpoint.train, "paper": viewpoint.train_paper},
    "age": {"default": age.train, "paper": age.train_paper},
}


def train(
    task: Task,
    folders: Sequence[Path],
    settings: Settings,
    recipe: str = "default",
    classes: Sequence[str] = (),
) -> Trained:
    recipes = RECIPES[task.name]
    if recipe not in recipes:
        raise InputError(f"There is no recipe {recipe!r}. Choose from {', '.join(recipes)}.")
    dataset = read_dataset(folders, task, classes=classes)
    return fit(task, dataset, replace(settings, roi=choose_region(folders, settings.roi)), recipe)


def fit(task: Task, dataset: Dataset, settings: Settings, recipe: str = "default") -> Trained:
    with stopping_early():
        return RECIPES[task.name][recipe](dataset, settings)
