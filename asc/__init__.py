"""Acoustic scene classification in the shape of a Kaldi recipe."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that `asc --help` doesn't wait for numpy or scikit-learn.
_HOMES = {
    "AscError": "asc.base.errors",
    "Experiment": "asc.experiment",
    "train": "asc.experiment",
    "load_model": "asc.model.classifier",
    "SceneClassifier": "asc.estimator",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'asc' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)
