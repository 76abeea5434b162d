"""Which model to run when none is named."""

import shlex
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path

from edge_smmr.errors import InputError
from edge_smmr.files import STUDY
from edge_smmr.images import list_files
from edge_smmr.runtime import Model, load
from edge_smmr.sources.urls import redact
from edge_smmr.tasks import LIVE_TASKS

_LARGEST_MODEL = 20 * 2**20  # so that other people's big files are not opened to be passed over


def teach_command(task: str, source: str, output: str) -> str:
    return _command(["teach", "--task", task, "--source"], source, "-o", output)


def _command(before: list[str], source: str, *after: str) -> str:
    hidden = redact(source, "${CAMERA_PASSWORD}")
    command = shlex.join(["edge-smmr", *before, hidden, *after])
    return command if hidden == source else f"{command}  (with the password in CAMERA_PASSWORD)"


def load_for_task(path: Path, task: str | None, stretch: bool) -> Model:
    model = load(path, stretch)
    if task and model.info.task != task:
        raise InputError(
            f"{path} is a {model.info.task} model, but the task is {task}. "
            f"Give a {task} model, or change --task."
        )
    return model


def find_model(
    task: str | None, source: str, stretch: bool, other_than: Path | None = None
) -> Model:
    """The one model for the task in the working directory or, with none there, in the user's
    folder or in that of `start`."""
    tasks = [task] if task else LIVE_TASKS
    kind = " or ".join(tasks)
    folders = [Path(), user_data_path("edge-smmr", appauthor=False), STUDY]
    problems = []
    for folder in filter(Path.is_dir, folders):
        found = []
        for path in list_files(folder, {".onnx"}):
            with suppress(OSError):
                if path.stat().st_size > _LARGEST_MODEL or (
                    other_than and path.samefile(other_than)
                ):
                    continue
                try:
                    found.append(load(path, stretch))
                except InputError as error:
                    problems.append(f"\n{error}")
        found = [model for model in found if model.info.task in tasks]
        if len(found) > 1:
            choices = "".join(f"\n  --model {shlex.quote(model.name)}" for model in found)
            raise InputError(f"There are several {kind} models. Add one of:{choices}")
        if found:
            return found[0]
    unexported = [
        path for path in list_files(Path(), {".pkl"}) if not path.with_suffix(".onnx").exists()
    ]
    export = (
        f"\nor export the one you trained:\n  edge-smmr export {shlex.quote(str(unexported[0]))}"
        if unexported
        else ""
    )
    start = _command(["start", "--task", tasks[0]], source)
    is_taken = Path("model.pkl").exists() or Path("model.onnx").exists()
    teach = teach_command(tasks[0], source, f"{tasks[0]}.pkl" if is_taken else "model.pkl")
    raise InputError(
        f"There is no {kind} model here or in {folders[1]}. Make one, on a desktop:\n  "
        f"{start}\nor, for the model alone:\n  {teach}{export}{''.join(problems)}"
    )
