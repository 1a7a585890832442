"""What the folders of a corpus mean: classes, recordings, splits, or only places."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from asc.base.labels import label_key
from asc.corpora.grouping import split_role
from asc.corpora.label_files import may_be_label_file
from asc.corpora.listing import Clip, is_audio, is_hidden, some

_LOOSE = "it is in no class's folder, and neither a list nor a label file gives it one"


def clips_by_folder(folder: Path, files: Sequence[Path]) -> list[Clip]:
    """Each audio file, labelled by its place in [SPLIT/]CLASS/[RECORDING/]."""
    places = {file: file.relative_to(folder).parts for file in files if is_audio(file.name)}
    has_splits = _has_split_folders(list(places.values()))
    clips = []
    for file, parts in places.items():
        name = "/".join(parts)
        fold = problem = ""
        if has_splits:
            fold, *inside = parts
            parts = tuple(inside)
            if not _is_split(fold) or not parts:
                fold, problem = "", "lies outside the folders that split the corpus"
        label = parts[0] if len(parts) > 1 else ""
        recording = "/".join(parts[:2]) if len(parts) > 2 else ""
        clip = Clip(name, file, label, recording, fold, problem=problem)
        clips.append(clip if label else replace(clip, why_no_label=_LOOSE))
    if len({clip.fold for clip in clips if clip.fold}) == 1:
        return [replace(clip, fold="") for clip in clips]
    return clips


def _is_split(name: str) -> bool:
    return bool(split_role(name) or re.fullmatch(r"fold[ _-]*\d+", name, re.IGNORECASE))


def _has_split_folders(places: Sequence[tuple[str, ...]]) -> bool:
    """A train is also a scene, so beside other folders it must share its classes with a test."""
    tops = {parts[0] for parts in places if len(parts) > 1}
    if tops and all(map(_is_split, tops)):
        return len(tops) > 1 or all(len(parts) > 2 for parts in places)
    inside = {parts[:2] for parts in places if len(parts) > 2 and _is_split(parts[0])}
    return sum(count > 1 for count in Counter(name for _, name in inside).values()) > 1


def with_regions(
    wholes: Sequence[Clip], regions: Mapping[str | Path, list[Clip]], notes: list[str]
) -> list[Clip]:
    """Regions in place of the files that have them.

    Where a folder holds label files and none of them names it as a class, it is a site or a day.
    Its other files then have no label, and nor have those of the folders beside it.
    """
    classes = {label_key(region.label) for own in regions.values() for region in own}
    bare = [whole for whole in wholes if whole.source not in regions]
    with_labels = {
        whole.label for whole in wholes if any(one.label for one in regions.get(whole.source, ()))
    }
    folders = {whole.label for whole in bare if whole.label}
    doubtful = {name for name in folders if label_key(name) not in classes}
    sites = doubtful if doubtful == folders and doubtful & with_labels else doubtful & with_labels
    if with_labels and (trusted := doubtful - sites):
        notes.append(
            f"The folders {some(sorted(trusted))} are taken as classes, though no label file "
            "names them. If they are places, label their files or move them out."
        )
    clips = []
    for whole in wholes:
        if whole.source not in regions and whole.label in sites:
            why = (
                f"it has no label file as others have, and '{whole.label}' is not among their "
                "classes. Label it, or keep class folders apart from label files"
            )
            whole = replace(whole, label="", why_no_label=why)
        clips += regions.get(whole.source, [whole])
    sources = {whole.source for whole in wholes}
    return clips + [clip for source in regions if source not in sources for clip in regions[source]]


def passed_over(folder: Path, files: Sequence[Path]) -> Iterator[str]:
    """So that neither a class nor a recorder's own format vanishes without a word."""
    suffixes = Counter(
        file.suffix.lower() or "no suffix"
        for file in files
        if not is_audio(file.name) and not may_be_label_file(file)
    )
    if suffixes:
        kinds = [f"{suffix} ({count})" for suffix, count in suffixes.most_common()]
        yield f"Passed over, since their names are not those of audio: {some(kinds, 8)}."
    folders = {path.name for path in folder.iterdir() if path.is_dir() and not is_hidden(path.name)}
    with_audio = {file.relative_to(folder).parts[0] for file in files if is_audio(file.name)}
    if empty := sorted(folders - with_audio):
        yield f"Warning: these folders hold no audio, and are no classes: {some(empty, 20)}."
