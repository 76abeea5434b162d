"""The message that makes a camera appear in Home Assistant."""

import json
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import permutations
from typing import Any

from edge_smmr import __version__
from edge_smmr.camera.result import MAIN_ALERT, Layout
from edge_smmr.counting.events import DIRECTIONS


def slug(name: str) -> str:
    """A topic level or identifier. Different names never share one."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", name)[:60]
    return plain if plain == name else f"{plain.strip('_')}_{zlib.crc32(name.encode()):08x}"


_MOST_TURNING = 8  # lines; each pair of them is an entity
_Entity = tuple[str, str, str, dict[str, Any]]  # its key, name, template, and more


def _at(*keys: str) -> str:
    """A template for that part of the state."""
    return "value_json" + "".join(f"[{json.dumps(key, ensure_ascii=False)}]" for key in keys)


def _entities(layout: Layout) -> Iterator[_Entity]:
    """A template that gives None makes its entity unknown."""

    def gauge(unit: str = layout.unit, **more: str) -> dict[str, Any]:
        fixed = {"state_class": "measurement", "suggested_display_precision": 0}
        return fixed | {"unit_of_measurement": unit, **more}

    total = {"state_class": "total_increasing", "unit_of_measurement": layout.unit}
    seconds = gauge("s", device_class="duration")
    yield "count", layout.unit.title(), "value_json.smoothed", gauge()
    yield "status", "Status", "value_json.status", {"entity_category": "diagnostic"}
    for label in layout.own_classes:
        yield f"class_{slug(label)}", label, _of_class(_at("classes"), label), gauge()
    for name in layout.zones:
        key = slug(name)
        yield f"zone_{key}", name, _at("zones", name), gauge()
        for label in layout.own_classes:
            found = _of_class(_at("zone_classes", name), label)
            yield f"zoneclass_{key}_{slug(label)}", f"{name} {label}", found, gauge()
        if layout.is_followed:
            yield f"waiting_{key}", f"{name} longest wait", _at("waiting", name), seconds
            yield f"visits_{key}", f"{name} visits", _at("visits", name, "count"), total
            yield f"stay_{key}", f"{name} last visit", _at("visits", name, "last"), seconds
    for name in layout.lines:
        key, line = slug(name), _at("lines", name)
        counting = f"if {line} and {line}.status == 'ok' else None"
        for way in DIRECTIONS:
            totals = _at("lines", name, way)
            yield (
                f"line_{key}_{way}",
                f"{name} {way}",
                f"({totals}.values() | sum) {counting}",
                total,
            )
            for label in layout.own_classes:
                found = f"({_of_class(totals, label)}) {counting}"
                yield f"lineclass_{key}_{way}_{slug(label)}", f"{name} {way} {label}", found, total
        if layout.has_speeds:
            speed = gauge("km/h", device_class="speed")
            yield f"speed_{key}", f"{name} last speed", _at("speeds", name), speed
    for pair in permutations(layout.lines, 2) if len(layout.lines) <= _MOST_TURNING else ():
        cell = "".join(f".get({json.dumps(name, ensure_ascii=False)}, dict())" for name in pair)
        moved = f"value_json.movements{cell}.values() | sum"
        yield f"movement_{slug(' '.join(pair))}", " to ".join(pair), moved, total
    for name in layout.occupancies:
        for part, title in (("count", f"{name} occupancy"), ("drift", f"{name} drift")):
            yield f"occupancy_{part}_{slug(name)}", title, _at("occupancy", name, part), gauge()
    for name in layout.alerts:
        is_main = name == MAIN_ALERT
        value = _at(name) if is_main else _at("alerts", name)
        state = f"None if {value} is none else 'ON' if {value} else 'OFF'"
        key, title = (name, "Occupancy alert") if is_main else (f"alert_{slug(name)}", name)
        yield key, title, state, {"platform": "binary_sensor"}


def _of_class(counts: str, label: str) -> str:
    return f"None if {counts} is none else {counts}.get({json.dumps(label, ensure_ascii=False)}, 0)"


def discovery(
    camera: str, layout: Layout, topic: str, will: str, interval: float
) -> dict[str, Any]:
    """`will` is the connection's topic."""
    device, own = f"edge_smmr_{slug(camera)}", f"{topic}/availability"
    availability: dict[str, Any] = {"availability_topic": own}
    if will != own:
        availability = {
            "availability": [{"topic": own}, {"topic": will}],
            "availability_mode": "all",
        }
    components = {
        key: {
            "platform": "sensor",
            "name": name,
            "unique_id": f"{device}_{key}",
            "value_template": f"{{{{ {expression} }}}}",
            "expire_after": round(3 * interval + 30),
            **more,
        }
        for key, name, expression, more in _entities(layout)
    }
    return {
        "device": {
            "identifiers": [device],
            "name": camera,
            "model": f"edge-smmr {layout.task}",
        },
        "origin": {"name": "edge-smmr", "sw_version": __version__},
        "components": components,
        "state_topic": f"{topic}/state",
        **availability,
    }


def removals(old: bytes, new: dict[str, Any]) -> dict[str, Any]:
    """The components that only the old message has, as Home Assistant is told to remove them."""
    with suppress(ValueError, KeyError, TypeError, AttributeError):  # anyone can publish there
        gone = (
            item
            for item in json.loads(old)["components"].items()
            if item[0] not in new["components"]
        )
        return {key: {"platform": component["platform"]} for key, component in gone}
    return {}
