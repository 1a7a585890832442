"""Stratified folds that never split a recording."""

import numpy as np

from asc.base.arrays import Array, Ints


def assign_folds(labels: Ints, recordings: Ints, folds: int) -> Ints:
    """A fold for each clip, numbered from 0. There are fewer where recordings run out.

    Within a class, each fold is a run of recordings with neighbouring numbers, never a shuffle:
    files with neighbouring names were usually recorded together.
    """
    _, recordings, sizes = np.unique(recordings, return_inverse=True, return_counts=True)
    classes = int(labels.max()) + 1
    pairs, counts = np.unique(recordings * classes + labels, return_counts=True)
    main_class = np.empty(len(sizes), int)
    for pair in pairs[np.argsort(counts, kind="stable")]:
        main_class[pair // classes] = pair % classes

    members = [np.flatnonzero(main_class == label) for label in np.unique(main_class)]
    folds = min(folds, max(2, *map(len, members)))
    fold_of, load = np.empty(len(sizes), int), np.zeros(folds)
    for own in sorted(members, key=len, reverse=True):
        emptiest = np.argsort(load, kind="stable")
        fold_of[own] = _even_runs(sizes[own], folds) if len(own) >= folds else emptiest[: len(own)]
        load += np.bincount(fold_of[own], sizes[own], folds)
    return fold_of[recordings]


def _even_runs(sizes: Ints, folds: int) -> list[int]:
    """Runs of about equal size, none of them empty."""
    wanted = ((np.cumsum(sizes) - sizes / 2) * folds / sizes.sum()).astype(int)
    runs = [0]
    for place, fold in enumerate(wanted.tolist()[1:], 1):
        runs.append(min(max(fold, runs[-1], folds - len(sizes) + place), runs[-1] + 1))
    return runs


def hold_out(labels: Ints, recordings: Ints, wanted: Array) -> Array:
    """The mask `wanted`, less the recordings without which a class would vanish from training."""
    vanishing = np.setdiff1d(labels, labels[~wanted])
    return wanted & ~np.isin(recordings, recordings[np.isin(labels, vanishing)])
