"""The signal of each clip of a data directory, decoding each file only once."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from asc.base.arrays import Floats
from asc.base.errors import AscError
from asc.features.audio import WavEntry, cut, mix_and_resample
from asc.kaldi.data_dir import DataDir, Segment
from asc.kaldi.tables import read_entry


def sample_span(segment: Segment, rate: int) -> tuple[int, int | None]:
    return round(segment.start * rate), None if segment.end is None else round(segment.end * rate)


def read_samples(data: DataDir, rate: int) -> Iterator[tuple[str, Floats]]:
    """Each utterance and its mono samples, file by file."""
    wanted: dict[WavEntry, dict[Segment, list[tuple[str, str]]]] = defaultdict(dict)
    for utterance in data.utterances:
        segment = data.segment(utterance)
        entry = WavEntry.of_segment(segment)
        spans = wanted[replace(entry, channel="mean")]
        spans.setdefault(Segment("", segment.start, segment.end), []).append(
            (utterance, entry.channel)
        )
    for entry, spans in wanted.items():
        channels = sorted({channel for takers in spans.values() for _, channel in takers})
        ordered = sorted(spans, key=lambda segment: segment.start)
        try:
            with entry.open() as audio:
                blocks = mix_and_resample(audio, rate, channels)
                pieces = cut(blocks, (sample_span(segment, rate) for segment in ordered))
                for segment, samples in zip(ordered, pieces, strict=True):
                    for utterance, channel in spans[segment]:
                        yield utterance, samples[:, channels.index(channel)]
        except AscError as error:
            raise AscError(f"{entry.source}: {error}") from error


def read_matrix(entry: str) -> Floats:
    """Somebody's features, which must be a finite matrix."""
    try:
        matrix = read_entry(entry)
    except OSError as error:
        raise AscError(f"cannot be opened: {error.strerror}") from error
    if matrix.ndim != 2 or not matrix.size:
        raise AscError("is not a matrix with at least one frame")
    if not np.abs(matrix).max() < 1e15:  # the square of more overflows; NaN fails too
        raise AscError("holds NaN or infinite values")
    return matrix.astype(np.float32, copy=False)
