"""Each task, described once. Desktop code is named, not imported, so a device can read this."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

from edge_smmr.errors import InputError


@dataclass(frozen=True)
class Task:
    name: str
    # Recipe name -> kind of labels -> "module:function" under edge_smmr.training.recipes.
    recipes: dict[str, dict[str, str]]
    # Teacher's class -> ours. Empty when `teach` does not cover the task.
    teacher_classes: dict[str, str]
    # Whether `camera` can run it.
    live: bool = False

    @property
    def frame_labels(self) -> str:
        """The kind of labels that `teach` and `label` give a new folder."""
        return "points" if "points" in self.recipes["default"] else "boxes"


_PEOPLE_LABELS = ("points", "boxes", "counts")
_VEHICLES = ("car", "truck", "bus", "motorcycle")

TASKS = {
    task.name: task
    for task in (
        Task(
            "crowd",
            {
                "default": dict.fromkeys(_PEOPLE_LABELS, "crowd:train"),
                "paper": dict.fromkeys(_PEOPLE_LABELS, "crowd_paper:train"),
            },
            {"person": "person"},
            live=True,
        ),
        Task(
            "vehicle",
            {
                "default": {"boxes": "boxes:train", "classes": "vehicle_crops:train"},
                "paper": dict.fromkeys(("boxes", "classes"), "vehicle_crops:train_paper"),
            },
            {name: name for name in _VEHICLES},
            live=True,
        ),
        Task(
            "viewpoint",
            {
                "default": {"angles": "viewpoint:train"},
                "paper": {"angles": "viewpoint:train_paper"},
            },
            {},
        ),
        Task("age", {"default": {"ages": "age:train"}, "paper": {"ages": "age:train_paper"}}, {}),
    )
}


def get_task(name: str) -> Task:
    if name not in TASKS:
        raise InputError(f"There is no task {name!r}. Choose from {', '.join(TASKS)}.")
    return TASKS[name]


def resolve(package: str, reference: str) -> Any:
    """The object that "module:name" names inside `package`."""
    module, name = reference.split(":")
    return getattr(import_module(f"{package}.{module}"), name)
