"""A data directory as folds, and as pieces for feature jobs."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from natsort import natsorted

from asc.corpora.listing import NO_FOLD
from asc.features.audio import WavEntry
from asc.kaldi.data_dir import DataDir

USUAL_SECONDS = 10.0  # of a clip, for planning where no table says

_SUFFIXES = {"left": "+L", "right": "+R"}  # no other id holds a plus
_SHORTEST_PIECE = 256  # seconds
_MOST_PIECES = 256


def fold_numbers(data: DataDir) -> list[str]:
    folds = {fold for value in data["utt2fold"].values() for fold in value.split()}
    return list(natsorted(folds - {NO_FOLD}))


def tested_by(data: DataDir, fold: str) -> list[str]:
    return [key for key, folds in data["utt2fold"].items() if fold in folds.split()]


def trained_by(data: DataDir, fold: str) -> list[str]:
    if data["utt2train"]:
        return [key for key, folds in data["utt2train"].items() if fold in folds.split()]
    tested = set(tested_by(data, fold))
    return [key for key in data.utterances if key not in tested]


def with_channel_variants(data: DataDir, rate: int) -> DataDir:
    """Each stereo clip also as its left and its right channel, tied to it by utt2uniq."""
    stereo = [key for key in data.utterances if key in data["utt2stereo"]]
    if not stereo:
        return data
    tables = {name: dict(table) for name, table in data.tables.items()}
    tables["utt2uniq"] = {key: key for key in data.utterances}
    for key in stereo:
        file, *times = data["segments"].get(key, key).split()
        entry = WavEntry.parse(data["wav.scp"][file])
        for channel, suffix in _SUFFIXES.items():
            for name, table in tables.items():
                if name != "wav.scp" and key in table:
                    table[key + suffix] = table[key]
            variant = replace(entry, channel=channel)
            tables["wav.scp"][file + suffix] = variant.format(rate, kaldi_reads_it=False)
            if times:
                tables["segments"][key + suffix] = " ".join([file + suffix, *times])
    return DataDir(tables)


def cut_into_pieces(data: DataDir) -> Iterator[list[str]]:
    """Pieces of similar length that never divide a file, since each would then decode it."""
    by_file = defaultdict(list)
    for key in data.utterances:
        by_file[data["segments"].get(key, key).split()[0]].append(key)
    seconds = {key: float(data["utt2dur"].get(key, USUAL_SECONDS)) for key in data.utterances}
    # Doubling, so that a few more clips seldom move every boundary.
    length, total = _SHORTEST_PIECE, sum(seconds.values())
    while length * _MOST_PIECES < total:
        length *= 2
    piece: list[str] = []
    filled = 0.0
    for keys in by_file.values():
        piece += keys
        filled += sum(seconds[key] for key in keys)
        if filled >= length:
            yield piece
            piece, filled = [], 0.0
    if piece:
        yield piece
