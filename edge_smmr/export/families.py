"""The kinds of graph that a model.pkl can describe. Stored files name these keys for ever."""

from collections.abc import Callable
from typing import Any

from spox import Var

from edge_smmr.export import dense, pipelines

# Each takes the input and the stored parts, and gives the outputs by name.
FAMILIES: dict[str, Callable[[Var, Any], dict[str, Var]]] = {
    "dense_density": dense.density_outputs,
    "dense_boxes": dense.box_outputs,
    "dense_classes": dense.class_outputs,
    "dense_angle": dense.angle_outputs,
    "dense_age": dense.age_outputs,
    "pipeline_count": pipelines.count_outputs,
    "pipeline_classes": pipelines.class_outputs,
    "pipeline_angle": pipelines.angle_outputs,
    "pipeline_age": pipelines.age_outputs,
    "pipeline_table": pipelines.table_outputs,
}
