"""vote: the majority of three networks, which Bao et al. call Fusion."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from asc.base.arrays import Array, Floats, log_shares
from asc.base.settings import Settings
from asc.systems.contract import Training, register_system


@register_system("vote", reads=["dnn", "dnn_gmm", "dnn_hmm"], is_quick=True)
@dataclass(frozen=True)
class Vote:
    @classmethod
    def train(cls, data: Training) -> "Vote":
        return cls()

    def apply(self, clip: Mapping[str, Array], settings: Settings) -> Floats:
        scores = np.array(list(clip.values()), float)
        votes = np.bincount(scores.argmax(axis=1), minlength=scores.shape[1])
        # Posteriors add less than one vote, so they decide only a three-way tie.
        return log_shares(votes + np.exp(scores).mean(axis=0) / 2)
