"""Count people and classify vehicles on a cheap device."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# onnxruntime reads this at its first import; its API switch comes too late.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__version__ = "0.1.0"
__all__ = ["HME", "MFA", "SMMR"]

if TYPE_CHECKING:
    from edge_smmr.models.hme import HME
    from edge_smmr.models.mfa import MFA
    from edge_smmr.models.smmr import SMMR


def __getattr__(name: str) -> Any:
    """Import an estimator on first use: a device has no scikit-learn."""
    if name in __all__:
        return getattr(import_module(f"edge_smmr.models.{name.lower()}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
