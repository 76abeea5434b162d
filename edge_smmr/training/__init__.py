"""From a data set to a trained model: recipes, examples, weather and descent."""
