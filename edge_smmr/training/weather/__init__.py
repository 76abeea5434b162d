"""Photometric augmentation for frames and crops: light, air, lens and sensor."""

from edge_smmr.training.weather.effects import weather

__all__ = ["weather"]
