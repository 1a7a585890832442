"""A user's own recordings: a folder for each class, label files, or a list."""

import re
from dataclasses import replace
from pathlib import Path

from asc.base.errors import AscError
from asc.base.files import read_text
from asc.base.settings import Settings
from asc.corpora.audacity import labelled_regions
from asc.corpora.list_file import read_list
from asc.corpora.listing import Clip, Listing, find_audio, is_audio, is_hidden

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
    clips, labelled = [], 0
    for file in find_audio(folder):
        parts = file.relative_to(folder).parts
        whole = Clip(
            "/".join(parts),
            file,
            label=parts[0] if len(parts) > 1 else "",
            recording="/".join(parts[:2]) if len(parts) > 2 else "",
        )
        regions = labelled_regions(whole)
        clips += [whole] if regions is None else regions
        labelled += regions is not None
    has_subfolders = any(clip.recording for clip in clips)
    grouping = "recordings, one for each subfolder of a class" if has_subfolders else ""
    note = f"{labelled} recordings have label files; their 'unknown' and 'no_signal' are not used."
    notes = [note] if labelled else []
    return _prefer_list(folder, Listing(clips, grouping, notes=notes))


def _prefer_list(folder: Path, tree: Listing) -> Listing:
    """A list inside the folder labels it, unless class folders say otherwise."""
    lists = [
        path
        for path in sorted(folder.iterdir())
        if path.suffix.lower() in (".csv", ".tsv") and path.is_file() and not is_hidden(path.name)
        if any(map(is_audio, re.split(r"[\s,;\"]+", read_text(path).replace("\0", ""))))
    ]
    if not lists:
        return tree
    choose = "Name the list as the corpus to use it, or move it away to use the folders."
    if len(lists) > 1:
        raise AscError(f"{folder} holds several lists: {lists[0].name}, {lists[1].name}. {choose}")
    listed, folders = read_list(lists[0]), {clip.source: clip.label for clip in tree.clips}
    if len(set(folders.values())) > 1 and any(
        folders.get(clip.source, clip.label).casefold() != clip.label.casefold()
        for clip in listed.clips
    ):
        raise AscError(f"{lists[0]} and the folders beside it give different classes. {choose}")
    listed.notes.append(f"Labels come from {lists[0].name}.")
    if unlisted := len(folders.keys() - {clip.source for clip in listed.clips}):
        listed.notes.append(f"{unlisted} audio files are not in that list, and are not used.")
    return listed
