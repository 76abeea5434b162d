"""Frames from videos, stills, streams and devices."""
