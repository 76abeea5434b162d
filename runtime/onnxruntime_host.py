"""Run an exported model with onnxruntime, without edge-smmr. OpenCV only reads and resizes.

python onnxruntime_host.py model.onnx picture.jpg
"""

import json
import os
import sys

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # before the import

import cv2
import onnxruntime

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1  # more would only spin
session = onnxruntime.InferenceSession(sys.argv[1], options)
info = json.loads(session.get_modelmeta().custom_metadata_map["edge_smmr"])

picture = cv2.imread(sys.argv[2])
if picture is None:
    sys.exit(f"Cannot read {sys.argv[2]}")
names = [output.name for output in session.get_outputs()]
values = session.run(names, {"image": cv2.resize(picture, info["input_size"])[None]})
outputs = {name: value[0] for name, value in zip(names, values, strict=True)}

status = info["statuses"][int(outputs["status"])] if "status" in outputs else "ok"
if status != "ok":
    print(f"unknown ({status})")  # the other outputs mean nothing
elif "boxes" in outputs:
    height, width = picture.shape[:2]
    for index in (outputs["scores"] >= info["threshold"]).nonzero()[0]:
        box = outputs["boxes"][index] * (width, height, width, height)
        print(info["classes"][outputs["probabilities"][index].argmax()], *box.round(1))
elif "probabilities" in outputs:
    best = outputs["probabilities"].argmax()
    is_sure = outputs["probabilities"][best] >= info["threshold"]
    print(info["classes"][best] if is_sure else "unknown")
else:
    print(*(f"{name} {outputs[name]:.3f}" for name in ("count", "angle", "age") if name in outputs))
