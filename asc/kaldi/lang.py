"""What Kaldi's scripts want beside a model: its tree, its topology and the sources of a lang/."""

from collections.abc import Sequence
from pathlib import Path

from asc.base.files import write_lines
from asc.kaldi.model import NO_PDF, KaldiModel


def write_lang(folder: Path, model: KaldiModel, names: Sequence[str]) -> None:
    """Each scene or unit is one phone, and one word of that phone alone."""
    symbols = [f"{name} {number}" for number, name in enumerate(["<eps>", *names])]
    numbers = range(1, len(names) + 1)
    files = {
        "tree": _tree(model),
        "topo": _topology(model),
        "phones.txt": symbols,
        "lang/topo": _topology(model),
        "lang/phones.txt": symbols,
        "lang/words.txt": symbols,
        "lang/L.txt": [*(f"0 0 {number} {number}" for number in numbers), "0"],
        "lang/oov.int": ["1"],
        "lang/oov.txt": [names[0]],
        "lang/phones/disambig.int": [],
        "lang/phones/sets.int": [str(number) for number in numbers],
        # There is no silence, but the scripts need a phone to boost, by default by a factor of 1.
        "lang/phones/optional_silence.csl": ["1"],
    }
    for name, lines in files.items():
        write_lines(folder / name, lines)


def _tree(model: KaldiModel) -> list[str]:
    """A table by phone of tables by pdf class. Key 0 is the phone, and key -1 the pdf class."""
    lines = [f"ContextDependency 1 0 ToPdf TE 0 {len(model.topology) + 1} ( NULL"]
    for phone in sorted(model.topology):
        pdfs = [f"CE {pdf}" for own, _, pdf in model.triples if own == phone]
        lines.append(f"TE -1 {len(pdfs)} ( {' '.join(pdfs)} )")
    return [*lines, ") EndContextDependency"]


def _topology(model: KaldiModel) -> list[str]:
    lines = ["<Topology>"]
    for phone, states in model.topology.items():
        lines += ["<TopologyEntry>", f"<ForPhones> {phone} </ForPhones>"]
        for number, state in enumerate(states):
            words = [f"<State> {number}"]
            if state.pdf_class != NO_PDF:
                words.append(f"<PdfClass> {state.pdf_class}")
            words += [f"<Transition> {to} {chance:.7g}" for to, chance in state.arcs]
            lines.append(" ".join([*words, "</State>"]))
        lines.append("</TopologyEntry>")
    return [*lines, "</Topology>"]
