"""The message that makes a camera appear in Home Assistant."""

import json
import re
import zlib
from contextlib import suppress
from typing import Any

from edge_smmr import __version__
from edge_smmr.camera.result import Layout


def slug(name: str) -> str:
    """A topic level or identifier. Different names never share one."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", name)[:60]
    return plain if plain == name else f"{plain.strip('_')}_{zlib.crc32(name.encode()):08x}"


def discovery(
    camera: str, layout: Layout, topic: str, will: str, interval: float
) -> dict[str, Any]:
    """A template that gives None makes its entity unknown. `will` is the connection's topic."""
    device, unit, own = f"edge_smmr_{slug(camera)}", layout.unit, f"{topic}/availability"
    availability: dict[str, Any] = {"availability_topic": own}
    if will != own:
        availability = {
            "availability": [{"topic": own}, {"topic": will}],
            "availability_mode": "all",
        }
    gauge = {
        "state_class": "measurement",
        "unit_of_measurement": unit,
        "suggested_display_precision": 0,
    }
    total = {"state_class": "total_increasing", "unit_of_measurement": unit}

    def entity(key: str, name: str, expression: str, **more: Any) -> dict[str, Any]:
        fixed = {"platform": "sensor", "name": name, "unique_id": f"{device}_{key}"}
        template = {
            "value_template": f"{{{{ {expression} }}}}",
            "expire_after": round(3 * interval + 30),
        }
        return {key: fixed | template | more}

    def quoted(name: str) -> str:
        return json.dumps(name, ensure_ascii=False)

    components = entity("count", unit.title(), "value_json.smoothed", **gauge)
    components |= entity("status", "Status", "value_json.status", entity_category="diagnostic")
    for name in layout.zones:
        components |= entity(
            f"zone_{slug(name)}", name, f"value_json.zones[{quoted(name)}]", **gauge
        )
    for name in layout.lines:
        line = f"value_json.lines[{quoted(name)}]"
        for way in ("in", "out"):
            expression = (
                f"({line}['{way}'].values() | sum) if {line} and {line}.status == 'ok' else None"
            )
            components |= entity(f"line_{slug(name)}_{way}", f"{name} {way}", expression, **total)
    if layout.has_alert:
        expression = "None if value_json.alert is none else 'ON' if value_json.alert else 'OFF'"
        components |= entity("alert", "Occupancy alert", expression, platform="binary_sensor")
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
