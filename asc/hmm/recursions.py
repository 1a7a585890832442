"""Forward-backward and Viterbi, on a matrix of log-likelihoods."""

import numpy as np

from asc.base.arrays import Floats, Ints
from asc.hmm.compiled import compiled

_NEGLIGIBLE = 1e-250  # dropping what is smaller keeps every later quotient finite


@compiled
def _forward(
    log_likelihoods: Floats, initial: Floats, transitions: Floats, exits: Floats, filtered: Floats
) -> float:
    """Fill `filtered` with P(state | frames so far), and return the log-likelihood."""
    frames, states = log_likelihoods.shape
    total = 0.0
    for frame in range(frames):
        peak = -np.inf
        for state in range(states):
            prior = initial[state] if frame == 0 else 0.0
            for source in range(states if frame else 0):
                prior += filtered[frame - 1, source] * transitions[source, state]
            filtered[frame, state] = prior * exits[state] if frame == frames - 1 else prior
            if filtered[frame, state] > 0:
                peak = max(peak, log_likelihoods[frame, state])
        if peak == -np.inf:
            return -np.inf
        evidence = 0.0
        for state in range(states):
            if filtered[frame, state] > 0:
                filtered[frame, state] *= np.exp(log_likelihoods[frame, state] - peak)
                evidence += filtered[frame, state]
        for state in range(states):
            share = filtered[frame, state] / evidence
            filtered[frame, state] = share if share > _NEGLIGIBLE else 0.0
        total += peak + np.log(evidence)
    return total


@compiled
def _smooth(posteriors: Floats, transitions: Floats, moves: Floats) -> None:
    """Turn filtered probabilities into posteriors in place, and add up the expected moves.

    Unlike the textbook's betas, nothing here can overflow: every value is a probability.
    """
    frames, states = posteriors.shape
    surprise = np.empty(states)
    for frame in range(frames - 2, -1, -1):
        for state in range(states):
            prior = 0.0
            for source in range(states):
                prior += posteriors[frame, source] * transitions[source, state]
            surprise[state] = posteriors[frame + 1, state] / prior if prior > 0 else 0.0
        for source in range(states):
            leaving = 0.0
            for state in range(states):
                move = posteriors[frame, source] * (transitions[source, state] * surprise[state])
                moves[source, state] += move
                leaving += move
            posteriors[frame, source] = leaving if leaving > _NEGLIGIBLE else 0.0


@compiled
def forward_backward(
    log_likelihoods: Floats, bounds: Ints, initial: Floats, transitions: Floats, exits: Floats
) -> tuple[float, Floats, Floats]:
    """Log-likelihood, (frames, states) posteriors and (states, states) expected moves.

    Sequence i is rows bounds[i] to bounds[i + 1]. One that no path explains counts for nothing.
    """
    posteriors = np.empty(log_likelihoods.shape)
    moves = np.zeros(transitions.shape)
    total = 0.0
    for sequence in range(len(bounds) - 1):
        first, last = bounds[sequence], bounds[sequence + 1]
        own = posteriors[first:last]
        likelihood = _forward(log_likelihoods[first:last], initial, transitions, exits, own)
        if likelihood == -np.inf:
            own[:] = 0.0
        else:
            total += likelihood
            _smooth(own, transitions, moves)
    return total, posteriors, moves


@compiled
def viterbi(
    log_likelihoods: Floats,
    log_initial: Floats,
    log_exits: Floats,
    arc_offsets: Ints,
    arc_sources: Ints,
    arc_log_probs: Floats,
    log_loop: float,
    trace: bool,
) -> tuple[Floats, Ints]:
    """The best score of ending in each state and, with `trace`, the best path.

    The arcs into state s are arc_offsets[s] to arc_offsets[s + 1]. The loop from every exit to
    every start passes through one hub, so it costs the number of HMMs and not its square.
    Frames too few to reach any exit get the best unfinished path.
    """
    frames, states = log_likelihoods.shape
    origins = np.zeros((frames if trace else 1, states), np.int32)
    scores, previous = log_initial + log_likelihoods[0], np.empty(states)
    for frame in range(1, frames):
        scores, previous = previous, scores
        hub, hub_source = -np.inf, 0
        for state in range(states if log_loop > -np.inf else 0):
            if previous[state] + log_exits[state] + log_loop > hub:
                hub, hub_source = previous[state] + log_exits[state] + log_loop, state
        origin = origins[frame if trace else 0]
        for state in range(states):
            best, best_source = hub + log_initial[state], np.uint32(hub_source)
            for arc in range(arc_offsets[state], arc_offsets[state + 1]):
                score = previous[arc_sources[arc]] + arc_log_probs[arc]
                if score > best:
                    best, best_source = score, arc_sources[arc]
            scores[state], origin[state] = best + log_likelihoods[frame, state], best_source
    endings = scores + log_exits
    path = np.empty(frames if trace else 0, np.int32)
    if trace:
        path[-1] = np.argmax(endings) if endings.max() > -np.inf else np.argmax(scores)
        for frame in range(frames - 1, 0, -1):
            path[frame - 1] = origins[frame, path[frame]]
    return endings, path
