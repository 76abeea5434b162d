"""`edge-smmr demo`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from edge_smmr.cli.options import Effort
from edge_smmr.errors import InputError
from edge_smmr.tasks import get_task


def command(
    task: Annotated[str, Option(metavar="TASK", help="crowd or vehicle.")] = "crowd",
    effort: Effort = 1.0,
) -> None:
    """Train, export and count on a synthetic scene, under demo/. It takes under a minute."""
    from edge_smmr.evaluation.demo import Demo

    if not get_task(task).live:
        raise InputError(f"There is no demo of {task}. Choose crowd or vehicle.")
    demo = Demo(get_task(task), Path("demo") / task, effort)
    errors = []
    for result, truth in demo.run():
        if result.frame == 0:
            print("Unseen frames of the synthetic scene:\n  frame  true  counted")
        if result.frame % 25 == 0:
            counted = "unknown" if result.count is None else f"{result.count:.1f}"
            print(f"  {result.frame:5} {truth:5} {counted:>8}")
        if result.count is not None:
            errors.append(abs(result.count - truth))
    print(f"Mean absolute error on {len(errors)} frames: {sum(errors) / max(1, len(errors)):.2f}")
    print(
        f"Watch {demo.video}. For your own camera: "
        f"edge-smmr teach --task {task} --source my-camera.mp4"
    )
