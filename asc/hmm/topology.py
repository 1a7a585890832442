"""Which states may follow which, and how likely that is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from asc.base.arrays import Floats, Ints

#: Kaldi needs a way out of every HMM. The same small one everywhere changes no decision.
_EXIT = 1e-3
_STAY = 0.9
#: Kaldi refuses a zero, and a test clip may well do what no training clip did.
_FLOOR = 1e-6


@dataclass(frozen=True)
class Topology:
    """A state's transitions and its exit sum to one. Zero means forbidden."""

    initial: Floats
    transitions: Floats  # (from, to)
    exits: Floats

    def __len__(self) -> int:
        return len(self.initial)

    def reestimated(self, starts: Floats, moves: Floats, ends: Floats) -> "Topology":
        """From expected counts. A state that was never left keeps its probabilities."""
        initial = _floored_shares(starts, self.initial)
        if self.exits.all():  # where a clip happens to end says nothing about a scene
            transitions = _floored_shares(moves, self.transitions) * (1 - self.exits[:, None])
            return Topology(initial, transitions, self.exits)
        previous = np.column_stack([self.transitions, self.exits])
        shares = _floored_shares(np.column_stack([moves, ends]), previous)
        return Topology(initial, np.ascontiguousarray(shares[:, :-1]), shares[:, -1].copy())


def _floored_shares(counts: Floats, previous: Floats) -> Floats:
    counts = np.where(counts.sum(axis=-1, keepdims=True) > 1e-6, counts, previous)
    floor = _FLOOR * counts.sum(axis=-1, keepdims=True)
    floored = np.where(previous > 0, np.maximum(counts, floor), 0)
    return np.asarray(floored / floored.sum(axis=-1, keepdims=True))


def _open_ended(moves: Floats) -> Topology:
    states = len(moves)
    transitions = (_STAY * np.eye(states) + (1 - _STAY) * moves) * (1 - _EXIT)
    return Topology(np.full(states, 1 / states), transitions, np.full(states, _EXIT))


def ergodic(states: int) -> Topology:
    return _open_ended(np.full((states, states), 1 / states))


def loop_back(states: int) -> Topology:
    """Left to right, and from the last state back to the first: Bai et al.'s "swivel"."""
    return _open_ended(np.roll(np.eye(states), 1, axis=1))


def left_to_right(states: int) -> Topology:
    transitions = _STAY * np.eye(states) + (1 - _STAY) * np.eye(states, k=1)
    return Topology(np.eye(states)[0], transitions, (1 - _STAY) * np.eye(states)[-1])


def open_left_to_right(states: int) -> Topology:
    """For a whole clip, which may be too short to reach the last state, or go on long after."""
    moves = np.eye(states, k=1)
    moves[-1, -1] = 1
    return replace(_open_ended(moves), initial=np.eye(states)[0])


#: Those that a scene can have.
TOPOLOGIES = {"ergodic": ergodic, "loop_back": loop_back, "left_to_right": open_left_to_right}


@dataclass(frozen=True)
class Graph:
    """Several HMMs side by side, with their states numbered through, for Viterbi search.

    It takes (frames, states) log-likelihoods, whether Gaussians or a network made them.
    """

    topologies: Sequence[Topology]

    @cached_property
    def offsets(self) -> Ints:
        return np.cumsum([0, *map(len, self.topologies)])

    @cached_property
    def _arrays(self) -> tuple[Floats, Floats, Ints, Ints, Floats]:
        sources, counts, chances = [], [], []
        for topology, offset in zip(self.topologies, self.offsets, strict=False):
            arrivals, origins = np.nonzero(topology.transitions.T)
            sources.append(origins + offset)
            counts.append(np.bincount(arrivals, minlength=len(topology)))
            chances.append(topology.transitions[origins, arrivals])
        with np.errstate(divide="ignore"):
            return (
                np.log(np.concatenate([topology.initial for topology in self.topologies])),
                np.log(np.concatenate([topology.exits for topology in self.topologies])),
                np.cumsum([0, *np.concatenate(counts)]).astype(np.uint32),
                np.concatenate(sources).astype(np.uint32),
                np.log(np.concatenate(chances)),
            )

    def scores(self, log_likelihoods: Floats) -> Floats:
        """Log-probability of the best path through each HMM."""
        endings, _ = self._viterbi(log_likelihoods, np.inf, keeps_path=False)
        return np.asarray(np.maximum.reduceat(endings, self.offsets[:-1]))

    def best_path(self, log_likelihoods: Floats, loop_penalty: float = np.inf) -> Ints:
        """A state for each frame. With a finite penalty, any HMM may follow any that ends."""
        return self._viterbi(log_likelihoods, loop_penalty, keeps_path=True)[1]

    def _viterbi(
        self, log_likelihoods: Floats, loop_penalty: float, *, keeps_path: bool
    ) -> tuple[Floats, Ints]:
        from asc.hmm.recursions import viterbi  # late, so that loading a model needs no numba

        return viterbi(log_likelihoods, *self._arrays, -float(loop_penalty), keeps_path)
