"""One JSON object a frame, on standard output."""

import threading

import orjson

from edge_smmr.camera.outputs.stdout import StandardOutput
from edge_smmr.camera.result import Layout, Result, iso_time, rounded


def encode_result(result: Result, layout: Layout) -> bytes:
    frame = result.frame
    plain = {"frame": frame.index, "time": round(frame.time, 3), **result.counts_json()}
    if result.novelty is not None:
        plain["novelty"] = rounded(result.novelty)
    if frame.file:
        plain["file"] = printable(frame.file)
    if layout.has_vehicles:
        plain["vehicles"] = result.vehicles and [vehicle.to_json() for vehicle in result.vehicles]
    if layout.has_alert:
        plain["alert"] = result.alert
    if layout.is_live:
        plain["timestamp"] = iso_time(result.clock, "milliseconds")
        plain["smoothed"], plain["dropped"] = rounded(result.smoothed), frame.dropped
    return orjson.dumps(plain, option=orjson.OPT_APPEND_NEWLINE)


def printable(path: str) -> str:
    """A file name need not be valid text, but JSON must be."""
    return path.encode(errors="replace").decode()


class JsonLines:
    def __init__(self, layout: Layout, stop: threading.Event) -> None:
        self._layout = layout
        self._out = StandardOutput(layout.is_live, stop)

    def write(self, result: Result) -> None:
        self._out.put(encode_result(result, self._layout))

    def close(self) -> None:
        self._out.close()
