"""Compiled loops over (gaussians, frames) blocks. Frames run along rows, so they vectorise."""

import numpy as np

from asc.base.arrays import Floats, Ints
from asc.hmm.compiled import compiled

_LOG2_E, _LOWEST, _ZERO = np.float32(np.log2(np.e)), np.float32(-40), np.float32(0)
#: Least-squares fit of 2**x on [-1/2, 1/2], good to float32's precision.
_C5, _C4, _C3, _C2, _C1, _C0 = np.polyfit(
    nodes := np.cos(np.linspace(0, np.pi, 64)) / 2, 2**nodes, 5
).astype(np.float32)


@compiled
def _exp(value: np.float32) -> np.float32:
    """exp of a value below zero, floored at 2**-40. libm's would stop the loop vectorising."""
    power = max(value * _LOG2_E, _LOWEST)
    whole = np.rint(power)
    rest = power - whole
    scale = np.int32((np.int32(whole) + np.int32(127)) << np.int32(23)).view(np.float32)
    return scale * (((((_C5 * rest + _C4) * rest + _C3) * rest + _C2) * rest + _C1) * rest + _C0)


@compiled
def mix(block: Floats, offsets: Ints) -> tuple[Floats, Floats]:
    """Each state's highest log-likelihood and its sum relative to that, both (states, frames).

    `block` is left holding each Gaussian's likelihood relative to its state's highest.
    """
    states, frames = len(offsets) - 1, block.shape[1]
    peaks = np.full((states, frames), -np.inf, np.float32)
    sums = np.zeros((states, frames), np.float32)
    for state in range(states):
        peak, total = peaks[state], sums[state]
        for gaussian in range(offsets[state], offsets[state + 1]):
            row = block[gaussian]
            for frame in range(frames):
                peak[frame] = max(peak[frame], row[frame])
        for gaussian in range(offsets[state], offsets[state + 1]):
            row = block[gaussian]
            for frame in range(frames):
                row[frame] = _exp(row[frame] - peak[frame])
                total[frame] += row[frame]
    return peaks, sums
