"""Your own table of numbers: fit an SMMR, pickle it, and export it from the command line.

python regression.py && edge-smmr export regression.pkl
"""

import pickle
from pathlib import Path

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from edge_smmr import SMMR
from edge_smmr.models.selection import tune

rng = np.random.default_rng(0)
X = rng.uniform(-1, 1, (400, 2))
y = np.where(X[:, 0] > 0, 3 + X[:, 1], -2 * X[:, 1]) + rng.normal(0, 0.05, len(X))

model, tried = tune(make_pipeline(StandardScaler(), SMMR(random_state=0)), X, y)
print("Best settings, and their error:", min(tried, key=lambda pair: pair[1]))
Path("regression.pkl").write_bytes(pickle.dumps(model))
