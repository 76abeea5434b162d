"""Counting on a camera: `Counter` for an app's own frames, and the service behind the command."""

from edge_smmr.camera.counter import Counter
from edge_smmr.camera.result import Result
from edge_smmr.counting.alert import AlertSettings
from edge_smmr.counting.events import Crossing, Event, Movement, Reset, Visit
from edge_smmr.counting.lines import LineCount
from edge_smmr.counting.occupancy import OccupancySettings, Occupants
from edge_smmr.counting.sightings import Sighting
from edge_smmr.counting.tracks import Track

__all__ = [
    "AlertSettings",
    "Counter",
    "Crossing",
    "Event",
    "LineCount",
    "Movement",
    "OccupancySettings",
    "Occupants",
    "Reset",
    "Result",
    "Sighting",
    "Track",
    "Visit",
]
