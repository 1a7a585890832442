"""A GMM-HMM, a set of them, and their form as a Kaldi model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from asc.base.arrays import Floats, Ints
from asc.base.errors import AscError
from asc.hmm.gaussians import Gaussians
from asc.hmm.topology import Graph, Topology
from asc.kaldi.model import NO_PDF, DiagGmm, KaldiModel, TopologyState


@dataclass(frozen=True)
class Hmm:
    topology: Topology
    gaussians: Gaussians

    @cached_property
    def _graph(self) -> Graph:
        return Graph([self.topology])

    def align(self, frames: Floats) -> Ints:
        return self._graph.best_path(self.gaussians.log_likelihoods(frames))


@dataclass(frozen=True)
class HmmSet:
    """To Kaldi, HMM i is phone i + 1, and the states, numbered through, are the pdfs."""

    hmms: Sequence[Hmm]

    @cached_property
    def graph(self) -> Graph:
        return Graph([hmm.topology for hmm in self.hmms])

    @cached_property
    def gaussians(self) -> Gaussians:
        return Gaussians.concatenate([hmm.gaussians for hmm in self.hmms])

    def to_kaldi(self) -> KaldiModel:
        entries = {phone: _entry(hmm.topology) for phone, hmm in enumerate(self.hmms, 1)}
        emitting = [
            (phone, index, state)
            for phone, entry in entries.items()
            for index, state in enumerate(entry)
            if state.pdf_class != NO_PDF
        ]
        return KaldiModel(
            entries,
            tuple((phone, index, pdf) for pdf, (phone, index, _) in enumerate(emitting)),
            np.log([1, *(chance for *_, state in emitting for _, chance in state.arcs)]),
            tuple(
                DiagGmm(state.weights, state.means / state.variances, 1 / state.variances)
                for state in self.gaussians.by_state()
            ),
        )

    @classmethod
    def from_kaldi(cls, model: KaldiModel, phones: Sequence[int] | None = None) -> "HmmSet":
        try:
            table = model.transitions()
            return cls(
                [_read_hmm(model, table, phone) for phone in phones or sorted(model.topology)]
            )
        except (IndexError, KeyError, ValueError) as error:
            raise AscError("the parts of this Kaldi model do not fit together") from error

    @cached_property
    def _transition_ids(self) -> tuple[Ints, Ints]:
        """(pdfs, most states + 1) id of the arc to each state or out, and each id's pdf."""
        widest = max(len(hmm.topology) for hmm in self.hmms)
        allowed = np.zeros((self.graph.offsets[-1], widest + 1), bool)
        for hmm, offset in zip(self.hmms, self.graph.offsets, strict=False):
            rows = allowed[offset : offset + len(hmm.topology)]
            rows[:, : len(rows)], rows[:, -1] = hmm.topology.transitions > 0, hmm.topology.exits > 0
        ids = np.cumsum(allowed).reshape(allowed.shape) * allowed
        return ids.astype(np.int32), np.r_[NO_PDF, np.nonzero(allowed)[0]].astype(np.int32)

    def transition_ids(self, pdfs: Ints) -> Ints:
        """Of a path through one HMM. A frame takes the arc that leaves it, or the exit."""
        offsets = self.graph.offsets
        first = offsets[np.searchsorted(offsets, pdfs[0], side="right") - 1]
        return self._transition_ids[0][pdfs, np.r_[pdfs[1:] - first, -1]]

    def pdfs(self, transition_ids: Ints) -> Ints:
        table = self._transition_ids[1]
        if not ((transition_ids > 0) & (transition_ids < len(table))).all():
            raise AscError("an alignment holds transition-ids that its model lacks.")
        return table[transition_ids]


def _entry(topology: Topology) -> tuple[TopologyState, ...]:
    """Kaldi starts in state 0, so a non-emitting one holds the initial probabilities."""
    shift = int(topology.initial[1:].any())

    def arcs(chances: Floats) -> tuple[tuple[int, float], ...]:
        return tuple((int(to) + shift, float(chances[to])) for to in np.flatnonzero(chances))

    rows = np.column_stack([topology.transitions, topology.exits])
    return (
        *[TopologyState(NO_PDF, arcs(topology.initial))] * shift,
        *(TopologyState(state, arcs(row)) for state, row in enumerate(rows)),
        TopologyState(NO_PDF, ()),
    )


def _read_hmm(model: KaldiModel, table: Ints, phone: int) -> Hmm:
    entry = model.topology[phone]
    shift = int(entry[0].pdf_class == NO_PDF)
    pdfs = [pdf for own, _, pdf in sorted(model.triples) if own == phone]
    if any(state.pdf_class == NO_PDF for state in entry[1:-1]):
        raise AscError(f"phone {phone} has non-emitting inner states, which are not supported")
    if len(pdfs) != len(entry) - 1 - shift:
        raise AscError(f"phone {phone} depends on its context; only monophones are supported")
    initial = np.zeros(len(pdfs))
    for state, chance in entry[0].arcs if shift else [(0, 1.0)]:
        initial[state - shift] = chance
    rows, own = np.zeros((len(pdfs), len(pdfs) + 1)), table[:, 0] == phone
    rows[table[own, 1] - shift, table[own, 2] - shift] = np.exp(model.log_probs[own])
    states = []
    for gmm in (model.pdfs[pdf] for pdf in pdfs):
        variances = 1 / gmm.inverse_variances.astype(float)
        means, offsets = gmm.means_over_variances * variances, np.array([0, len(gmm.weights)])
        states.append(Gaussians(gmm.weights.astype(float), means, variances, offsets))
    topology = Topology(initial, np.ascontiguousarray(rows[:, :-1]), rows[:, -1].copy())
    return Hmm(topology, Gaussians.concatenate(states))
