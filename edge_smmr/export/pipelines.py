"""Graphs of the papers' recipes and of users' own pipelines: features, projections, a mixture."""

import spox.opset.ai.onnx.v17 as op
from spox import Var

from edge_smmr.export.dense import angle_of
from edge_smmr.export.parts import CountParts, PipelineParts, TableParts
from edge_smmr.export.status import watch
from edge_smmr.features.segments import foreground
from edge_smmr.graphs.ops import floats, ints, tile_bank
from edge_smmr.graphs.steps import run_steps


def table_outputs(x: Var, parts: TableParts) -> dict[str, Var]:
    values = run_steps(x, parts["steps"])
    return {parts["output"]: values.pop("value"), **values}


def class_outputs(image: Var, parts: PipelineParts) -> dict[str, Var]:
    return table_outputs(image, {"steps": parts["steps"], "output": "probabilities"})


def angle_outputs(image: Var, parts: PipelineParts) -> dict[str, Var]:
    values = run_steps(image, parts["steps"])
    return {"angle": angle_of(values["value"]), "gates": values["gates"]}


def age_outputs(image: Var, parts: PipelineParts) -> dict[str, Var]:
    values = run_steps(image, parts["steps"])
    return {"age": op.reshape(op.relu(values["value"]), ints(-1)), "gates": values["gates"]}


def count_outputs(image: Var, parts: CountParts) -> dict[str, Var]:
    """The regression gives only a count. It is spread over the foreground to make a `density`."""
    values = run_steps(image, parts["steps"])
    settings = parts["steps"][0]["settings"]
    mask = foreground(image, settings["background"], settings["roi"])
    weights = op.mul(op.add(mask, floats(1e-6 * settings["roi"])), floats(settings["perspective"]))
    cells = op.squeeze(op.average_pool(weights, kernel_shape=[4, 4], strides=[4, 4]), ints(1))
    count = op.relu(values["value"])
    share = op.div(cells, op.reduce_sum(cells, ints(1, 2)))
    return {
        "count": op.reshape(count, ints(-1)),
        "density": op.mul(share, op.unsqueeze(count, ints(2))),
        **watch(tile_bank(image, parts["first_filters"]), parts)[1],
        "gates": values["gates"],
    }
