"""Reading every file once before training, so that all problems are found together."""

import hashlib
from dataclasses import dataclass

import numpy as np

from asc.base.errors import AscError
from asc.features.audio import WavEntry
from asc.features.reading import read_matrix


@dataclass(frozen=True)
class Found:
    problem: str = ""
    rate: int = 0
    frames: int = 0  # samples, or rows of features
    width: int = 0  # channels, or columns of features
    digest: str = ""  # of the values, so that a copy in another format is recognised too
    is_flat: bool = False  # silent or constant
    is_stereo: bool = False  # two channels that differ
    is_plain_wav: bool = False


def inspect(entry: str, kind: str) -> Found:
    try:
        return _inspect_audio(WavEntry.parse(entry)) if kind == "audio" else _inspect_matrix(entry)
    except AscError as error:
        return Found(str(error))


def _inspect_audio(entry: WavEntry) -> Found:
    digest, frames = hashlib.sha256(entry.channel.encode()), 0
    is_flat, is_stereo, first = True, False, None
    with entry.open() as audio:
        for block in audio.blocks:
            digest.update(np.ascontiguousarray(block).data)
            frames += len(block)
            first = block[0].copy() if first is None else first
            is_flat = is_flat and bool((block == first).all())
            if audio.channels == 2 and entry.channel == "mean" and not is_stereo:
                is_stereo = not np.array_equal(block[:, 0], block[:, 1])
    code = digest.hexdigest()[:20]
    return Found(
        "",
        audio.rate,
        frames,
        audio.channels,
        code,
        is_flat,
        is_stereo,
        audio.findings.kaldi_samples == frames,
    )


def _inspect_matrix(entry: str) -> Found:
    matrix = read_matrix(entry)
    code = hashlib.sha256(matrix.tobytes()).hexdigest()[:20]
    return Found("", 0, len(matrix), matrix.shape[1], code, bool((matrix == matrix[0]).all()))
