"""The texture of a few seconds of a spectrogram, as one vector.

Arrays here are (segments, frames, bands). Apart from the mean spectrum, nothing depends on the
level or the colour of the recording.
"""

import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from asc.base.arrays import Floats
from asc.features.logmel import coarsen, frames_to_merge

_SEGMENT = 250  # frames: 5 s
_FEWEST_BANDS, _MOST_BANDS = 12, 128
_MODULATION_EDGES = (1, 2, 5, 10, 20, 40, 70, 126)  # FFT bins of a segment: 0.2 to 25 Hz
_LAG_EDGES = (1, 2, 3, 4, 6, 8, 12, 17, 24, 34, 48, 68, 96)  # frames


@dataclass(frozen=True)
class Statistics:
    frame_shift: float

    def __call__(self, log_mel: Floats) -> Floats:
        """(segments, 8 × bands + 1166) from (frames, bands)."""
        from scipy.fft import dct

        segments = _segments(coarsen(log_mel, frames_to_merge(self.frame_shift)))
        count, _, bands = segments.shape
        blurred = [
            segments[:, : _SEGMENT // width * width].reshape(count, -1, width, bands).mean(axis=2)
            for width in (4, 16, _SEGMENT)
        ]
        mean = blurred[-1]
        centred = segments - mean
        parts = [
            dct(mean, norm="ortho"),  # decorrelated, so that shrinkage spares the fine detail
            _log(_modulation(centred)),
            _log(_pool(_modulation(np.diff(centred)), 16)),
            *_onsets(centred),
            *(part for view in (segments, *blurred) for part in _contrast(view)),
            _tones(segments),
            *_coherence(centred),
            _log_covariance(_pool(blurred[0] - mean, 12)),
            *_rhythm(centred),
        ]
        return np.concatenate([part.reshape(count, -1) for part in parts], axis=1, dtype=np.float32)

    def of_degraded_copy(self, log_mel: Floats) -> Floats:
        """For training: `LogMel` features at another level, and without their top bands."""
        rng, bands = np.random.default_rng(zlib.crc32(log_mel.data)), log_mel.shape[1]
        gain = np.full(bands, rng.uniform(-4, 2))
        gain -= np.clip(5 * (np.arange(bands) - rng.uniform(0.55, 1) * bands), 0, 30)
        return self(np.log1p(np.expm1(log_mel) * np.exp(gain, dtype=np.float32)))


def _segments(matrix: Floats) -> Floats:
    """They overlap by about half. A short clip repeats."""
    if matrix.shape[1] > _MOST_BANDS:
        matrix = _pool(matrix, _MOST_BANDS)
    elif matrix.shape[1] < _FEWEST_BANDS:
        matrix = np.repeat(matrix, math.ceil(_FEWEST_BANDS / matrix.shape[1]), axis=1)
    count = max(1, round(2 * len(matrix) / _SEGMENT) - 1)
    starts = np.linspace(0, max(0, len(matrix) - _SEGMENT), count).astype(int)
    return matrix[(starts[:, None] + np.arange(_SEGMENT)) % len(matrix)]


@cache
def _triangles(bands: int, count: int) -> Floats:
    centres = np.linspace(0, bands, count + 2)[1:-1] - 0.5
    distances = np.abs(np.arange(bands)[:, None] - centres) / max(1, bands / (count + 1))
    weights = np.maximum(0, 1 - distances)
    return (weights / weights.sum(axis=0)).astype(np.float32)


def _pool(values: Floats, bands: int) -> Floats:
    return values @ _triangles(values.shape[-1], bands)


def _over_time(values: Floats) -> Floats:
    """The mean, as a product, which is several times faster."""
    return np.full(values.shape[1], 1 / values.shape[1], np.float32) @ values


def _log(values: Floats) -> Floats:
    return np.log(values + 0.01)


def _changes(values: Floats, scales: int) -> Iterator[Floats]:
    """Differences between neighbouring means over 1, 2, 4... frames."""
    for scale in range(scales):
        later, earlier = values[:, 2**scale :], values[:, : -(2**scale)]
        yield later - earlier
        values = (later + earlier) / 2


def _modulation(values: Floats) -> Floats:
    from scipy.fft import rfft

    power = np.abs(rfft(values, axis=1)) ** 2 / _SEGMENT
    return np.stack([_over_time(power[:, a:b]) for a, b in pairwise(_MODULATION_EDGES)], axis=1)


def _onsets(centred: Floats) -> Iterator[Floats]:
    """How much bands change, and how sudden their rises and their falls are."""
    for change in _changes(_pool(centred, 20), 6):
        size = _log(_over_time(np.abs(change)))
        yield size
        for part in np.maximum(change, 0), np.minimum(change, 0):
            yield _log(np.sqrt(_over_time(part**2))) - size
    for change in _changes(np.diff(_pool(centred, 12)), 6):
        yield _log(_over_time(np.abs(change)))


def _contrast(values: Floats) -> Iterator[Floats]:
    """Peaks and dips across frequency, at three widths."""
    for width in 1, 2, 4:
        peak = 2 * values[..., width:-width] - values[..., 2 * width :] - values[..., : -2 * width]
        power = _pool(_over_time(peak**2), 10)
        yield _log(_pool(_over_time(np.abs(peak)), 10))
        yield _log(np.sqrt(power))
        if width == 1:
            yield _pool(_over_time(peak * np.abs(peak)), 10) / (power + 0.01)


def _tones(values: Floats) -> Floats:
    """Percentiles of how far bands stand out from their neighbours, wherever they lie."""
    bands = values.shape[2]
    near = np.abs(np.arange(bands)[:, None] - np.arange(bands)) <= 3
    excess = values - values @ (near / near.sum(axis=0)).astype(np.float32)
    lasting = (excess[:, 2:] + excess[:, 1:-1] + excess[:, :-2]) / 3
    ranks = np.array([0, bands // 20, bands // 4])
    extremes = np.sort(lasting)[..., [*ranks, *~ranks]]
    return np.arcsinh(np.sort(extremes, axis=1)[:, [2, 25, 124, -26, -3]])


def _coherence(centred: Floats) -> Iterator[Floats]:
    """Whether nearby bands change together."""
    for change in list(_changes(centred, 5))[::2]:
        scaled = change / np.sqrt(_over_time(change**2)[:, None] + 1e-3)
        for gap in 1, 2, 4, 8:
            yield _pool(_over_time(scaled[..., gap:] * scaled[..., :-gap]), 12)


def _log_covariance(centred: Floats) -> Floats:
    """The upper triangle of the matrix logarithm, in which covariances can be compared linearly."""
    values, vectors = np.linalg.eigh(centred.mT @ centred / centred.shape[1])
    logarithm = (vectors * _log(np.abs(values))[:, None]) @ vectors.mT
    return logarithm[:, *np.triu_indices(centred.shape[2])]


def _rhythm(centred: Floats) -> Iterator[Floats]:
    """Extremes of the autocorrelation of changes in four wide bands."""
    from scipy.fft import irfft, rfft

    lagged = irfft(np.abs(rfft(np.diff(_pool(centred, 4), axis=1), 512, axis=1)) ** 2, axis=1)
    lagged /= lagged[:, :1] + 0.1
    for first, last in pairwise(_LAG_EDGES):
        yield lagged[:, first:last].max(axis=1)
        yield lagged[:, first:last].min(axis=1)
