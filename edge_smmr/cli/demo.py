"""`edge-smmr demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from edge_smmr.cli.options import Effort
from edge_smmr.errors import InputError
from edge_smmr.tasks import get_task

if TYPE_CHECKING:
    from edge_smmr.evaluation.demo import Demo


def command(
    task: Annotated[str, Option(metavar="TASK", help="crowd, vehicle or street.")] = "crowd",
    effort: Effort = 1.0,
) -> None:
    """Train, export and count on a synthetic scene, under demo/. It takes a minute or a few."""
    from edge_smmr.evaluation.demo import Demo

    if not get_task(task).live:
        raise InputError(f"There is no demo of {task}. Choose crowd, vehicle or street.")
    demo = Demo(get_task(task), Path("demo") / task, effort)
    demo.make_model()
    (_show_study if task == "street" else _show_counts)(demo)
    print(f"For your own camera: edge-smmr start --task {task} my-camera.mp4")


def _show_study(demo: "Demo") -> None:
    from edge_smmr.evaluation.street_demo import study_junction

    figures = study_junction(demo.folder)
    print(f"Unseen footage of the synthetic crossroads:\n  {'':24}{'true':>6}{'counted':>9}")
    for name, truth, counted in figures:
        print(f"  {name:24}{round(truth, 1):6g}{round(counted, 1):9g}")
    print(f"Open {demo.folder / 'report.html'}. {demo.folder / 'camera.toml'} has its settings.")


def _show_counts(demo: "Demo") -> None:
    errors = []
    for result, truth in demo.count():
        if result.frame == 0:
            print("Unseen frames of the synthetic scene:\n  frame  true  counted")
        if result.frame % 25 == 0:
            counted = "unknown" if result.count is None else f"{result.count:.1f}"
            print(f"  {result.frame:5} {truth:5} {counted:>8}")
        if result.count is not None:
            errors.append(abs(result.count - truth))
    print(f"Mean absolute error on {len(errors)} frames: {sum(errors) / max(1, len(errors)):.2f}")
    print(f"Watch {demo.video}.")
