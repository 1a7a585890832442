"""vote and fusion: systems made of other systems' scores."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np

from asc.base.arrays import Array, Floats, log_shares
from asc.base.progress import note
from asc.base.settings import Settings
from asc.scoring.calibration import fit_sharpness
from asc.systems.catalog import Catalog
from asc.systems.part import Training


@dataclass(frozen=True)
class Vote:
    """The majority of three: what Bao et al. call Fusion."""

    @classmethod
    def train(cls, data: Training) -> "Vote":
        return cls()

    def apply(self, clip: Mapping[str, Array], settings: Settings) -> Floats:
        scores = np.array(list(clip.values()), float)
        votes = np.bincount(scores.argmax(axis=1), minlength=scores.shape[1])
        # Posteriors add less than one vote, so they decide only a three-way tie.
        return log_shares(votes + np.exp(scores).mean(axis=0) / 2)


@dataclass(frozen=True)
class Fusion:
    """The mean of calibrated log-probabilities, calibrated once more."""

    sharpness: float

    @classmethod
    def train(cls, data: Training) -> "Fusion":
        members = [data.models[name] for name in Catalog.of(data.settings).parts["fusion"].reads]
        clips = reduce(np.intersect1d, (member.held_out for member in members))
        scores = [
            member.held_out_scores[np.intersect1d(clips, member.held_out, return_indices=True)[2]]
            for member in members
        ]
        sharpness = fit_sharpness(np.mean(scores, axis=0), data.clips.labels[np.sort(clips)])
        note("temperature", 1 / sharpness)
        return cls(sharpness)

    def apply(self, clip: Mapping[str, Array], settings: Settings) -> Floats:
        return self.sharpness * np.mean(list(clip.values()), axis=0, dtype=float)
