"""A user's own recordings: a folder for each class, label files, or a list."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from asc.base.errors import AscError
from asc.base.labels import label_key
from asc.base.settings import Settings
from asc.base.text import counted
from asc.corpora import tree
from asc.corpora.columns import roles_in
from asc.corpora.label_files import read_label_files
from asc.corpora.list_file import read_list
from asc.corpora.listing import SUBFOLDERS, Clip, Listing, find_files, is_audio, some
from asc.corpora.rows import find_header, names_audio, read_loosely, split_rows

_CHOOSE = "Name the list as the corpus to use it, or move it away to use the folders."
_NEIGHBOURS = "runs of neighbours in natural name order, since nothing says what a recording is"


def read_folder(path: Path, settings: Settings) -> Listing:
    listing = read_list(path) if path.is_file() else _read_tree(path)
    if pattern := settings.corpus.recording_pattern:
        try:
            compiled = re.compile(pattern)
        except re.error as error:
            raise AscError(f"corpus.recording_pattern is no regular expression: {error}") from error
        listing.clips = [_with_recording(clip, compiled) for clip in listing.clips]
        listing.grouping = f"recordings, by the pattern {pattern}"
    listing.grouping = listing.grouping or _NEIGHBOURS
    return listing


def _with_recording(clip: Clip, pattern: re.Pattern[str]) -> Clip:
    if match := pattern.search(Path(clip.name).name):
        return replace(clip, recording=match[1 if pattern.groups else 0])
    return replace(clip, problem="has a name that corpus.recording_pattern does not match")


def _read_tree(folder: Path) -> Listing:
    files = list(find_files(folder))
    wholes = tree.clips_by_folder(folder, files)
    notes = list(tree.passed_over(folder, files))
    label_notes: list[str] = []
    regions = read_label_files(wholes, files, label_notes)
    tables = [
        path for path in files if path.parent == folder and path.suffix.lower() in (".csv", ".tsv")
    ]
    has_labels = bool(regions) or len({whole.label for whole in wholes}) > 1
    if path := _choose_list(tables, has_labels, notes):
        return _from_list(path, wholes, regions, notes)
    clips = tree.with_regions(wholes, regions, label_notes)
    grouping = SUBFOLDERS if any(clip.recording for clip in clips) else ""
    return Listing(clips, grouping, notes=notes + label_notes)


def _choose_list(tables: list[Path], has_labels: bool, notes: list[str]) -> Path | None:
    """A recorder's log names audio files too. It is tried only if nothing else gives labels."""
    lists, others = [], []
    for path in tables:
        text = read_loosely(path)
        rows = split_rows(text[: 2**16], path)
        if (place := find_header(rows)) is not None:
            roles = roles_in(rows[place][1])
            is_list = "label" in roles and ("file" in roles or names_audio(text))
        else:
            named = [cells for _, cells in rows if any(map(is_audio, cells))]
            is_list = any(
                sum(map(bool, cells)) == 2 and os.path.exists(path.parent / cell.replace("\\", "/"))
                for cells in named
                for cell in filter(is_audio, cells)
            )
        if is_list:
            lists.append(path)
        elif names_audio(text):
            others.append(path)
    if not lists and not has_labels:
        lists, others = others, []
    if len(lists) > 1:
        names = some([path.name for path in lists])
        raise AscError(f"{lists[0].parent} holds several lists: {names}. {_CHOOSE}")
    notes += [
        f"{path.name} names audio files but has no column 'label', so it is not used."
        for path in others
    ]
    return lists[0] if lists else None


def _from_list(
    path: Path, wholes: list[Clip], regions: Mapping[str | Path, list[Clip]], notes: list[str]
) -> Listing:
    """A list inside the folder labels it, unless class folders or label files say otherwise."""
    listing = read_list(path)
    by_source = {whole.source: whole for whole in wholes}
    known = {whole.source: {label_key(whole.label)} for whole in wholes}
    known |= {source: {label_key(one.label) for one in own} for source, own in regions.items()}
    if len(set().union(*known.values()) - {""}) > 1 and any(
        label_key(clip.label) not in own
        for clip in listing.clips
        if not clip.problem and (own := known.get(clip.source, set()) - {""})
    ):
        beside = "folders or label files" if regions else "folders"
        raise AscError(f"{path} and the {beside} beside it give different classes. {_CHOOSE}")
    if not any(clip.fold for clip in listing.clips):
        listing.clips = [
            replace(clip, fold=by_source.get(clip.source, clip).fold) for clip in listing.clips
        ]
    listing.notes += [f"Labels come from {path.name}.", *notes]
    listed = {clip.source for clip in listing.clips}
    if unlisted := [whole for whole in wholes if whole.source not in listed]:
        names = some([whole.name for whole in unlisted])
        subject = counted(len(unlisted), "audio file", "audio files")
        listing.notes.append(f"Not used: {subject} that the list leaves out: {names}.")
    used = {whole.label for whole in wholes if whole.source in listed}
    if lost := sorted({whole.label for whole in unlisted} - used - {""}):
        listing.notes.append(f"Warning: the list leaves out all of the folders {some(lost, 20)}.")
    return listing
