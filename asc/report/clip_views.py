"""One clip of a work directory, to look at or to listen to."""

import io
from collections import defaultdict
from pathlib import Path

import numpy as np
import soundfile
import soxr

from asc.base.arrays import Floats
from asc.base.files import read_text
from asc.features.reading import read_samples
from asc.features.source import Source
from asc.kaldi.data_dir import DataDir
from asc.kaldi.tables import read_entry, read_table
from asc.report.pictures import Stretch

_EXCERPT_SECONDS, _EXCERPT_RATE = 5, 16_000


def spectrogram_index(data_dir: Path, names: tuple[str, ...]) -> dict[str, str]:
    """Of the first of these features that the directory has; given features serve too."""
    files = [f"{name}.scp" for name in names] if Source.read(data_dir).is_audio else ["feats.scp"]
    return next((read_table(data_dir / file) for file in files if (data_dir / file).exists()), {})


def spectrograms(data_dir: Path, keys: list[str], names: tuple[str, ...]) -> dict[str, Floats]:
    index = spectrogram_index(data_dir, names)
    return {key: read_entry(index[key]) for key in keys if key in index}


def read_ctm(path: Path) -> dict[str, list[Stretch]]:
    units = defaultdict(list)
    for key, _, start, length, unit in map(str.split, read_text(path).splitlines()):
        units[key].append((float(start), float(start) + float(length), unit, int(unit[1:])))
    return units


def samples_of(data: DataDir, key: str, rate: int) -> Floats:
    return next(iter(dict(read_samples(data.subset([key]), rate)).values()))


def excerpt(data: DataDir, key: str, rate: int) -> bytes:
    """The loudest few seconds, as WAV, which every browser plays."""
    samples = soxr.resample(samples_of(data, key, rate), rate, _EXCERPT_RATE)
    length = min(len(samples), _EXCERPT_SECONDS * _EXCERPT_RATE)
    energy = np.cumsum(np.r_[0, np.square(samples, dtype=float)])
    start = int(np.argmax(energy[length:] - energy[:-length]))
    return as_wav(samples[start : start + length], _EXCERPT_RATE)


def as_wav(samples: Floats, rate: int) -> bytes:
    file = io.BytesIO()
    soundfile.write(file, np.clip(samples, -1, 1), rate, "PCM_16", format="WAV")
    return file.getvalue()
