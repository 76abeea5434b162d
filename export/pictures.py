"""Your own pictures: features, a projection and an HME in one file that takes pixels.

python pictures.py && edge-smmr predict pictures.onnx some-picture.png
"""

import cv2
import numpy as np
from sklearn.pipeline import make_pipeline

from edge_smmr import HME, MFA
from edge_smmr.export.estimators import export_estimator
from edge_smmr.features import HOG

rng = np.random.default_rng(0)
labels = rng.choice(["ring", "cross"], 120)
pictures = rng.integers(0, 40, (len(labels), 64, 64, 3), np.uint8)
for picture, label in zip(pictures, labels, strict=True):
    centre, size = rng.integers(26, 38, 2).tolist(), int(rng.integers(14, 22))
    if label == "ring":
        cv2.circle(picture, centre, size, (255, 255, 255), 3)
    else:
        cv2.drawMarker(picture, centre, (255, 255, 255), cv2.MARKER_CROSS, 2 * size, 3)

model = make_pipeline(HOG(), MFA(8), HME(depth=2, random_state=0)).fit(pictures, labels)
export_estimator(model, "pictures.onnx", examples=pictures)
cv2.imwrite("some-picture.png", pictures[0])
print("some-picture.png is a", labels[0])
