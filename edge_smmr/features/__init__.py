"""Image features, each defined once as an ONNX graph."""
