"""Starting a camera from the totals and occupancies that its history holds."""

from collections import Counter
from dataclasses import replace

from edge_smmr.camera.loop import Camera
from edge_smmr.counting.frozen import FrozenDict
from edge_smmr.counting.tally import Sum, Tally
from edge_smmr.history.store import Store


def carry_on(store: Store, camera: Camera, until: int) -> None:
    """From what came up to `until`."""
    layout, tally = camera.counter.layout, Tally()
    crossings, visits = Counter[tuple[str, str, str]](), dict.fromkeys(layout.zones, Sum())
    for kind, name, detail, label, number, value in store.totals(until):
        if kind == "crossing" and number and name in layout.lines:
            crossings[name, detail, label] += number
        elif kind == "movement" and number and {name, detail} <= set(layout.lines):
            tally = tally.with_movements(name, detail, label, number)
        elif kind == "visit" and name in visits:
            visits[name] = Sum(visits[name].number + number, visits[name].total + value)
    camera.counter.carry_on(crossings, replace(tally, visits=FrozenDict(visits)))
    for occupancy in camera.counter.building.occupancies:
        if occupancy.owner == layout.name and (last := store.level(occupancy.name, until)):
            moment, level, drift = last
            occupancy.carry_on(level, drift, moment / 1000)
