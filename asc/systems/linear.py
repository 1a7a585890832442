"""stats: a vector for each segment, into a shrinkage linear discriminant."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from asc.base.arrays import Array, Floats
from asc.base.schema import setting
from asc.base.settings import Settings
from asc.features.clips import Clips
from asc.systems.contract import Output, Training, register_system

_BLOCK_ROWS = 2048
_PROBED_RECORDINGS = 100


class _Moments:
    """Each class's sum, and the scatter of all rows, which arrive a few at a time."""

    def __init__(self, classes: int, dim: int) -> None:
        self.sums, self.counts = np.zeros((classes, dim)), np.zeros(classes)
        self._scatter, self._rows = np.zeros((dim, dim)), 0
        self._waiting: list[Floats] = []

    def add(self, label: int, rows: Floats) -> None:
        self.sums[label] += rows.sum(axis=0)
        self.counts[label] += len(rows)
        self._waiting.append(rows)
        self._rows += len(rows)
        if self._rows >= _BLOCK_ROWS:
            self._flush()

    def _flush(self) -> None:
        if self._waiting:
            block = np.concatenate(self._waiting, dtype=np.float32)
            self._scatter += block.T @ block
            self._waiting, self._rows = [], 0

    def covariance(self, means: Floats) -> Floats:
        """Around each class's mean."""
        self._flush()
        cross = (self.sums - self.counts[:, None] * means / 2).T @ means
        return (self._scatter - cross - cross.T) / self.counts.sum()


def _recordings(clips: Clips) -> list[Array]:
    """The clips of each class in each recording."""
    groups = clips.recordings * clips.classes + clips.labels
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)


@dataclass(frozen=True)
class Discriminant:
    """Classes are equally likely, whatever their sizes."""

    weights: Floats  # (dim, classes)
    biases: Floats

    @classmethod
    def fit(cls, clips: Clips, streams: Sequence[str], shrinkage: float) -> Self:
        """In one pass, from sums whose size doesn't grow with the clips."""
        from scipy.linalg import cho_factor, cho_solve

        # Centred, or float32 products would cancel the variance away.
        centre = np.concatenate(list(clips.spread(600).each(streams[0]))).mean(axis=0)
        segments, recordings = (_Moments(clips.classes, len(centre)) for _ in range(2))
        groups, sizes, probes = _recordings(clips), [], {}
        labels = clips.labels[[group[0] for group in groups]]
        for number, (group, label) in enumerate(zip(groups, labels, strict=True)):
            sum_before, count_before = segments.sums[label].copy(), segments.counts[label]
            for clip, name in product(group, streams):
                segments.add(label, clips.read(name, clip) - centre)
            sizes.append(segments.counts[label] - count_before)
            mean = (segments.sums[label] - sum_before) / sizes[-1]
            recordings.add(label, mean[None])
            if number % math.ceil(len(groups) / _PROBED_RECORDINGS) == 0:
                probes[number] = mean

        # What varies between the recordings of a class counts twice: new audio is a new recording.
        means = segments.sums / segments.counts[:, None]
        covariance = segments.covariance(means) + recordings.covariance(means)
        variances = np.maximum(np.diag(covariance), 0)
        covariance *= 1 - shrinkage
        np.fill_diagonal(covariance, variances + 1e-4 + 1e-5 * np.square(means).mean(axis=0))
        factor, middle = cho_factor(covariance, check_finite=False), means.mean(axis=0)
        weights = cho_solve(factor, (means - middle).T)
        biases = -(((means + middle) / 2 + centre) * weights.T).sum(axis=1)

        # The mean of a few recordings is noisy, and noise in so many dimensions puts it far from
        # every clip. Each class gets that expected distance back, or a small one would never win.
        probed, rows = list(probes), np.array(sizes)
        residuals = np.array(list(probes.values())) - means[labels[probed]]
        distances = np.einsum("rd,dr->r", residuals, cho_solve(factor, residuals.T))
        shares = rows / segments.counts[labels]
        influence = (1 - shrinkage) * (rows / rows.sum() + 1 / len(groups))
        unseen = _distance_if_unseen(distances, shares[probed], influence[probed])
        return cls(weights, biases + unseen / 2 * np.bincount(labels, np.square(shares)))

    def apply(self, clip: Mapping[str, Array], settings: Settings) -> Output:
        (segments,) = clip.values()
        mean = segments.mean(axis=0)
        return Output(mean @ self.weights + self.biases, embedding=mean)


def _distance_if_unseen(distances: Floats, shares: Floats, influence: Floats) -> float:
    """The typical squared distance of a new recording from its class, by Sherman and Morrison.

    Each recording has a share of its class's mean, and an influence on the covariance.
    """
    has_peers = shares < 1
    apart = distances[has_peers] / (1 - shares[has_peers])
    left_out = apart / np.maximum(1 - influence[has_peers] * apart, 0.02)
    return float(np.median(left_out)) if has_peers.any() else 0.0


@dataclass(frozen=True)
class StatsOptions:
    """Stage 8: statistics of each band, into a linear classifier."""

    shrinkage: float = setting(0.05, "Of the covariance towards its diagonal.", 1e-3, 1)
    copies: int = setting(10, "Copies, each trained without one part of the recordings.", 2, 20)


@register_system(
    "stats",
    reads=["statistics"],
    settings=StatsOptions,
    applies_with=[],
    trains_on=["degraded"],
    copies="stats.copies",
)
@dataclass(frozen=True)
class Stats(Discriminant):
    @classmethod
    def train(cls, data: Training) -> Self:
        streams = ["statistics", *(["degraded"] if data.source.is_audio else [])]
        return cls.fit(data.clips, streams, data.settings.stats.shrinkage)
