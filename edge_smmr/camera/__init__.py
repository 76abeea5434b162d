"""From a source of frames to counts, tracks and outputs."""
