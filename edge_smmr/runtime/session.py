"""The one place that opens an onnxruntime session."""

from pathlib import Path

import onnxruntime as ort

from edge_smmr.errors import InputError


def open_session(model: Path | bytes, threads: int = 1) -> ort.InferenceSession:
    """One thread by default: idle pool threads spin, and a small model gains nothing from them."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.log_severity_level = 4  # failures arrive as exceptions
    providers = ["CPUExecutionProvider"]
    if isinstance(model, bytes):
        return ort.InferenceSession(model, options, providers=providers)
    if not model.is_file():
        raise InputError(f"There is no model file {model}. Check the path.")
    if model.suffix.lower() in {".pkl", ".joblib"}:
        raise InputError(f"{model} is not exported yet. Run `edge-smmr export {model}` first.")
    try:
        return ort.InferenceSession(model.read_bytes(), options, providers=providers)
    except OSError:
        raise
    except Exception as error:  # onnxruntime's error types share no other base
        raise InputError(
            f"{model} is truncated, not an ONNX file, or from a newer release. "
            "Copy or export it again."
        ) from error
