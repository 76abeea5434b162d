"""Pieces of ONNX graph that models, features and export share."""
