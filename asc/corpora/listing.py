"""What a corpus reader returns."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from natsort import natsorted

from asc.base.errors import AscError
from asc.base.files import read_json, sample_digest, write_text
from asc.features.audio import WavEntry
from asc.features.audio_files import AUDIO_SUFFIXES
from asc.kaldi.tables import split_entry

#: The fold of a clip that no fold tests, or that none trains on.
NO_FOLD = "0"
SUBFOLDERS = "recordings, one for each subfolder of a class"


@dataclass(frozen=True)
class Clip:
    name: str  # the user's own
    source: str | Path  # an audio file; as text, an entry of a wav.scp or feats.scp
    label: str = ""
    recording: str = ""  # empty: the file is a recording of its own
    fold: str = ""  # the fold that tests it; empty: the toolkit makes the folds
    trains: str = ""  # the folds that train on it, between spaces; empty: all the others
    start: float = 0.0
    end: float | None = None
    device: str = ""
    city: str = ""
    where: str = ""  # the file and line that listed it
    problem: str = ""
    why_no_label: str = ""  # a problem only in a corpus: an evaluation set needs no labels
    subset: str = ""  # which evaluation set it is in
    is_named_part: bool = False  # its name is that of this stretch, not of the whole file
    cut_from: str = ""  # the audio that its features, or its one channel, came from
    variant_of: str = ""  # the clip that it is a perturbed copy of, as in Kaldi's utt2uniq

    @property
    def entry(self) -> str:
        """Its source as a line of a wav.scp would have it, where a final | means a command."""
        text = str(self.source)
        is_disguised = isinstance(self.source, Path) and text.endswith("|")
        return WavEntry(text).format(0, kaldi_reads_it=False) if is_disguised else text

    @property
    def complaint(self) -> str:
        return (f"{self.where}: " if self.where else "") + f"clip '{self.name}' {self.problem}."


@dataclass
class Listing:
    clips: list[Clip]
    grouping: str = "the corpus's own recordings"
    kind: str = "audio"  # or the kind of the features that the sources hold
    frame_shift: float = 0.0
    notes: list[str] = field(default_factory=list)


def is_hidden(name: str) -> bool:
    """.DS_Store, ._* and the like, and the folders that archivers and file servers add."""
    return name.startswith(".") or name in ("__MACOSX", "@eaDir", "$RECYCLE.BIN")


def is_audio(name: str) -> bool:
    return os.path.splitext(name)[1].lower() in AUDIO_SUFFIXES


def some(names: Sequence[str], most: int = 3) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def find_audio(folder: Path) -> Iterator[Path]:
    return (path for path in find_files(folder) if is_audio(path.name))


def find_files(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """At any depth, in natural order, through links but not around their loops."""
    if (real := folder.resolve()) in above:
        return
    try:
        entries = natsorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise AscError(f"{folder} cannot be read: {error.strerror}.") from error
    for entry in entries:
        if is_hidden(entry.name):
            continue
        if entry.is_dir():
            yield from find_files(folder / entry.name, above | {real})
        else:
            yield folder / entry.name


def file_states(source: str | Path) -> list[tuple[str, int, int, int, int]]:
    """Of each file that a source reads, as far as a command shows that.

    Name, size and time come first. Files that are alike in those can still swap places, which the
    inode or its time of change then shows.
    """
    names = [str(source) if isinstance(source, Path) else split_entry(source)[0]]
    if isinstance(source, str) and source.endswith("|"):
        with suppress(ValueError):
            words = shlex.split(source)
            root = words[2] if words[:2] == ["(", "cd"] else ""
            names = [os.path.join(root, re.sub(r"^\w+:|:\d+$", "", word)) for word in words]
            names = [name for name in names if os.path.isfile(name) and "/path.sh" not in name]
    states = []
    for name in names:
        with suppress(OSError, ValueError):
            status = os.stat(name)
            states.append(
                (name, status.st_size, status.st_mtime_ns, status.st_ino, status.st_ctime_ns)
            )
    return states


def sampled_states(sources: Mapping[str, str | Path], cache: Path) -> dict[str, list[list[Any]]]:
    """Name, size, time and a sample of the files of each source: the same after a move or a copy.

    A file is sampled again only if its inode or its time of change differs from the `cache`'s.
    """
    known = read_json(cache) if cache.exists() else {}
    seen: dict[str, list[int]] = {}

    def sampled(name: str, size: int, time: int, *identity: int) -> list[Any]:
        if name not in seen:
            seen[name] = known.get(name, [])
            if seen[name][:-1] != list(identity):
                seen[name] = [*identity, 0]
                with suppress(OSError):  # reading it will name the cause
                    seen[name][-1] = sample_digest(name) if os.path.isfile(name) else 0
        return [name, size, time, seen[name][-1]]

    states = {key: [sampled(*one) for one in file_states(own)] for key, own in sources.items()}
    if seen != known:
        write_text(cache, json.dumps(seen))
    return states


def parse_seconds(text: str) -> float:
    """Seconds with a point or a comma, or [hours:]minutes:seconds."""
    parts = [float(part) for part in text.removesuffix("s").replace(",", ".").split(":")]
    if len(parts) > 3 or "_" in text or min(parts) < 0:
        raise ValueError(text)
    seconds = sum(part * 60**place for place, part in enumerate(reversed(parts)))
    if not 0 <= seconds < 1e9:
        raise ValueError(text)
    return float(seconds)
