"""Kaldi's log-mel energies and cepstra, under Kaldi's option names and defaults."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal

import numpy as np

from asc.base.arrays import Floats, overlapping
from asc.base.errors import AscError

SAMPLE_SCALE = 32768  # Kaldi works on 16-bit values
_FLOOR = float(np.finfo(np.float32).eps)
_BLOCK_VALUES = 2**17  # a block of frames and its spectrum stay in the cache
_BAND_GROUPS = 5
_SHORT_BUFFER = 256  # numpy copies rows that are shorter than its buffer before it broadcasts


@dataclass(frozen=True)
class Filterbank:
    sample_frequency: float = 16000.0
    frame_length: float = 25.0
    frame_shift: float = 10.0
    dither: float = 1.0
    preemphasis_coefficient: float = 0.97
    remove_dc_offset: bool = True
    window_type: Literal["povey", "hamming", "hanning", "rectangular", "sine", "blackman"] = "povey"
    blackman_coeff: float = 0.42
    round_to_power_of_two: bool = True
    snip_edges: bool = True
    num_mel_bins: int = 23
    low_freq: float = 20.0
    high_freq: float = 0.0
    use_energy: bool = False
    raw_energy: bool = True
    energy_floor: float = 0.0
    use_power: bool = True
    use_log_fbank: bool = True

    @cached_property
    def length(self) -> int:
        return int(self.sample_frequency * 0.001 * self.frame_length)

    @cached_property
    def shift(self) -> int:
        return int(self.sample_frequency * 0.001 * self.frame_shift)

    @cached_property
    def fft_size(self) -> int:
        return 1 << (self.length - 1).bit_length() if self.round_to_power_of_two else self.length

    @cached_property
    def window(self) -> Floats:
        phase = 2 * np.pi * np.arange(self.length) / (self.length - 1)
        hann, blackman = 0.5 - 0.5 * np.cos(phase), self.blackman_coeff
        windows = {
            "povey": hann**0.85,
            "hamming": 0.54 - 0.46 * np.cos(phase),
            "hanning": hann,
            "rectangular": np.ones_like(phase),
            "sine": np.sin(phase / 2),
            "blackman": blackman - 0.5 * np.cos(phase) + (0.5 - blackman) * np.cos(2 * phase),
        }
        return np.asarray(windows[self.window_type], np.float32)

    @cached_property
    def edges(self) -> Floats:
        """(bands + 2,) corners of the triangles, in mel."""
        nyquist = self.sample_frequency / 2
        high = self.high_freq if self.high_freq > 0 else nyquist + self.high_freq
        if not 0 <= self.low_freq < high <= nyquist:
            raise AscError(
                f"mel bands from {self.low_freq} to {high} Hz don't fit below {nyquist}."
            )
        return np.linspace(mel(self.low_freq), mel(high), self.num_mel_bins + 2)

    @cached_property
    def weights(self) -> Floats:
        """(FFT bins, bands) triangles."""
        bins = mel(np.arange(self.fft_size // 2) * self.sample_frequency / self.fft_size)
        distance = np.abs(bins[:, None] - self.edges[1:-1]) / (self.edges[1] - self.edges[0])
        weights = np.maximum(1 - distance, 0).astype(np.float32)
        if not weights.any(axis=0).all():
            raise AscError(
                f"{self.num_mel_bins} mel bands are too many for {self.frame_length:g} ms frames "
                f"at {self.sample_frequency:g} Hz: a band would be empty."
            )
        return weights

    @cached_property
    def _band_groups(self) -> list[tuple[slice, slice, Floats]]:
        """Most weights are zero, so neighbouring bands get a product over their own bins alone."""
        groups = []
        for bands in np.array_split(
            np.arange(self.num_mel_bins), min(_BAND_GROUPS, self.num_mel_bins)
        ):
            used = np.flatnonzero(self.weights[:, bands].any(axis=1))
            weights = self.weights[used[0] : used[-1] + 1, bands]
            width = 2 if self.use_power else 1  # real and imaginary parts, squared in place
            groups.append(
                (
                    slice(width * used[0], width * (used[-1] + 1)),
                    slice(bands[0], bands[-1] + 1),
                    np.repeat(weights, width, axis=0),
                )
            )
        return groups

    @cached_property
    def _padded_window(self) -> Floats:
        """It also brings the samples to Kaldi's scale."""
        return np.pad(SAMPLE_SCALE * self.window, (0, self.fft_size - self.length))

    def _framed_part(self, samples: Floats) -> tuple[Floats, int]:
        """The samples from the first frame's start on, and the number of frames."""
        if self.shift < 1 or self.length < 2:
            raise AscError("a frame needs at least two samples, and a shift at least one.")
        if self.snip_edges or not len(samples):
            return samples, max(0, (len(samples) - self.length) // self.shift + 1)
        padded = np.pad(samples, self.length, mode="symmetric")
        count = (len(samples) + self.shift // 2) // self.shift
        return padded[self.length + self.shift // 2 - self.length // 2 :], count

    def __call__(self, samples: Floats) -> Floats:
        """(frames, bands) from samples with full scale at 1. `use_energy` adds a first column."""
        from scipy.fft import rfft

        signal, count = self._framed_part(np.ascontiguousarray(samples, np.float32))
        energies = np.empty((count, self.num_mel_bins), np.float32)
        frame_energy = np.empty(count, np.float32)
        step = max(1, _BLOCK_VALUES // self.fft_size)
        padded = np.zeros((min(step, count), self.fft_size), np.float32)
        # Seeded by the clip's length, never by the order of processing.
        noise = np.random.default_rng(len(samples)) if self.dither else None
        for first in range(0, count, step):
            rows, block, hop = slice(first, first + step), padded[: count - first], self.shift
            stretch = signal[first * hop : (first + len(block) - 1) * hop + self.length]
            if noise:  # each frame gets its own, so they no longer overlap
                frames = overlapping(stretch, self.length, hop)
                dither = noise.standard_normal(frames.shape, np.float32) / SAMPLE_SCALE
                stretch, hop = (frames + self.dither * dither).ravel(), self.length
            frame_energy[rows] = self._prepare(stretch, hop, block)
            spectrum = rfft(block)
            parts = spectrum.view(np.float32)
            power = np.square(parts, out=parts) if self.use_power else np.abs(spectrum)
            for bins, bands, weights in self._band_groups:
                np.matmul(power[:, bins], weights, out=energies[rows, bands])
        if self.use_log_fbank:
            np.log(np.maximum(energies, _FLOOR, out=energies), out=energies)
        if not self.use_energy:
            return energies
        log_energy = np.log(np.maximum(frame_energy, max(_FLOOR, self.energy_floor)))
        return np.column_stack([log_energy, energies])

    def _prepare(self, stretch: Floats, hop: int, block: Floats) -> Floats | float:
        """Write centred, pre-emphasised and windowed frames; return their energy if wanted.

        Pre-emphasis is linear, so overlapping frames share it, and each mean comes off after it.
        """
        frames, emphasis = overlapping(stretch, self.length, hop), self.preemphasis_coefficient
        means = np.zeros((len(frames), 1), np.float32)
        if self.remove_dc_offset:
            means[:, 0] = np.einsum("ts->t", frames) / self.length
        emphasised = stretch[:-1] * -emphasis
        emphasised += stretch[1:]
        offsets, later = means - emphasis * means, overlapping(emphasised, self.length - 1, hop)
        block[:, :1] = frames[:, :1] - emphasis * frames[:, :1] - offsets
        with np.errstate():  # which restores the buffer's size
            np.setbufsize(_SHORT_BUFFER)
            np.subtract(later, offsets, out=block[:, 1 : self.length])
            block *= self._padded_window
        if not self.use_energy:
            return 0.0
        measured = SAMPLE_SCALE * (frames - means) if self.raw_energy else block
        return np.vecdot(measured, measured)


@dataclass(frozen=True)
class Cepstra:
    """MFCC are a linear map of the log-mel energies: a DCT, then a lifter."""

    num_ceps: int = 13
    cepstral_lifter: float = 22.0

    def __call__(self, log_mel: Floats) -> Floats:
        return log_mel @ _cepstral_basis(log_mel.shape[1], self.num_ceps, self.cepstral_lifter)


@cache
def _cepstral_basis(bands: int, cepstra: int, lifter: float) -> Floats:
    if cepstra > bands:
        raise AscError(f"{cepstra} cepstra cannot come from {bands} mel bands.")
    order = np.arange(cepstra)
    basis = np.sqrt(2 / bands) * np.cos(np.pi / bands * np.outer(np.arange(bands) + 0.5, order))
    basis[:, 0] /= np.sqrt(2)
    if lifter:
        basis *= 1 + lifter / 2 * np.sin(np.pi * order / lifter)
    return basis.astype(np.float32)


def mel(hertz: Floats | float) -> Floats:
    return np.asarray(1127 * np.log1p(np.asarray(hertz) / 700))
