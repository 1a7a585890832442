"""Diagonal Gaussian mixtures for many states, as flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from asc.base.arrays import Floats, Ints

_BLOCK_VALUES = 2**19  # of the (gaussians, frames) matrix, so that it stays in the cache
_SPLIT_DEVIATIONS = 0.2


def expand(frames: Floats, centre: Floats) -> Floats:
    """[x, x², 1] of centred frames. Without centring, float32 would cancel the variance away."""
    dim = frames.shape[1]
    expanded = np.ones((len(frames), 2 * dim + 1), np.float32)
    np.subtract(frames, centre.astype(np.float32), out=expanded[:, :dim])
    np.square(expanded[:, :dim], out=expanded[:, dim:-1])
    return expanded


@dataclass(frozen=True)
class Gaussians:
    """State s owns rows offsets[s] to offsets[s + 1]."""

    weights: Floats
    means: Floats
    variances: Floats
    offsets: Ints

    @classmethod
    def concatenate(cls, parts: Sequence["Gaussians"]) -> "Gaussians":
        return cls(
            np.concatenate([part.weights for part in parts]),
            np.concatenate([part.means for part in parts]),
            np.concatenate([part.variances for part in parts]),
            np.cumsum([0, *np.concatenate([part.sizes for part in parts])]),
        )

    @property
    def sizes(self) -> Ints:
        return np.diff(self.offsets)

    def by_state(self) -> list["Gaussians"]:
        return [
            Gaussians(
                self.weights[first:last],
                self.means[first:last],
                self.variances[first:last],
                np.array([0, last - first]),
            )
            for first, last in pairwise(self.offsets)
        ]

    def projection(self, centre: Floats) -> Floats:
        """(gaussians, 2 dim + 1), whose product with `expand` is log(weight × density)."""
        means, precisions = self.means - centre, 1 / self.variances
        constant = np.log(2 * np.pi * self.variances) + np.square(means) * precisions
        columns = [means * precisions, -precisions / 2, np.log(self.weights) - constant.sum(1) / 2]
        return np.column_stack(columns).astype(np.float32)

    @cached_property
    def _centred(self) -> tuple[Floats, Floats]:
        centre = np.average(self.means, axis=0, weights=self.weights)
        return centre, self.projection(centre)

    def log_likelihoods(self, frames: Floats) -> Floats:
        """(frames, states)."""
        from asc.hmm.kernels import mix  # late, so that loading a model needs no numba

        centre, projection = self._centred
        expanded = expand(frames, centre)
        result = np.empty((len(frames), len(self.sizes)), np.float32)
        step = max(256, _BLOCK_VALUES // len(projection))
        for first in range(0, len(frames), step):
            peaks, sums = mix(projection @ expanded[first : first + step].T, self.offsets)
            result[first : first + step] = (peaks + np.log(sums)).T
        return result

    def best_gaussians(self, frames: Floats) -> Ints:
        """The Gaussian with the highest density at each frame. Bao et al., equation 3."""
        centre, projection = self._centred
        weighted = expand(frames, centre) @ projection.T
        return np.asarray((weighted - np.log(self.weights, dtype=np.float32)).argmax(axis=1))

    def split(self, total: int, occupancy: Floats, rng: np.random.Generator) -> "Gaussians":
        """Grow to `total` by halving the heaviest Gaussians, given each state's frame count."""
        sizes = self.sizes
        for _ in range(total - len(self.weights)):
            # The square root lets busy states grow faster without starving rare ones.
            sizes[np.argmax(np.sqrt(occupancy) / (sizes + 1))] += 1
        states = zip(self.by_state(), sizes, strict=True)
        return Gaussians.concatenate([_split_state(state, size, rng) for state, size in states])


def _split_state(state: Gaussians, size: int, rng: np.random.Generator) -> Gaussians:
    weights, means, variances = list(state.weights), list(state.means), list(state.variances)
    while len(weights) < size:
        heaviest = int(np.argmax(weights))
        deviation = np.sqrt(variances[heaviest])
        nudge = _SPLIT_DEVIATIONS * deviation * rng.choice([-1, 1], len(deviation))
        weights[heaviest] /= 2
        weights.append(weights[heaviest])
        variances.append(variances[heaviest])
        means.append(means[heaviest] + nudge)
        means[heaviest] = means[heaviest] - nudge
    return Gaussians(np.array(weights), np.array(means), np.array(variances), np.array([0, size]))
