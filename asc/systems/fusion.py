"""fusion: the mean of calibrated log-probabilities, calibrated once more."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np

from asc.base.arrays import Array, Floats
from asc.base.schema import setting
from asc.base.settings import Settings
from asc.scoring.calibration import calibrate
from asc.scoring.decision import Decision
from asc.systems.contract import Training, register_system


@dataclass(frozen=True)
class FusionOptions:
    """Stage 9: the mean of calibrated log-probabilities."""

    members: tuple[str, ...] = setting(("stats", "cnn"), "Systems to combine.")
    copies: int = setting(3, "Copies of a member that has no such setting of its own.", 2, 20)


@register_system(
    "fusion",
    reads=[],
    settings=FusionOptions,
    members="fusion.members",
    is_quick=True,
)
@dataclass(frozen=True)
class Fusion:
    decision: Decision

    @classmethod
    def train(cls, data: Training) -> "Fusion":
        clips = np.sort(reduce(np.intersect1d, (member.held_out for member in data.members)))
        scores = [
            member.held_out_scores[np.intersect1d(clips, member.held_out, return_indices=True)[2]]
            for member in data.members
        ]
        return cls(calibrate(np.mean(scores, axis=0), data.clips.labels[clips]))

    def apply(self, clip: Mapping[str, Array], settings: Settings) -> Floats:
        return np.mean(list(clip.values()), axis=0, dtype=float)
