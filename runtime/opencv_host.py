"""Count people or vehicles in each frame of a video, with OpenCV 5 alone.

python opencv_host.py model.onnx video.mp4
"""

import json
import sys
from pathlib import Path

import cv2

# cv2.dnn has no call for a model's metadata, but it is stored in the file as plain JSON.
content = Path(sys.argv[1]).read_bytes()
info = json.JSONDecoder().raw_decode(content[content.rindex(b'{"task":') :].decode("latin-1"))[0]
answer = "scores" if info["classes"] else "count"

network = cv2.dnn.readNetFromONNX(sys.argv[1])
video = cv2.VideoCapture(sys.argv[2])
if not video.isOpened():
    sys.exit(f"Cannot read {sys.argv[2]}")
while (frame := video.read()[1]) is not None:
    network.setInput(cv2.resize(frame, info["input_size"])[None])  # no blobFromImage
    status, values = network.forward(["status", answer])
    if status.item():
        print(f"unknown ({info['statuses'][int(status.item())]})")
    else:
        count = (values >= info["threshold"]).sum() if answer == "scores" else values.item()
        print(f"count {count:.3f}")
