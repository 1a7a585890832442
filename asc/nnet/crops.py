"""Stretches of a spectrogram of one fixed length, from clips of any."""

from typing import TYPE_CHECKING

import numpy as np

from asc.base.arrays import Floats, Ints

if TYPE_CHECKING:
    import torch

    from asc.nnet.buffers import Buffer


def fill_to(matrix: Floats, frames: int) -> Floats:
    """A clip that is too short repeats."""
    return matrix if len(matrix) >= frames else matrix[np.arange(frames) % len(matrix)]


def random_crops(
    buffer: "Buffer", chosen: Ints, frames: int, rng: np.random.Generator
) -> "torch.Tensor":
    """(crops, frames, bands), one from each chosen clip of the buffer."""
    offsets = rng.integers(buffer.lengths[chosen] - frames + 1)
    return buffer.windows(buffer.starts[chosen] + offsets, frames)


def covering_crops(matrix: Floats, frames: int) -> Floats:
    """The fewest evenly spaced crops that leave out no more than a scrap of the clip."""
    count = max(1, int(np.ceil(len(matrix) / frames - 0.05)))
    starts = np.linspace(0, len(matrix) - frames, count).astype(int)
    return np.stack([matrix[start : start + frames] for start in starts])
