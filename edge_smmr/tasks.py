"""Each task, described once, for the device and the desktop."""

from dataclasses import dataclass

from edge_smmr.errors import InputError


@dataclass(frozen=True)
class Task:
    name: str
    label_kinds: tuple[str, ...]  # that it can be trained on
    classes: list[str]  # that `teach` and `label` offer; none where they do not cover the task
    # Whether `camera` can run it.
    live: bool = False
    unit: str = ""  # what it counts; also the name of JSON's list of them

    @property
    def frame_labels(self) -> str:
        """The kind of labels that `teach` and `label` give a new folder."""
        return "points" if "points" in self.label_kinds else "boxes"


_VEHICLES = ["car", "truck", "bus", "motorcycle"]
_ROAD_USERS = ["person", "bicycle", "motorcycle", "car", "bus", "truck"]
_PEOPLE = {"person", "persons", "people", "pedestrian", "pedestrians", "human", "head"}

TASKS = {
    task.name: task
    for task in (
        Task("crowd", ("points", "boxes", "counts"), ["person"], True, "people"),
        Task("vehicle", ("boxes", "classes"), _VEHICLES, True, "vehicles"),
        Task("street", ("boxes",), _ROAD_USERS, True, "objects"),
        Task("viewpoint", ("angles",), [], unit="degrees"),
        Task("age", ("ages",), [], unit="years"),
    )
}
LIVE_TASKS = [name for name, task in TASKS.items() if task.live]


def is_person(name: str) -> bool:
    return name.casefold() in _PEOPLE


def get_task(name: str) -> Task:
    if name not in TASKS:
        raise InputError(f"There is no task {name!r}. Choose from {', '.join(TASKS)}.")
    return TASKS[name]
