"""Figures for one system's decisions. Uncertainty comes from recordings, never from clips."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
from natsort import natsorted

from asc.base.arrays import Array, Floats

_RESAMPLES = 2000
_BINS = 10
_LEAST_LOG_PROBABILITY = np.log(1e-15)


@dataclass(frozen=True)
class Decisions:
    """One row for each clip. A clip with no decision has "" and counts as wrong."""

    truth: Array
    decided: Array
    recording: Array
    split: Array
    key: Array
    device: Array
    city: Array
    confidence: Floats  # NaN where there are no scores
    log_probability: Floats  # of the true class

    @classmethod
    def pooled(cls, parts: Sequence["Decisions"]) -> "Decisions":
        names = [field.name for field in fields(cls)]
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    def within(self, splits: Iterable[str]) -> "Decisions":
        kept = np.isin(self.split, list(splits))
        return Decisions(*(getattr(self, field.name)[kept] for field in fields(self)))

    @cached_property
    def correct(self) -> Array:
        return self.truth == self.decided

    @cached_property
    def weights(self) -> Floats:
        """Each fold counts the same, as in the papers' means over folds."""
        split = _numbered(self.split)[1]
        sizes = np.bincount(split)
        return 1 / (len(sizes) * sizes[split])

    def by_recording(self, values: Array) -> Array:
        return np.bincount(_numbered(self.recording)[1], values * self.weights)

    def accuracy(self) -> float:
        return float(np.mean(list(self.accuracy_by(self.split).values())))

    def accuracy_by(self, groups: Array) -> dict[str, float]:
        names, group = _numbered(groups)
        shares = np.bincount(group, self.correct) / np.bincount(group)
        return dict(zip(names, shares.tolist(), strict=True))

    def interval(self) -> tuple[float, float]:
        """95%, by the bootstrap."""
        right, total = self.by_recording(self.correct), self.by_recording(np.ones(len(self.truth)))
        draws = [
            right[chosen].sum() / total[chosen].sum() for chosen in _draws(len(total), len(total))
        ]
        low, high = np.percentile(draws, [2.5, 97.5])
        # The bootstrap of a faultless run has no width, however few its recordings.
        unseen = 1 - 0.025 ** (1 / len(total))
        if self.correct.all():
            low = 1 - unseen
        elif not self.correct.any():
            high = unseen
        return float(low), float(high)

    def p_value(self, other: "Decisions") -> float:
        """Two-sided and paired: how often swapping systems within recordings differs as much."""
        gains = self.by_recording(self.correct.astype(float) - other.correct)
        swapped = np.array([(2 * signs - 1) @ gains for signs in _draws(2, len(gains))])
        return float((1 + (np.abs(swapped) >= abs(gains.sum()) - 1e-12).sum()) / (1 + _RESAMPLES))

    def confusion(self, classes: Sequence[str]) -> Array:
        """(true, decided) counts."""
        numbers = {name: number for number, name in enumerate(classes)}
        counts = np.zeros((len(classes), len(classes)), int)
        for (truth, decided), count in Counter(zip(self.truth, self.decided, strict=True)).items():
            if decided in numbers:
                counts[numbers[truth], numbers[decided]] = count
        return counts

    def log_loss(self) -> float | None:
        known = self.log_probability[~np.isnan(self.confidence)]
        return abs(float(np.maximum(known, _LEAST_LOG_PROBABILITY).mean())) if len(known) else None

    def reliability(self) -> list[tuple[float, float, int]]:
        """Mean confidence, accuracy and count in each tenth of confidence that holds clips."""
        known = ~np.isnan(self.confidence)
        confidence, correct = self.confidence[known], self.correct[known]
        bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
        members = (bins == number for number in np.unique(bins))
        return [
            (float(confidence[m].mean()), float(correct[m].mean()), int(m.sum())) for m in members
        ]

    def calibration_error(self) -> float | None:
        if not (bins := self.reliability()):
            return None
        confidence, accuracy, counts = np.array(bins).T
        return float(np.average(np.abs(confidence - accuracy), weights=counts))


def _numbered(values: Array) -> tuple[list[str], Array]:
    """np.unique, but by hashing, which is many times faster on strings."""
    names = natsorted(sorted(set(values)))
    numbers = {name: number for number, name in enumerate(names)}
    return names, np.array([numbers[value] for value in values])


def _draws(limit: int, count: int) -> Iterator[Array]:
    rng = np.random.default_rng(0)
    return (rng.integers(limit, size=count) for _ in range(_RESAMPLES))
