"""Image features, each defined once as an ONNX graph, as scikit-learn transformers."""

from edge_smmr.features.bif import BIF
from edge_smmr.features.hog import HOG
from edge_smmr.features.second_moments import SecondMoments
from edge_smmr.features.segments import SegmentFeatures

__all__ = ["BIF", "HOG", "SecondMoments", "SegmentFeatures"]
