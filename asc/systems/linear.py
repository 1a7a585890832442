"""stats and embed: a vector for each segment, into a shrinkage linear discriminant."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from asc.base.arrays import Array, Floats
from asc.base.settings import Settings
from asc.features.clips import Clips
from asc.systems.part import Training

_BLOCK_ROWS = 2048


class _Scatter:
    """The sum of outer products of rows that arrive a few at a time."""

    def __init__(self, dim: int) -> None:
        self._sum, self._rows = np.zeros((dim, dim)), 0
        self._waiting: list[Floats] = []

    def add(self, rows: Floats) -> None:
        self._waiting.append(rows)
        self._rows += len(rows)
        if self._rows >= _BLOCK_ROWS:
            self.total()

    def total(self) -> Floats:
        if self._waiting:
            block = np.concatenate(self._waiting, dtype=np.float32)
            self._sum += block.T @ block
            self._waiting, self._rows = [], 0
        return self._sum


def _recordings(clips: Clips) -> Iterator[Array]:
    """The clips of each class in each recording."""
    groups = clips.recordings * clips.classes + clips.labels
    order = np.argsort(groups, kind="stable")
    yield from np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)


@dataclass(frozen=True)
class Discriminant:
    """Classes are equally likely, whatever their sizes."""

    weights: Floats  # (dim, classes)
    biases: Floats

    @classmethod
    def fit(cls, clips: Clips, streams: Sequence[str], shrinkage: float) -> Self:
        """In one pass, from sums whose size doesn't grow with the clips."""
        from scipy.linalg import solve

        # Centred, or float32 products would cancel the variance away.
        centre = np.concatenate(list(clips.spread(600).each(streams[0]))).mean(axis=0)
        scatters = _Scatter(len(centre)), _Scatter(len(centre))  # of segments, and of recordings
        sums, counts = np.zeros((2, clips.classes, len(centre))), np.zeros((2, clips.classes))
        for group in _recordings(clips):
            total, count, label = np.zeros(len(centre)), 0, clips.labels[group[0]]
            for rows in (clips.read(name, clip) - centre for clip in group for name in streams):
                scatters[0].add(rows)
                total, count = total + rows.sum(axis=0), count + len(rows)
            scatters[1].add(total[None] / count)
            sums[:, label] += total, total / count
            counts[:, label] += count, 1

        # What varies between the recordings of a class counts twice: new audio is a new recording.
        means, covariance = sums[0] / counts[0][:, None], np.zeros((len(centre),) * 2)
        for scatter, own_sums, own_counts in zip(scatters, sums, counts, strict=True):
            cross = (own_sums - own_counts[:, None] * means / 2).T @ means
            covariance += (scatter.total() - cross - cross.T) / own_counts.sum()
        variances = np.maximum(np.diag(covariance), 0)
        covariance *= 1 - shrinkage
        np.fill_diagonal(covariance, variances + 1e-4 + 1e-5 * np.square(means).mean(axis=0))
        middle = means.mean(axis=0)
        weights = solve(covariance, (means - middle).T, assume_a="pos", check_finite=False)
        biases = -(((means + middle) / 2 + centre) * weights.T).sum(axis=1)
        return cls(weights, biases)

    def apply(self, clip: Mapping[str, Array], settings: Settings) -> Floats:
        (segments,) = clip.values()
        return segments.mean(axis=0) @ self.weights + self.biases


@dataclass(frozen=True)
class Stats(Discriminant):
    @classmethod
    def train(cls, data: Training) -> Self:
        # The scale and the floor of somebody's features are unknown, so they have no such copies.
        streams = ["statistics", *["degraded"] * data.front_end.source.is_audio]
        return cls.fit(data.clips, streams, data.settings.stats.shrinkage)


@dataclass(frozen=True)
class Embed(Discriminant):
    @classmethod
    def train(cls, data: Training) -> Self:
        return cls.fit(data.clips, ["embedding"], data.settings.embed.shrinkage)
