"""`edge-smmr bench`."""

import json
import re
from pathlib import Path
from typing import Annotated

from typer import Option

from edge_smmr.cli.options import Json, OnnxModel
from edge_smmr.errors import InputError


def command(
    model: OnnxModel,
    peer: Annotated[
        Path | None,
        Option(
            metavar="FILE.onnx", help="Any other ONNX file, whose network is timed in the same run."
        ),
    ] = None,
    size: Annotated[
        str | None,
        Option(metavar="WxH", help="The frame's size; the training footage's if not given."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Time a model on this machine, on one thread."""
    import cv2
    import numpy as np

    from edge_smmr.runtime import load
    from edge_smmr.runtime.timing import median_milliseconds, network_call

    cv2.setNumThreads(1)
    loaded = load(model, stretch=True)
    if size and not re.fullmatch(r"[1-9]\d{0,3}x[1-9]\d{0,3}", size):
        raise InputError(f"--size {size!r} should be like 1920x1080, with sides under 10000.")
    width, height = (
        map(int, size.split("x")) if size else loaded.info.frame_size or loaded.info.input_size
    )
    frame = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
    calls = {"network_ms": network_call(loaded.session)}
    if loaded.info.kind != "table":
        calls["predict_ms"] = lambda: loaded.predict(frame)
    if peer:
        calls["peer_ms"] = network_call(peer)
    times = median_milliseconds(calls)
    ours = times.get("predict_ms", times["network_ms"])
    if as_json:
        print(
            json.dumps(
                {
                    "size": [width, height],
                    **times,
                    **({"speedup": times["peer_ms"] / ours} if peer else {}),
                }
            )
        )
        return
    print(f"{times['network_ms']:8.3f} ms  the network alone")
    if "predict_ms" in times:
        print(
            f"{ours:8.3f} ms  predict on {width}x{height}, resize included: "
            f"{1000 / ours:.0f} a second"
        )
    if peer:
        print(
            f"{times['peer_ms']:8.3f} ms  {peer.name}, its network alone: "
            f"{times['peer_ms'] / ours:.1f} times as long"
        )
