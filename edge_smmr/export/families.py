"""The kinds of graph that a model.pkl can describe. Stored files name these keys for ever."""

# Family -> "module:function" under edge_smmr.export. Each function takes the input Var and the
# stored parts, and gives the output Vars by name.
FAMILIES = {
    "dense_density": "dense:density_outputs",
    "dense_boxes": "dense:box_outputs",
    "dense_classes": "dense:class_outputs",
    "dense_angle": "dense:angle_outputs",
    "dense_age": "dense:age_outputs",
    "pipeline_count": "pipelines:count_outputs",
    "pipeline_classes": "pipelines:class_outputs",
    "pipeline_angle": "pipelines:angle_outputs",
    "pipeline_age": "pipelines:age_outputs",
    "pipeline_table": "pipelines:table_outputs",
}
