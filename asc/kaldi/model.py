"""Kaldi's `final.mdl`: a transition model, then a diagonal GMM for each pdf."""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from asc.base.arrays import Floats, Ints
from asc.base.errors import AscError
from asc.base.files import write_bytes
from asc.kaldi import objects
from asc.kaldi.objects import pack_array, pack_int
from asc.kaldi.tables import open_input

NO_PDF = -1


@dataclass(frozen=True)
class TopologyState:
    pdf_class: int
    arcs: tuple[tuple[int, float], ...]  # destination and probability


@dataclass(frozen=True)
class DiagGmm:
    weights: Floats
    means_over_variances: Floats
    inverse_variances: Floats


@dataclass(frozen=True)
class KaldiModel:
    """Transition-ids count from 1 through the arcs of each triple's state, in order."""

    topology: dict[int, tuple[TopologyState, ...]]  # by phone
    triples: tuple[tuple[int, int, int], ...]  # phone, topology state, pdf
    log_probs: Floats  # by transition-id
    pdfs: tuple[DiagGmm, ...]

    def transitions(self) -> Ints:
        """(transition-ids, 4): phone, state, destination and pdf. Row 0 is unused."""
        rows = [
            (phone, state, destination, pdf)
            for phone, state, pdf in self.triples
            for destination, _ in self.topology[phone][state].arcs
        ]
        return np.array([(0, 0, 0, NO_PDF), *rows])


def write_model(path: Path, model: KaldiModel) -> None:
    phones = sorted(model.topology)
    entry_of_phone = np.full(phones[-1] + 1, -1)
    entry_of_phone[phones] = range(len(phones))
    parts = [objects.BINARY, b"<TransitionModel> <Topology> "]
    for vector in (np.array(phones), entry_of_phone):
        parts += [pack_int(len(vector)), vector.astype("<i4").tobytes()]
    parts.append(pack_int(len(phones)))
    for phone in phones:
        parts.append(pack_int(len(model.topology[phone])))
        for state in model.topology[phone]:
            parts += [pack_int(state.pdf_class), pack_int(len(state.arcs))]
            parts += [pack_int(to) + struct.pack("<bf", 4, chance) for to, chance in state.arcs]
    parts += [b"</Topology> <Triples> ", pack_int(len(model.triples))]
    parts += [pack_int(number) for triple in model.triples for number in triple]
    parts += [b"</Triples> <LogProbs> ", pack_array(model.log_probs.astype(np.float32))]
    parts += [b"</LogProbs> </TransitionModel> <DIMENSION> "]
    parts += [pack_int(model.pdfs[0].inverse_variances.shape[1])]
    parts += [b"<NUMPDFS> ", pack_int(len(model.pdfs))]
    for pdf in model.pdfs:
        # <GCONSTS> is optional: Kaldi computes it anew on reading.
        parts += [b"<DiagGMM> <WEIGHTS> ", pack_array(pdf.weights.astype(np.float32))]
        parts += [b"<MEANS_INVVARS> ", pack_array(pdf.means_over_variances.astype(np.float32))]
        parts += [b"<INV_VARS> ", pack_array(pdf.inverse_variances.astype(np.float32))]
        parts += [b"</DiagGMM> "]
    write_bytes(path, b"".join(parts))


def read_model(path: Path) -> KaldiModel:
    with open_input(str(path)) as stream:
        if stream.read(2) != objects.BINARY:
            raise AscError("not a binary Kaldi model; gmm-copy converts one that is text")
        _expect(stream, "<TransitionModel> <Topology>")
        topology = _read_topology(stream)
        _expect(stream, "</Topology> <Triples>")
        triples = tuple(
            (objects.read_int(stream), objects.read_int(stream), objects.read_int(stream))
            for _ in range(objects.read_int(stream))
        )
        _expect(stream, "</Triples> <LogProbs>")
        log_probs = objects.read_binary_array(stream)
        _expect(stream, "</LogProbs> </TransitionModel> <DIMENSION>")
        objects.read_int(stream)
        _expect(stream, "<NUMPDFS>")
        pdfs = tuple(_read_gmm(stream) for _ in range(objects.read_int(stream)))
    return KaldiModel(topology, triples, log_probs, pdfs)


def _expect(stream: IO[bytes], tokens: str) -> None:
    for token in tokens.split():
        if (found := objects.read_word(stream)) != token.encode():
            raise AscError(f"not a Kaldi GMM-HMM: expected {token}, found {found[:30]!r}")


def _read_topology(stream: IO[bytes]) -> dict[int, tuple[TopologyState, ...]]:
    def vector() -> list[int]:
        content = objects.read_exactly(stream, 4 * objects.read_int(stream))
        return [int(number) for number in np.frombuffer(content, "<i4")]

    def state() -> TopologyState:
        pdf_class = objects.read_int(stream)
        arcs = objects.read_exactly(stream, 10 * objects.read_int(stream))
        return TopologyState(pdf_class, tuple(struct.iter_unpack("<xixf", arcs)))

    phones, entry_of_phone = vector(), vector()
    entries = [
        tuple(state() for _ in range(objects.read_int(stream)))
        for _ in range(objects.read_int(stream))
    ]
    try:
        return {phone: entries[entry_of_phone[phone]] for phone in phones}
    except IndexError as error:
        raise AscError("damaged: a phone has no topology") from error


def _read_gmm(stream: IO[bytes]) -> DiagGmm:
    _expect(stream, "<DiagGMM>")
    arrays = {}
    while (token := objects.read_word(stream)) != b"</DiagGMM>":
        arrays[token] = objects.read_binary_array(stream)
    try:
        return DiagGmm(arrays[b"<WEIGHTS>"], arrays[b"<MEANS_INVVARS>"], arrays[b"<INV_VARS>"])
    except KeyError as error:
        raise AscError(f"damaged: a GMM lacks {error}") from error
