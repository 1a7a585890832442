"""Choosing a corpus's sample rate, so that resampling does not throw its sound away."""

from collections import Counter
from collections.abc import Hashable, Iterable

import numpy as np

from asc.base.arrays import Floats

HIGHEST_AUDIBLE_RATE = 48_000
HIGHEST_RATE = 384_000

_FRAME = 1024
_RUMBLE = 1000  # Hz; wind and traffic below this are often louder than the bats above
_STANDS_OUT = 4  # times the strongest audible amplitude; flat noise stays below 2
_QUIETEST = 1e-4  # of full scale: three steps of 16 bits
_SHARE = 0.25  # of a class's files; a stray bat among the birds changes nothing


def holds_ultrasound(samples: Floats, rate: int) -> bool:
    """Whether, at some moment, the strongest sound lies above what 48 kHz can hold."""
    if rate <= HIGHEST_AUDIBLE_RATE:
        return False
    frames = samples[: len(samples) // _FRAME * _FRAME].reshape(-1, _FRAME)
    window = np.hanning(_FRAME).astype(np.float32)
    amplitudes = np.abs(np.fft.rfft(frames * window)) * 2 / window.sum()
    lowest, highest = (hertz * _FRAME // rate + 1 for hertz in (_RUMBLE, HIGHEST_AUDIBLE_RATE // 2))
    audible = amplitudes[:, lowest:highest].max(axis=1)
    above = amplitudes[:, highest:].max(axis=1)
    return bool((above > np.maximum(_STANDS_OUT * audible, _QUIETEST)).any())


def choose_rate(files: Iterable[tuple[Hashable, int, bool]]) -> int:
    """From each file's class, its rate, and whether it holds ultrasound."""
    listed = list(files)
    sizes = Counter(label for label, _, _ in listed)
    ultrasonic = Counter(label for label, _, is_ultrasonic in listed if is_ultrasonic)
    if any(count >= _SHARE * sizes[label] for label, count in ultrasonic.items()):
        rates = Counter(rate for _, rate, is_ultrasonic in listed if is_ultrasonic)
        return min(rates.most_common(1)[0][0], HIGHEST_RATE)
    commonest = Counter(rate for _, rate, _ in listed).most_common(1)
    return min([HIGHEST_AUDIBLE_RATE, *(rate for rate, _ in commonest)])
