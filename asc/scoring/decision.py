"""From a model's raw scores to probabilities. Every system goes through here."""

from dataclasses import dataclass

import numpy as np

from asc.base.arrays import Array, Floats, log_softmax

#: Stands for log 0: for a class that a split's training never saw, or that a system rules out.
IMPOSSIBLE = -1e4


@dataclass(frozen=True)
class Decision:
    inverse_temperature: float = 1.0

    def log_probabilities(self, scores: Array) -> Floats:
        scaled = self.inverse_temperature * np.asarray(scores, float)
        return np.maximum(log_softmax(scaled), IMPOSSIBLE).astype(np.float32)


def floored(scores: Array) -> Floats:
    """Finite, so that they can be averaged."""
    return np.maximum(scores, np.max(scores) + IMPOSSIBLE, dtype=float)
