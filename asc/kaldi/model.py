"""Kaldi's `final.mdl`: a transition model, then a diagonal GMM for each pdf."""

import re
import struct
from collections.abc import Callable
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
    """Binary or text."""
    with open_input(str(path)) as stream:
        is_binary = stream.read(2) == objects.BINARY
        stream.seek(2 * is_binary)
        read_int = objects.read_int if is_binary else _read_text_int
        read_array = objects.read_binary_array if is_binary else _read_text_array
        _expect(stream, "<TransitionModel> <Topology>")
        topology = _read_topology(stream) if is_binary else _read_text_topology(stream)
        _expect(stream, "<Triples>")
        triples = tuple(
            (read_int(stream), read_int(stream), read_int(stream)) for _ in range(read_int(stream))
        )
        _expect(stream, "</Triples> <LogProbs>")
        log_probs = read_array(stream)
        _expect(stream, "</LogProbs> </TransitionModel> <DIMENSION>")
        dim = read_int(stream)
        _expect(stream, "<NUMPDFS>")
        pdfs = tuple(_read_gmm(stream, read_array, dim) for _ in range(read_int(stream)))
    return KaldiModel(topology, triples, log_probs, pdfs)


def _read_text_int(stream: IO[bytes]) -> int:
    try:
        return int(objects.read_word(stream))
    except ValueError as error:
        raise AscError("damaged: expected an integer") from error


def _read_text_array(stream: IO[bytes]) -> Floats:
    while (first := stream.read(1)).isspace():
        continue
    return objects.read_text_array(stream, first)


def _read_text_topology(stream: IO[bytes]) -> dict[int, tuple[TopologyState, ...]]:
    words = []
    while (word := objects.read_word(stream)) not in (b"</Topology>", b""):
        words.append(word.decode(errors="replace"))
    topology: dict[int, tuple[TopologyState, ...]] = {}
    try:
        for phones, body in re.findall("<ForPhones>(.*?)</ForPhones>(.*?)</Top", " ".join(words)):
            states = []
            for state in re.findall("<State>(.*?)</State>", body):
                pdf_class = re.search(r"<PdfClass> (\d+)", state)
                arcs = re.findall(r"<Transition> (\d+) (\S+)", state)
                chances = tuple((int(to), float(chance)) for to, chance in arcs)
                states.append(TopologyState(int(pdf_class[1]) if pdf_class else NO_PDF, chances))
            topology |= dict.fromkeys(map(int, phones.split()), tuple(states))
    except ValueError as error:
        raise AscError("damaged: its topology cannot be read") from error
    return topology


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
    _expect(stream, "</Topology>")
    try:
        return {phone: entries[entry_of_phone[phone]] for phone in phones}
    except IndexError as error:
        raise AscError("damaged: a phone has no topology") from error


def _read_gmm(stream: IO[bytes], read_array: Callable[[IO[bytes]], Floats], dim: int) -> DiagGmm:
    _expect(stream, "<DiagGMM>")
    arrays = {}
    while (token := objects.read_word(stream)) not in (b"</DiagGMM>", b""):
        arrays[token] = read_array(stream)
    try:
        gmm = DiagGmm(arrays[b"<WEIGHTS>"], arrays[b"<MEANS_INVVARS>"], arrays[b"<INV_VARS>"])
    except KeyError as error:
        raise AscError(f"damaged: a GMM lacks {error}") from error
    shape = (*gmm.weights.shape, dim)
    fits = gmm.means_over_variances.shape == gmm.inverse_variances.shape == shape
    is_finite = all(np.isfinite(array).all() for array in vars(gmm).values())
    if not (token and fits and is_finite and (gmm.inverse_variances > 0).all()):
        raise AscError("damaged: a GMM has the wrong size or impossible values")
    return gmm
