"""Short names for array types, and the few numerical helpers that every layer needs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]


def log_softmax(scores: Floats) -> Floats:
    """Normalise the last axis. scipy has this too, but costs a quarter second to import."""
    shifted = scores - scores.max(axis=-1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True)))


def log_shares(amounts: Floats) -> Floats:
    """Log of each amount's share of the last axis, finite even where an amount is zero."""
    return log_softmax(np.log(np.maximum(amounts, 1e-30)))


def overlapping(values: Array, length: int, hop: int = 1) -> Array:
    """A view of each `length` rows of a contiguous array, `hop` apart: (windows, length, ...).

    numpy's sliding_window_view takes ten times as long to make one.
    """
    shape = ((len(values) - length) // hop + 1, length, *values.shape[1:])
    return np.ndarray(shape, values.dtype, values, 0, (hop * values.strides[0], *values.strides))


def run_starts(values: Array) -> Ints:
    """Where each run of equal values begins."""
    return np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
