"""Fitted parts to one checked ONNX file."""
