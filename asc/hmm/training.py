"""Baum-Welch, from a flat start, growing the mixtures by splitting."""

import warnings
from dataclasses import dataclass, replace

import numpy as np

from asc.base.arrays import Floats
from asc.base.progress import log, note
from asc.hmm.gaussians import Gaussians
from asc.hmm.kernels import mix
from asc.hmm.model import Hmm
from asc.hmm.recursions import forward_backward
from asc.hmm.sequences import Block, Sequences
from asc.hmm.topology import Topology

_LEAST_FRAMES = 1e-2  # a Gaussian that owns less keeps its mean and variance
_LEAST_WEIGHT = 1e-7
_LEAST_POSTERIOR = 1e-7  # float32 sums cannot register less
_GROWING_SHARE = 0.6  # of the passes; the rest let the full-size model settle
_CLUSTERED_STRETCHES = 20_000


@dataclass
class Statistics:
    moments: Floats  # (gaussians, 2 dim + 1): Σx, Σx² and the count, each weighted by posterior
    starts: Floats
    moves: Floats
    ends: Floats
    log_likelihood: float = 0.0


def expectation(hmm: Hmm, sequences: Sequences) -> Statistics:
    projection, states = hmm.gaussians.projection(sequences.centre), len(hmm.topology)
    statistics = Statistics(
        np.zeros(projection.shape), np.zeros(states), np.zeros((states, states)), np.zeros(states)
    )
    for block in sequences:
        _accumulate(hmm, projection, block, statistics)
    return statistics


def _accumulate(hmm: Hmm, projection: Floats, block: Block, statistics: Statistics) -> None:
    topology, offsets = hmm.topology, hmm.gaussians.offsets
    relative = projection @ block.expanded.T
    peaks, sums = mix(relative, offsets)
    log_likelihood, posteriors, moves = forward_backward(
        np.ascontiguousarray((peaks + np.log(sums)).T),
        block.bounds,
        topology.initial,
        topology.transitions,
        topology.exits,
    )
    statistics.log_likelihood += log_likelihood
    statistics.starts += posteriors[block.bounds[:-1]].sum(axis=0)
    statistics.ends += posteriors[block.bounds[1:] - 1].sum(axis=0)
    statistics.moves += moves
    scales = posteriors.T.astype(np.float32) / sums
    for state, occupied in enumerate(posteriors.T > _LEAST_POSTERIOR):
        # Most frames belong to one or two states, so each state's product skips the others.
        rows, frames = slice(offsets[state], offsets[state + 1]), np.flatnonzero(occupied)
        if len(frames) == len(occupied):
            statistics.moments[rows] += (relative[rows] * scales[state]) @ block.expanded
        elif len(frames):
            shares = relative[rows].take(frames, axis=1) * scales[state].take(frames)
            statistics.moments[rows] += shares @ block.expanded.take(frames, axis=0)


def maximisation(hmm: Hmm, statistics: Statistics, centre: Floats, variance_floor: Floats) -> Hmm:
    old, counts = hmm.gaussians, statistics.moments[:, -1]
    alive = counts[:, None] > _LEAST_FRAMES
    averages = statistics.moments[:, :-1] / np.maximum(counts, _LEAST_FRAMES)[:, None]
    means, squares = np.split(averages, 2, axis=1)

    def of_own_state(values: Floats) -> Floats:
        return np.repeat(np.add.reduceat(values, old.offsets[:-1]), old.sizes)

    weights = np.where(of_own_state(counts) > _LEAST_FRAMES, counts, old.weights)
    weights = np.maximum(weights, _LEAST_WEIGHT * of_own_state(weights))
    gaussians = Gaussians(
        weights / of_own_state(weights),
        np.where(alive, means + centre, old.means),
        np.where(alive, np.maximum(squares - np.square(means), variance_floor), old.variances),
        old.offsets,
    )
    topology = hmm.topology.reestimated(statistics.starts, statistics.moves, statistics.ends)
    return Hmm(topology, gaussians)


