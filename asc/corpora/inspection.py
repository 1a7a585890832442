"""Reading every file once before training, so that all problems are found together."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from asc.base.arrays import Floats
from asc.base.errors import AscError
from asc.corpora.copies import Fingerprinter
from asc.features.audio import WavEntry, mix_and_resample
from asc.features.reading import read_matrix
from asc.features.ultrasound import holds_ultrasound


@dataclass(frozen=True)
class FileInfo:
    problem: str = ""
    rate: int = 0
    frames: int = 0  # samples, or rows of features
    width: int = 0  # channels, or columns of features
    digest: str = ""  # of the values, whatever lossless format holds them
    is_flat: bool = False  # silent or constant
    is_stereo: bool = False  # two channels that differ
    is_plain_wav: bool = False  # Kaldi would read the same samples from it
    damage: str = ""  # that did not stop it from being read
    channels_cancel: bool = False
    is_ultrasonic: bool = False
    fingerprint: str = ""  # of the sound, whatever codec and rate


def inspect(entry: str, kind: str) -> FileInfo:
    try:
        return _inspect_audio(WavEntry.parse(entry)) if kind == "audio" else _inspect_matrix(entry)
    except AscError as error:
        return FileInfo(str(error))


def _inspect_audio(entry: WavEntry) -> FileInfo:
    digest = hashlib.sha256(entry.channel.encode())
    frames = 0
    is_flat = True
    is_stereo = is_ultrasonic = False

    def watched(blocks: Iterator[Floats]) -> Iterator[Floats]:
        nonlocal frames, is_flat, is_stereo
        first = None
        for block in blocks:
            digest.update(np.ascontiguousarray(block).data)
            frames += len(block)
            first = block[0].copy() if first is None else first
            is_flat = is_flat and bool((block == first).all())
            if block.shape[1] == 2 and entry.channel == "mean" and not is_stereo:
                is_stereo = not np.array_equal(block[:, 0], block[:, 1])
            yield block

    with entry.open() as audio:
        fingerprinter = Fingerprinter(audio.rate)
        audio = replace(audio, blocks=watched(audio.blocks))
        for block in mix_and_resample(audio, audio.rate, [entry.channel]):
            fingerprinter.add(block[:, 0])
            is_ultrasonic = is_ultrasonic or holds_ultrasound(block[:, 0], audio.rate)
    findings = audio.findings
    if findings.channels_cancel:  # features follow the digest, and these are not of the mean
        digest.update(b"first channel")
    return FileInfo(
        rate=audio.rate,
        frames=frames,
        width=audio.channels,
        digest=digest.hexdigest()[:20],
        is_flat=is_flat,
        is_stereo=is_stereo,
        is_plain_wav=findings.kaldi_samples == frames,
        damage=findings.damage,
        channels_cancel=findings.channels_cancel,
        is_ultrasonic=is_ultrasonic,
        fingerprint=fingerprinter.fingerprint(),
    )


def _inspect_matrix(entry: str) -> FileInfo:
    matrix = read_matrix(entry)
    return FileInfo(
        frames=len(matrix),
        width=matrix.shape[1],
        digest=hashlib.sha256(matrix.tobytes()).hexdigest()[:20],
        is_flat=bool((matrix == matrix[0]).all()),
    )
