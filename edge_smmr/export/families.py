"""The kinds of graph that a model.pkl can describe. Stored files name these keys for ever."""

# Family -> "module:function" under edge_smmr.export. Each function takes the `image` Var and the
# stored parts, and gives the output Vars by name.
FAMILIES = {
    "dense_density": "dense:density_outputs",
    "dense_boxes": "dense:box_outputs",
}
