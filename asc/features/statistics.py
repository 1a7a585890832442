"""The texture of a few seconds of a spectrogram, as one vector.

Arrays here are (segments, frames, bands). Apart from the mean spectrum, nothing depends on the
level or the colour of the recording.
"""

import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, pairwise

import numpy as np

from asc.base.arrays import Floats
from asc.features.logmel import coarsen, frames_to_merge

_SEGMENT = 250  # frames: 5 s
_FEWEST_BANDS, _MOST_BANDS = 12, 128
_BLURS = (1, 4, 16, _SEGMENT)  # frames averaged into one, in each view of a segment
_MODULATION_EDGES = (1, 2, 5, 10, 20, 40, 70, 126)  # FFT bins of a segment: 0.2 to 25 Hz
_LAG_EDGES = (1, 2, 3, 4, 6, 8, 12, 17, 24, 34, 48, 68, 96)  # frames


@dataclass(frozen=True)
class Statistics:
    frame_shift: float

    def __call__(self, log_mel: Floats) -> Floats:
        """(segments, 8 × bands + 1166) from (frames, bands)."""
        from scipy.fft import dct

        segments = _segments(coarsen(log_mel, frames_to_merge(self.frame_shift)))
        count = len(segments)
        blurred = _blurring() @ segments
        mean = blurred[:, -1:]
        centred = segments - mean
        parts = [
            dct(mean, norm="ortho"),  # decorrelated, so that shrinkage spares the fine detail
            _log(_modulation(centred)),
            _log(_pool(_modulation(np.diff(centred)), 16)),
            *_onsets(centred),
            _contrast(np.concatenate([segments, blurred], axis=1)),
            _tones(segments),
            *_coherence(centred),
            _log_covariance(_pool(blurred[:, : _SEGMENT // _BLURS[1]] - mean, 12)),
            _rhythm(centred),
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


@cache
def _averaging(edges: tuple[int, ...], length: int) -> Floats:
    """(stretches, length), whose product takes means between edges, several times faster."""
    places = np.arange(length)
    rows = [
        ((first <= places) & (places < last)) / (last - first) for first, last in pairwise(edges)
    ]
    return np.array(rows, np.float32)


@cache
def _blurring() -> Floats:
    """To the frames of the blurred views, one view after another."""
    return np.concatenate(
        [_averaging(tuple(range(0, _SEGMENT + 1, width)), _SEGMENT) for width in _BLURS[1:]]
    )


def _over_time(values: Floats) -> Floats:
    return _averaging((0, values.shape[1]), values.shape[1])[0] @ values


def _log(values: Floats) -> Floats:
    return np.log(values + 0.01)


def _changes(values: Floats, scales: int) -> Iterator[Floats]:
    """Differences between neighbouring means over 1, 2, 4... frames."""
    for scale in range(scales):
        later, earlier = values[:, 2**scale :], values[:, : -(2**scale)]
        yield later - earlier
        values = later + earlier
        values *= 0.5


def _modulation(values: Floats) -> Floats:
    from scipy.fft import rfft

    power = np.abs(rfft(values, axis=1)) ** 2
    return _averaging(_MODULATION_EDGES, power.shape[1]) @ power / _SEGMENT


def _onsets(centred: Floats) -> Iterator[Floats]:
    """How much bands change, and how sudden their rises and their falls are."""
    for change in _changes(_pool(centred, 20), 6):
        size = np.abs(change)
        mean_size = _log(_over_time(size))
        yield mean_size
        for doubled in change + size, change - size:
            yield _log(np.sqrt(_over_time(doubled**2)) / 2) - mean_size
    for change in _changes(np.diff(_pool(centred, 12)), 6):
        yield _log(_over_time(np.abs(change)))


def _contrast(views: Floats) -> Floats:
    """(segments, views, 7, 10): peaks and dips across frequency, at three widths."""
    edges = tuple(accumulate((_SEGMENT // width for width in _BLURS), initial=0))
    over_each_view, parts = _averaging(edges, edges[-1]), []
    by_band = np.ascontiguousarray(views.mT)  # so that shifted bands are whole blocks of memory

    def pooled(values: Floats) -> Floats:
        return _pool(over_each_view @ values.mT, 10)

    for width in 1, 2, 4:
        peak = 2 * by_band[:, width:-width] - by_band[:, 2 * width :] - by_band[:, : -2 * width]
        size, power = np.abs(peak), pooled(peak**2)
        parts += [_log(pooled(size)), _log(np.sqrt(power))]
        if width == 1:
            parts.append(pooled(peak * size) / (power + 0.01))
    return np.stack(parts, axis=2)


@cache
def _neighbourhoods(bands: int) -> Floats:
    near = np.abs(np.arange(bands)[:, None] - np.arange(bands)) <= 3
    return (near / near.sum(axis=0)).astype(np.float32)


def _tones(values: Floats) -> Floats:
    """Percentiles of how far bands stand out from their neighbours, wherever they lie."""
    bands = values.shape[2]
    excess = values - values @ _neighbourhoods(bands)
    lasting = (excess[:, 2:] + excess[:, 1:-1] + excess[:, :-2]) / 3
    ranks = np.array([0, bands // 20, bands // 4])
    extremes = np.sort(lasting)[..., [*ranks, *~ranks]]
    return np.arcsinh(np.sort(extremes, axis=1)[:, [2, 25, 124, -26, -3]])


def _coherence(centred: Floats) -> Iterator[Floats]:
    """Whether nearby bands change together."""
    for change in list(_changes(centred, 5))[::2]:
        deviation = np.sqrt(_over_time(change**2) + 1e-3)
        products = change.mT @ change / change.shape[1]
        for gap in 1, 2, 4, 8:
            yield _pool(
                products.diagonal(gap, 1, 2) / (deviation[:, gap:] * deviation[:, :-gap]), 12
            )


def _log_covariance(centred: Floats) -> Floats:
    """The upper triangle of the matrix logarithm, in which covariances can be compared linearly."""
    values, vectors = np.linalg.eigh(centred.mT @ centred / centred.shape[1])
    logarithm = (vectors * _log(np.abs(values))[:, None]) @ vectors.mT
    return logarithm[:, *np.triu_indices(centred.shape[2])]


def _rhythm(centred: Floats) -> Floats:
    """Extremes of the autocorrelation of changes in four wide bands."""
    from scipy.fft import irfft, rfft

    lagged = irfft(np.abs(rfft(np.diff(_pool(centred, 4), axis=1), 512, axis=1)) ** 2, axis=1)
    lagged /= lagged[:, :1] + 0.1
    lags, firsts = lagged[:, : _LAG_EDGES[-1]], _LAG_EDGES[:-1]
    return np.stack([extreme.reduceat(lags, firsts, 1) for extreme in (np.maximum, np.minimum)], 2)
