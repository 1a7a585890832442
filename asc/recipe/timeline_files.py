"""Timelines as Audacity labels, as a Kaldi data directory, and as pictures."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from asc.base.errors import AscError
from asc.base.files import read_text, write_bytes, write_text
from asc.base.progress import log
from asc.base.text import one_line
from asc.features.audio import WavEntry
from asc.kaldi.data_dir import DataDir, make_tokens, quote_name
from asc.model.smoothing import Segment
from asc.report.pictures import draw_timeline

_OURS = ".from_timeline"


@dataclass(frozen=True)
class Timeline:
    name: str
    entry: str
    segments: list[Segment]


def file_stems(timelines: Sequence[Timeline], inputs: Sequence[Path]) -> list[str]:
    """Relative to the inputs' folder, so that label files written there lie beside their audio."""
    top = os.path.commonpath(
        [os.path.abspath(path if path.is_dir() else path.parent) for path in inputs]
    )
    tokens = make_tokens({one.name: one.name for one in timelines}, also="-")
    paths = [Path(os.path.abspath(one.name)) for one in timelines]
    names = [
        str(path.relative_to(top))
        if path.is_file() and path.is_relative_to(top)
        else f"{tokens[one.name]}.wav"
        for one, path in zip(timelines, paths, strict=True)
    ]
    stems = Counter(os.path.splitext(name)[0] for name in names)
    return [stem if stems[stem := os.path.splitext(name)[0]] == 1 else name for name in names]


def write_audacity(timeline: Timeline, path: Path) -> None:
    text = "".join(f"{s.start:.6f}\t{s.end:.6f}\t{one_line(s.label)}\n" for s in timeline.segments)
    if not path.exists():
        write_text(path, text)
    elif read_text(path) != text:
        log.info(
            "%s is kept, since it may hold your corrections. Remove it to get a new one.", path
        )


def write_picture(timeline: Timeline, path: Path, classes: Sequence[str]) -> None:
    numbers = {name: number for number, name in enumerate(classes)}
    stretches = [(s.start, s.end, s.label, numbers.get(s.label, -1)) for s in timeline.segments]
    write_bytes(path, draw_timeline(timeline.name.encode(errors="replace").decode(), stretches))


def check_data_dir(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()) and not (folder / _OURS).exists():
        raise AscError(f"{folder} holds other files, so it is left alone. Name a new folder.")


def write_data_dir(
    timelines: Sequence[Timeline], folder: Path, classes: Sequence[str], rate: int
) -> None:
    """Of the stretches that have a scene."""
    recordings = make_tokens({one.entry: Path(one.name).stem for one in timelines})
    labels = make_tokens({name: name for name in classes}, also="-/")
    names = ("wav.scp", "segments", "utt2spk", "utt2label", "utt2name")
    tables: dict[str, dict[str, str]] = {name: {} for name in names}
    for timeline in timelines:
        recording = recordings[timeline.entry]
        for segment in (segment for segment in timeline.segments if segment.label in labels):
            key, times = (
                f"{recording}-{round(1000 * segment.start):010d}",
                f"{segment.start:.3f} {segment.end:.3f}",
            )
            tables["wav.scp"][recording] = WavEntry.parse(timeline.entry).format(
                rate, kaldi_reads_it=False
            )
            tables["segments"][key], tables["utt2spk"][key] = f"{recording} {times}", recording
            tables["utt2label"][key] = labels[segment.label]
            tables["utt2name"][key] = quote_name(f"{timeline.name} [{times.replace(' ', '-')} s]")
    write_text(folder / _OURS, "")
    DataDir(tables).write(folder)
