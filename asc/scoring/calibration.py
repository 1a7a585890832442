"""Temperature scaling."""

import numpy as np

from asc.base.arrays import Floats, Ints, log_softmax

_LEAST_SHARE = 0.25  # each class weighs at least this much of the largest


def fit_sharpness(scores: Floats, labels: Ints) -> float:
    """The inverse temperature that gives held-out (clips, classes) scores the least log loss."""
    from scipy.optimize import minimize_scalar

    if not len(labels):
        return 1.0
    # One imagined error, spread over all clips. Without it, a small set with no errors would
    # drive the sharpness to infinity.
    doubt = 1 / (len(labels) + 2)
    # Otherwise a system that misses every clip of a rare class would still be sure of itself.
    sizes = np.bincount(labels)
    weights = np.maximum(1, _LEAST_SHARE * sizes.max() / sizes[labels])
    typical = max(float(scores.std(axis=1).mean()), 1e-9)

    def loss(exponent: float) -> float:
        log_probs = log_softmax(scores.astype(float) * np.exp(exponent) / typical)
        right = np.average(log_probs[np.arange(len(labels)), labels], weights=weights)
        return -float((1 - doubt) * right + doubt * log_probs.mean())

    return float(np.exp(minimize_scalar(loss, bounds=(-4, 6), method="bounded").x) / typical)
