"""Temperature scaling."""

import numpy as np

from asc.base.arrays import Floats, Ints, log_softmax
from asc.base.progress import note
from asc.scoring.decision import Decision

_EXPONENTS = (-4, 6)  # of e: from nearly uniform to certain, for scores of unit spread
_LEAST_SHARE = 0.25  # each class weighs at least this much of the largest


def calibrate(scores: Floats, labels: Ints) -> Decision:
    """With the temperature that gives held-out (clips, classes) scores the least log loss."""
    from scipy.optimize import minimize_scalar

    if not len(labels):
        return Decision()
    # One imagined error, spread over all clips. Without it, a small set with no errors would
    # drive the temperature to zero.
    doubt = 1 / (len(labels) + 2)
    # Otherwise a system that misses every clip of a rare class would still be sure of itself.
    sizes = np.bincount(labels)
    weights = np.maximum(1, _LEAST_SHARE * sizes.max() / sizes[labels])
    typical = max(float(scores.std(axis=1).mean()), 1e-9)

    def loss(exponent: float) -> float:
        log_probs = log_softmax(scores.astype(float) * np.exp(exponent) / typical)
        right = np.average(log_probs[np.arange(len(labels)), labels], weights=weights)
        return -float((1 - doubt) * right + doubt * log_probs.mean())

    best = minimize_scalar(loss, bounds=_EXPONENTS, method="bounded").x
    note("temperature", typical / np.exp(best))
    return Decision(float(np.exp(best) / typical))