def flat_start(
    topology: Topology, sequences: Sequences, variance_floor: Floats, rng: np.random.Generator
) -> Hmm:
    """One Gaussian a state, each with the variance of all the frames."""
    states = len(topology)
    total = sum(block.expanded.sum(axis=0, dtype=float) for block in sequences)
    mean, square = np.split(np.asarray(total)[:-1] / sequences.frames, 2)
    variance = np.maximum(square - np.square(mean), variance_floor)
    if states == 1:
        means = mean[None]
    elif topology.exits.all():
        means = _cluster_stretches(sequences, states, np.sqrt(variance), rng)
    else:
        means = _mean_of_equal_parts(sequences, states)
    variances = np.tile(variance, (states, 1))
    offsets = np.arange(states + 1)
    return Hmm(topology, Gaussians(np.ones(states), means + sequences.centre, variances, offsets))


def _cluster_stretches(
    sequences: Sequences, states: int, deviation: Floats, rng: np.random.Generator
) -> Floats:
    """k-means of short stretches, not of frames, so that states begin as things that last."""
    from scipy.cluster.vq import kmeans

    length = int(np.clip(sequences.frames // (20 * states), 1, 10))
    step = max(length, sequences.frames // _CLUSTERED_STRETCHES)
    points = np.array(
        [
            sequence[first : first + length].mean(axis=0) / deviation
            for block in sequences
            for sequence in block.sequences()
            for first in range(0, len(sequence), step)
        ]
    )
    with warnings.catch_warnings(action="ignore"):
        centres, _ = kmeans(points, min(states, len(points)), iter=3, thresh=1e-3, rng=rng)
    # Frames that are all alike give fewer clusters than states.
    return np.asarray(np.resize(centres, (states, len(deviation))) * deviation)


def _mean_of_equal_parts(sequences: Sequences, states: int) -> Floats:
    sums = np.zeros((states, 2 * len(sequences.centre) + 1))
    for block in sequences:
        lengths = np.diff(block.bounds)
        position = np.arange(block.bounds[-1]) - np.repeat(block.bounds[:-1], lengths)
        part = position * states // np.repeat(lengths, lengths)
        sums += np.eye(states, dtype=np.float32)[part].T @ block.expanded
    return np.asarray(sums[:, : len(sequences.centre)] / np.maximum(sums[:, -1:], 1))


@dataclass(frozen=True)
class BaumWelch:
    variance_floor: Floats
    tolerance: float
    frames_per_gaussian: int

    def train(
        self,
        start: Hmm | Topology,
        sequences: Sequences,
        gaussians: int,
        passes: int,
        rng: np.random.Generator,
    ) -> Hmm:
        hmm = (
            start
            if isinstance(start, Hmm)
            else flat_start(start, sequences, self.variance_floor, rng)
        )
        first = len(hmm.gaussians.weights)
        last = max(first, min(gaussians, sequences.frames // self.frames_per_gaussian))
        growing = max(1, int(passes * _GROWING_SHARE))
        previous = -np.inf
        for number in range(1, passes + 1):
            statistics = expectation(hmm, sequences)
            hmm = maximisation(hmm, statistics, sequences.centre, self.variance_floor)
            size, likelihood = (
                len(hmm.gaussians.weights),
                statistics.log_likelihood / sequences.frames,
            )
            log.info("pass %d: %d Gaussians, log-likelihood %.4f a frame", number, size, likelihood)
            note("log-likelihood a frame", likelihood)
            if size < last:
                occupancy = np.add.reduceat(statistics.moments[:, -1], hmm.gaussians.offsets[:-1])
                target = round(first * (last / first) ** min(number / growing, 1))
                hmm = replace(hmm, gaussians=hmm.gaussians.split(target, occupancy, rng))
            elif self.tolerance and likelihood - previous < self.tolerance:
                break
            else:
                previous = likelihood
        return hmm
