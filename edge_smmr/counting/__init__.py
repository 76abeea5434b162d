"""Sightings, tracks, lines, zones and events. Nothing here reads or writes."""
