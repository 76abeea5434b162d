"""The preview page's data. A picture is encoded only when a viewer asks for one."""

import base64

from edge_smmr.camera.outputs.latest import Latest
from edge_smmr.camera.result import Layout, rounded
from edge_smmr.media import encode_jpeg, shrink_to_fit, size_of
from edge_smmr.web.server import Reply, Routes, json_reply, page

_LONGEST_SIDE = 960


def preview_routes(latest: Latest, layout: Layout) -> Routes:
    def state() -> Reply:
        result = latest.result
        plain = {"name": layout.name, "unit": "vehicles" if layout.has_vehicles else "people"}
        if result is None:
            return json_reply({**plain, "status": "offline", "smoothed": None, "history": []})
        seen: dict[str, object] = {}
        if (image := result.frame.image) is not None:
            seen = {
                "size": size_of(image),
                "picture": base64.b64encode(
                    encode_jpeg(shrink_to_fit(image, _LONGEST_SIDE), 75)
                ).decode(),
                "shapes": result.shapes.to_json(),
                "density": None
                if result.density is None
                else result.density.astype(float).round(4).tolist(),
                "vehicles": [vehicle.to_json() for vehicle in result.vehicles or []],
            }
        live = {
            "smoothed": rounded(result.smoothed),
            "alert": result.alert,
            "history": list(latest.history),
        }
        return json_reply({**plain, **result.counts_json(), **live, **seen})

    return {"GET /": lambda _: page("preview.html"), "GET /state": lambda _: state()}
