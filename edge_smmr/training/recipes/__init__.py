"""One module a recipe. `edge_smmr.tasks` says which one a task and its labels use."""
