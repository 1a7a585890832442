"""Recognising the same sound in another format, at another rate or at another level.

A file's fingerprint says, for pairs of neighbouring whole frequencies, which is the stronger in
the spectrum of the entire file. That fine ripple is chance, so two recordings of one scene agree
on half of the pairs. Codecs, resampling and a codec's delay leave most of it as it is.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from asc.base.arrays import Array, Floats

_BITS = 1024
#: Hz. The pairs reach from here to 3.2 kHz, which even a telephone's codec keeps.
_LOWEST, _SPACING = 100, 3
#: Copies agree by this many standard deviations more than strangers, whose pairs run to billions.
_DEVIATIONS = 7.0
_KEY_BITS, _NEIGHBOURS = 16, 8


class Fingerprinter:
    """Adding up a file's seconds keeps exactly its spectrum at whole frequencies."""

    def __init__(self, rate: int) -> None:
        self._second = np.zeros(rate, np.float32)
        self._at = 0

    def add(self, samples: Floats) -> None:
        while len(samples):
            part, samples = np.split(samples, [len(self._second) - self._at])
            self._second[self._at : self._at + len(part)] += part
            self._at = (self._at + len(part)) % len(self._second)

    def fingerprint(self) -> str:
        """In hexadecimal. Empty where the rate is too low to give one."""
        spectrum = np.abs(np.fft.rfft(self._second))
        lower = _LOWEST + _SPACING * np.arange(_BITS)
        if lower[-1] + 1 >= len(spectrum):
            return ""
        return np.packbits(spectrum[lower] > spectrum[lower + 1]).tobytes().hex()


def find_copies(fingerprints: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Places of fingerprints that match, in time that grows little faster than their number.

    Copies share many short runs of bits. Sorting by each run in turn brings them side by side.
    """
    places = np.flatnonzero([bool(one) for one in fingerprints])
    packed = np.frombuffer(bytes.fromhex("".join(fingerprints)), np.uint8).reshape(-1, _BITS // 8)
    if len(packed) < 2:
        return
    needed = _DEVIATIONS * np.concatenate([*map(_chance_spread, _batches(packed))])
    usable = needed < 1
    places, packed, needed = places[usable], packed[usable], needed[usable]
    pairs: set[tuple[int, int]] = set()
    for key in packed.view(f">u{_KEY_BITS // 8}").T:
        order = np.argsort(key, kind="stable")
        words, bar = packed.view(np.uint64)[order], needed[order]
        for distance in range(1, _NEIGHBOURS + 1):
            differing = np.bitwise_count(words[distance:] ^ words[:-distance]).sum(axis=1)
            correlation = 1 - 2 * differing / _BITS
            hits = np.flatnonzero(correlation > np.maximum(bar[distance:], bar[:-distance]))
            ones, others = places[order[hits]], places[order[hits + distance]]
            pairs.update(zip(ones.tolist(), others.tolist(), strict=True))
    yield from sorted({(min(pair), max(pair)) for pair in pairs})


def _batches(rows: Array, size: int = 1024) -> list[Array]:
    return np.split(rows, range(size, len(rows), size))


def _chance_spread(packed: Array) -> Floats:
    """The standard deviation of each one's correlation with a stranger of its own kind.

    A click or a pure tone has a smooth spectrum, whose bits repeat each other and match by
    chance. By Bartlett's formula, the variance is the sum of squared autocorrelations.
    """
    signs = 2.0 * np.unpackbits(packed, axis=1) - 1
    power = np.abs(np.fft.fft(signs)) ** 2 / _BITS
    return np.sqrt((power**2).mean(axis=1) / _BITS)
