"""Importing an estimator registers it with skl2onnx, so `to_onnx` takes it like any other.

python with_skl2onnx.py
"""

from pathlib import Path

import numpy as np
from skl2onnx import to_onnx
from sklearn.datasets import make_moons
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from edge_smmr import HME

X, y = make_moons(300, noise=0.1, random_state=0)
model = make_pipeline(StandardScaler(), HME(gate="rbf", random_state=0)).fit(X, y)

# Without ai.onnx.ml operators, the file runs in cv2.dnn and OpenVINO too.
converted = to_onnx(model, X[:1].astype(np.float32), target_opset=17, black_op={"Scaler"})
Path("moons.onnx").write_bytes(converted.SerializeToString())
print(f"Training accuracy: {model.score(X, y):.1%}")
