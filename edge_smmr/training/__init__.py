"""Recipes, teaching, evaluation and the model.pkl format."""
