"""The default frame recipes with one thing changed."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.altered import ORDINARY
from benchmarks.common import Bench, table
from benchmarks.conditions import summary, under_conditions
from edge_smmr.data.dataset import Dataset
from edge_smmr.data.folder import read_folder
from edge_smmr.export.trained import Trained
from edge_smmr.export.writer import write_onnx
from edge_smmr.runtime import load
from edge_smmr.training.recipes import boxes, crowd
from edge_smmr.training.settings import Settings
from edge_smmr.training.weather import effects

_OVERLAYS = ("as is", "clock", "spider's web", "rain")


def run(bench: Bench) -> None:
    header = ["Experts", "Test MAE", "Mean MAE in ordinary conditions", "Share of the count"]
    table("The mixture, on pets", header, _mixture(bench))
    without = _trained(bench, "no-overlays", 0, _without_overlays)
    tallies = under_conditions(bench, "pets", [bench.model("pets"), without], _OVERLAYS)
    rows = ([name, *(summary([tally]) for tally in row)] for name, row in tallies.items())
    table("A kind held out of training, on pets", ["Condition", "Default", "No overlays"], rows)
    people = _trained(bench, "boxes", 0, boxes.train)
    tally = under_conditions(bench, "pets", [people], ["as is"])["as is"][0]
    row = [summary([tally]), float(np.mean(tally.errors))]
    table("The box recipe on pets' people", ["F1", "Count MAE"], [row])


def _trained(
    bench: Bench, name: str, seed: int, train: Callable[[Dataset, Settings], Trained]
) -> Path:
    path = bench.out / f"pets-{name}-{seed}.onnx"
    if not path.exists():
        write_onnx(train(read_folder(bench.data / "pets/train"), Settings(seed)), path)
    return path


def _one_expert(dataset: Dataset, settings: Settings) -> Trained:
    return crowd.train(dataset, settings, replace(crowd.ARCHITECTURE, experts=1))


def _without_overlays(dataset: Dataset, settings: Settings) -> Trained:
    """Neither the model nor its status ever sees text, threads or rain."""
    kept = [pair for pair in effects.EFFECTS if pair[0] is not effects.overlay]
    with patch.object(effects, "EFFECTS", kept):
        return crowd.train(dataset, settings)


def _mixture(bench: Bench) -> Iterator[list[object]]:
    single = [_trained(bench, "one-expert", seed, _one_expert) for seed in range(bench.seeds)]
    paths = [*bench.models("pets"), *single]
    clean = np.array([bench.scores(path, "pets")["mae"] for path in paths])
    tallies = under_conditions(bench, "pets", paths, list(ORDINARY))
    altered = np.nanmean([[tally.score for tally in row] for row in tallies.values()], axis=0)
    for name, part in (("4", slice(bench.seeds)), ("1", slice(bench.seeds, None))):
        shown = (
            f"{scores.mean():.3f} ({', '.join(f'{score:.3f}' for score in scores)})"
            for scores in (clean[part], altered[part])
        )
        yield [name, *shown, "; ".join(_shares(bench, path) for path in paths[part])]


def _shares(bench: Bench, path: Path) -> str:
    """Each expert's gate, averaged over where the people are."""
    model, total = load(path), 0
    for _, image in read_folder(bench.data / "pets/test").images():
        outputs = model.outputs(image)
        _, rows, columns = outputs["gates"].shape
        people = outputs["density"].reshape(rows, 2, columns, 2).sum(axis=(1, 3))
        total += (outputs["gates"] * people).sum(axis=(1, 2))
    return ", ".join(f"{share:.0%}" for share in total / np.sum(total))
