"""Timelines as Audacity labels, as a Kaldi data directory, and as pictures."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from asc.base.errors import AscError
from asc.base.files import read_text, write_bytes, write_lines, write_text
from asc.base.labels import class_of
from asc.base.ledger import LEDGER_FILE, Ledger
from asc.base.progress import log
from asc.base.text import one_line
from asc.features.audio import WavEntry
from asc.kaldi.data_dir import DataDir, make_tokens, quote_name
from asc.labelling.inputs import InputClip
from asc.model.manifest import Manifest
from asc.model.smoothing import Segment
from asc.report.pictures import draw_timeline

Timelines = Sequence[tuple[InputClip, list[Segment]]]

_TABLES = ("wav.scp", "segments", "utt2spk", "utt2label", "utt2name")
_ALL_TABLES = (*_TABLES, "spk2utt", "text")


def _file_stems(timelines: Timelines, inputs: Sequence[Path]) -> list[str]:
    """Relative to the inputs' folder, so that label files written there lie beside their audio."""
    top = os.path.commonpath(
        [os.path.abspath(path if path.is_dir() else path.parent) for path in inputs]
    )
    tokens = make_tokens({clip.name: clip.name.strip("-") or "stdin" for clip, _ in timelines}, "-")
    names = [
        str(path.relative_to(top))
        if (path := Path(os.path.abspath(clip.name))).is_file() and path.is_relative_to(top)
        else f"{tokens[clip.name]}.wav"
        for clip, _ in timelines
    ]
    stems = Counter(os.path.splitext(name)[0] for name in names)
    return [stem if stems[stem := os.path.splitext(name)[0]] == 1 else name for name in names]


def write_audacity(timelines: Timelines, inputs: Sequence[Path], folder: Path) -> None:
    """Even one that is as we wrote it stays, since somebody may have checked and approved it."""
    for (_, segments), stem in zip(timelines, _file_stems(timelines, inputs), strict=True):
        path = folder / f"{stem}.txt"
        text = "".join(f"{s.start:.6f}\t{s.end:.6f}\t{one_line(s.label)}\n" for s in segments)
        if not path.exists():
            write_text(path, text)
        elif read_text(path) != text:
            log.info(
                "%s is kept, since it may hold your corrections. Remove it to get a new one.", path
            )


def write_pictures(
    timelines: Timelines, inputs: Sequence[Path], folder: Path, labels: Sequence[str]
) -> None:
    numbers = {label: number for number, label in enumerate(labels)}
    ledger = Ledger(folder)
    for (clip, segments), stem in zip(timelines, _file_stems(timelines, inputs), strict=True):
        stretches = [(s.start, s.end, s.label, numbers.get(s.label, -1)) for s in segments]
        title = clip.name.encode(errors="replace").decode()
        with ledger.guard(passes_over=True):
            write_bytes(folder / f"{stem}.png", draw_timeline(title, stretches))
    ledger.forget_earlier_versions()


def check_data_dir(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()) and not (folder / LEDGER_FILE).exists():
        raise AscError(f"{folder} holds other files, so it is left alone. Name a new folder.")
    Ledger(folder).check(folder / name for name in _ALL_TABLES)


def write_data_dir(timelines: Timelines, folder: Path, manifest: Manifest) -> None:
    """Of the stretches that have a scene."""
    recordings = make_tokens({clip.name: Path(clip.name).stem for clip, _ in timelines})
    tokens = make_tokens({name: name for name in manifest.classes}, also="-/")
    tables: dict[str, dict[str, str]] = {name: {} for name in _TABLES}
    for clip, segments in timelines:
        recording = recordings[clip.name]
        entry = WavEntry.parse(clip.entry).format(manifest.source["rate"], kaldi_reads_it=False)
        for segment in (segment for segment in segments if segment.label in manifest.labels):
            key = f"{recording}-{round(1000 * segment.start):010d}"
            start, end = f"{segment.start:.3f}", f"{segment.end:.3f}"
            tables["wav.scp"][recording] = entry
            tables["segments"][key] = f"{recording} {start} {end}"
            tables["utt2spk"][key] = recording
            tables["utt2label"][key] = tokens[class_of(segment.label)]
            tables["utt2name"][key] = quote_name(f"{clip.name} [{start}-{end} s]")
    ledger = Ledger(folder)
    with ledger.guard():
        for name in _ALL_TABLES:  # an empty table must replace an earlier one too
            write_lines(folder / name, [])
        DataDir(tables).write(folder)
    ledger.forget_earlier_versions()
