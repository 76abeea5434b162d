"""The mixtures and the projection, as estimators."""
