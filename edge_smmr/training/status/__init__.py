"""Fitting a frame model's `status` and `novelty`."""
