"""Deltas and accelerations as Kaldi's add-deltas makes them."""

from functools import cache

import numpy as np

from asc.base.arrays import Floats, overlapping


@cache
def delta_filters(window: int, order: int = 2) -> Floats:
    """(order + 1, taps). Each acts on the statics: deltas of deltas would differ at the edges."""
    slope = np.arange(-window, window + 1.0)
    filters = [np.ones(1)]
    for _ in range(order):
        filters.append(np.convolve(filters[-1], slope / np.square(slope).sum()))
    taps = len(filters[-1])
    return np.array([np.pad(row, (taps - len(row)) // 2) for row in filters], np.float32)


def repeat_edges(frames: Floats, count: int) -> Floats:
    return frames.take(np.arange(-count, len(frames) + count), axis=0, mode="clip")


def add_deltas(statics: Floats, window: int, order: int = 2) -> Floats:
    """(frames, dim) to (frames, (order + 1) * dim)."""
    filters = delta_filters(window, order)
    padded = repeat_edges(statics.astype(np.float32, copy=False), window * order)
    return (filters @ overlapping(padded, filters.shape[1])).reshape(len(statics), -1)
