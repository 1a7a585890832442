"""ESC-10, ESC-50 and UrbanSound8K: short sounds from Freesound, in official folds."""

import csv
from collections.abc import Iterator
from pathlib import Path

from asc.base.errors import AscError
from asc.base.files import read_users_text
from asc.base.settings import Settings
from asc.corpora.listing import Clip, Listing, find_audio

_SOURCES = "Freesound sources"


def read_esc10(folder: Path, settings: Settings) -> Listing:
    """Either its own layout, `NNN - Class/FOLD-SOURCE-TAKE.ogg`, or its part of ESC-50."""
    if (folder / "meta" / "esc50.csv").exists():
        return Listing([clip for clip, is_in in _esc50_clips(folder) if is_in], _SOURCES)
    clips = []
    for file in find_audio(folder):
        fold, source, *_ = [*file.stem.split("-"), ""]
        problem = "" if fold.isdigit() and source else "is not named FOLD-SOURCE-TAKE"
        label = file.parent.name.split(" - ", 1)[-1] if file.parent != folder else ""
        name = str(file.relative_to(folder))
        clips.append(Clip(name, file, label, source, "" if problem else fold, problem=problem))
    return Listing(clips, _SOURCES)


def read_esc50(folder: Path, settings: Settings) -> Listing:
    return Listing([clip for clip, _ in _esc50_clips(folder)], _SOURCES)


def _esc50_clips(folder: Path) -> Iterator[tuple[Clip, bool]]:
    columns = ("filename", "category", "src_file", "fold", "esc10")
    for where, (name, label, source, fold, esc10) in _table(folder / "meta/esc50.csv", columns):
        clip = Clip(f"audio/{name}", folder / "audio" / name, label, source, fold, where=where)
        yield clip, esc10.lower() == "true"


def read_urbansound8k(folder: Path, settings: Settings) -> Listing:
    columns, clips = ("slice_file_name", "class", "fsID", "fold"), []
    for where, (file, label, source, fold) in _table(folder / "metadata/UrbanSound8K.csv", columns):
        name = f"audio/fold{fold}/{file}"
        clips.append(Clip(name, folder / name, label, source, fold, where=where))
    return Listing(clips, _SOURCES)


def _table(path: Path, columns: tuple[str, ...]) -> Iterator[tuple[str, list[str]]]:
    reader = csv.DictReader(read_users_text(path).splitlines(), restval="")
    if missing := set(columns) - set(reader.fieldnames or ()):
        raise AscError(f"{path} lacks the columns {', '.join(sorted(missing))}.")
    for row in reader:
        yield f"{path}:{reader.line_num}", [row[column].strip() for column in columns]
