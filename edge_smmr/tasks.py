"""Each task, described once, for the device and the desktop."""

from dataclasses import dataclass

from edge_smmr.errors import InputError


@dataclass(frozen=True)
class Task:
    name: str
    label_kinds: tuple[str, ...]  # that it can be trained on
    # Teacher's class -> ours. Empty when `teach` does not cover the task.
    teacher_classes: dict[str, str]
    # Whether `camera` can run it.
    live: bool = False

    @property
    def classes(self) -> list[str]:
        """Unless the labels have others."""
        return list(self.teacher_classes.values())

    @property
    def frame_labels(self) -> str:
        """The kind of labels that `teach` and `label` give a new folder."""
        return "points" if "points" in self.label_kinds else "boxes"


_VEHICLES = ("car", "truck", "bus", "motorcycle")

TASKS = {
    task.name: task
    for task in (
        Task("crowd", ("points", "boxes", "counts"), {"person": "person"}, live=True),
        Task("vehicle", ("boxes", "classes"), {name: name for name in _VEHICLES}, live=True),
        Task("viewpoint", ("angles",), {}),
        Task("age", ("ages",), {}),
    )
}
LIVE_TASKS = [name for name, task in TASKS.items() if task.live]


def get_task(name: str) -> Task:
    if name not in TASKS:
        raise InputError(f"There is no task {name!r}. Choose from {', '.join(TASKS)}.")
    return TASKS[name]
