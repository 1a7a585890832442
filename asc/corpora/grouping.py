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

_SPLIT_NAMES = {
    "train": ("train", "training"),
    "validation": ("val", "valid", "validation", "dev", "devel", "development"),
    "test": ("test", "testing", "eval", "evaluate", "evaluation"),
}


def split_role(name: str) -> str:
    """train, validation or test, if that is what the name says."""
    plain = re.sub(r"[ _-]*(set|data)$", "", name.casefold())
    return next((role for role, names in _SPLIT_NAMES.items() if plain in names), "")


def without_copy_folders(
    recordings: Sequence[str], labels: Sequence[str], sounds: Sequence[str]
) -> list[str]:
    """Each clip's recording, once folders of copies are undone. Copies share their `sounds`.

    A subfolder such as bus/mp3/ passes for one recording, and would tie its whole class into one
    fold. So where a recording is mostly copies of most others, each copy joins its original.
    """
    holders: dict[str, dict[str, None]] = defaultdict(dict)
    sounds_of: dict[str, set[str]] = defaultdict(set)
    of_class: dict[str, set[str]] = defaultdict(set)
    classes_of: dict[str, set[str]] = defaultdict(set)
    for recording, label, sound in zip(recordings, labels, sounds, strict=True):
        of_class[label].add(recording)
        classes_of[recording].add(label)
        if sound:
            holders[sound][recording] = None
            sounds_of[recording].add(sound)

    def partners(recording: str) -> set[str]:
        return {other for sound in sounds_of[recording] for other in holders[sound]} - {recording}

    undone: set[str] = set()
    of_several = [recording for recording, own in sounds_of.items() if len(own) > 1]
    for recording in sorted(of_several, key=lambda one: -len(partners(one))):
        copies = [sound for sound in sounds_of[recording] if len(holders[sound]) > 1]
        if 2 * len(copies) <= len(sounds_of[recording]):
            continue
        peers = set().union(*(of_class[label] for label in classes_of[recording])) - undone
        if len(own := partners(recording)) > 1 and 2 * len(own) >= len(peers):
            undone.add(recording)
            for sound in copies:
                del holders[sound][recording]
    return [
        next(iter(holders[sound])) if recording in undone and sound else recording
        for recording, sound in zip(recordings, sounds, strict=True)
    ]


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
    if all(roles := [*map(split_role, names)]) and len(set(roles)) > 1:
        tested = "test" if "test" in roles else "validation"
        numbers = {name: "1" if split_role(name) == tested else NO_FOLD for name in names}
        trained = " and ".join(name for name in names if numbers[name] == NO_FOLD)
        others = " and ".join(name for name in names if numbers[name] != NO_FOLD)
        notes.append(f"The one split trains on {trained}, and tests on {others}.")
    elif all(name.isdecimal() and int(name) for name in names):
        numbers = {name: str(int(name)) for name in names}
    else:
        numbers = {name: str(number) for number, name in enumerate(names, 1)}
        notes.append(f"The folds {', '.join(names)} are numbered from 1, in that order.")
    return [numbers[plain[clip.fold]] if clip.fold else NO_FOLD for clip in clips]
