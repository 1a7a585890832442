"""Which clips must stay together, and which fold tests them."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from natsort import natsorted

from asc.base.arrays import Ints
from asc.base.errors import AscError
from asc.corpora.folds import assign_folds
from asc.corpora.listing import NO_FOLD, Clip


def connect(recordings: Sequence[str], ties: Iterable[Iterable[Hashable]]) -> list[str]:
    """For each clip, the first name among the recordings that shared ties join to its own."""
    leader = {recording: recording for recording in recordings}
    holder: dict[Hashable, str] = {}

    def find(recording: str) -> str:
        while leader[recording] != recording:
            leader[recording] = leader[leader[recording]]
            recording = leader[recording]
        return recording

    for recording, own in zip(recordings, ties, strict=True):
        for tie in own:
            first, second = sorted([find(recording), find(holder.setdefault(tie, recording))])
            leader[second] = first
    return [find(recording) for recording in recordings]


def natural_ranks(names: Sequence[str]) -> Ints:
    ranks = {name: rank for rank, name in enumerate(natsorted(sorted(set(names))))}
    return np.array([ranks[name] for name in names], int)


def make_folds(
    labels: Sequence[str], groups: Sequence[str], count: int, notes: list[str]
) -> list[str]:
    groups_of = defaultdict(set)
    for label, group in zip(labels, groups, strict=True):
        groups_of[label].add(group)
    lonely = [label for label, own in groups_of.items() if label and len(own) == 1]
    if all(len(own) == 1 for own in groups_of.values()):
        notes.append("No class has two recordings, so nothing can be cross-validated.")
        return [NO_FOLD] * len(labels)
    notes += [
        f"'{label}' has one recording. The fold that tests it cannot have learned it, so its clips "
        "count as wrong; the packaged model does learn it."
        for label in lonely
    ]
    folds = assign_folds(natural_ranks(labels), natural_ranks(groups), count)
    return [str(fold + 1) for fold in folds]


def given_folds(clips: Sequence[Clip], notes: list[str]) -> list[str]:
    """The corpus's own folds as numbers from 1, whatever it calls them."""
    if any(clip.trains for clip in clips):
        return [clip.fold or NO_FOLD for clip in clips]
    plain = {c.fold: re.sub(r"^fold[ _-]*|[.,]0+$", "", c.fold.casefold()) for c in clips if c.fold}
    names = natsorted(set(plain.values()))
    if len(names) < 2:
        raise AscError(f"every clip is in the fold '{names[0]}', which leaves none to train on.")
    if names == ["test", "train"]:
        numbers = {"test": "1", "train": NO_FOLD}
    elif all(name.isdecimal() and int(name) for name in names):
        numbers = {name: str(int(name)) for name in names}
    else:
        numbers = {name: str(number) for number, name in enumerate(names, 1)}
        notes.append(f"The folds {', '.join(names)} are numbered from 1, in that order.")
    return [numbers[plain[clip.fold]] if clip.fold else NO_FOLD for clip in clips]
