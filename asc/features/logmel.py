"""The spectrogram of stats and cnn: finer than the papers', and deaf to rounding noise."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from asc.base.arrays import Floats
from asc.features.filterbank import Filterbank

FRAME_SHIFT = 0.02
#: The floor lies this far above the noise of 16-bit rounding, so a clip gives the same features
#: as floats and as 16-bit samples, and digital silence is just a quiet place.
_FLOOR_OVER_ROUNDING = 30


def filterbank(rate: int, bands: int) -> Filterbank:
    return Filterbank(
        sample_frequency=rate,
        frame_length=2000 * FRAME_SHIFT,
        frame_shift=1000 * FRAME_SHIFT,
        num_mel_bins=bands,
        window_type="hamming",
        dither=0,
        use_log_fbank=False,
    )


@dataclass(frozen=True)
class LogMel:
    """log(1 + energy / floor), so 0 is silence."""

    bank: Filterbank

    @cached_property
    def _floor(self) -> Floats:
        bank = self.bank
        delay = np.exp(-2j * np.pi * np.arange(bank.fft_size // 2) / bank.fft_size)
        emphasis = np.abs(1 - bank.preemphasis_coefficient * delay) ** 2
        rounding = np.square(bank.window).sum() / 12 * emphasis @ bank.weights
        return (_FLOOR_OVER_ROUNDING * rounding).astype(np.float32)

    def __call__(self, samples: Floats) -> Floats:
        return np.log1p(self.bank(samples) / self._floor)


def frames_to_merge(frame_shift: float) -> int:
    return max(1, round(FRAME_SHIFT / frame_shift))


def coarsen(matrix: Floats, merged: int) -> Floats:
    """Average so many frames into one, to bring somebody's finer features to our rate."""
    merged = min(merged, len(matrix))
    whole = len(matrix) // merged * merged
    return (
        matrix if merged == 1 else matrix[:whole].reshape(-1, merged, matrix.shape[1]).mean(axis=1)
    )
