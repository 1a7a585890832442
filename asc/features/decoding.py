"""What the audio decoders share: their limits, their samples, and what they notice."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from asc.base.arrays import Array, Floats
from asc.base.errors import AscError

MAX_CHANNELS = 256
MAX_HOURS = 1000
MIN_SAMPLE_RATE = 1000
MAX_SAMPLE_RATE = 768_000

_BLOCK_VALUES = 2**18  # a megabyte, which stays in the processor's cache

#: Blocks of shape (samples, channels), each after its rate: files that were joined may differ.
Decoded: TypeAlias = Iterator[tuple[int, Floats]]


@dataclass
class Findings:
    """What reading a file has shown. It is complete once the last block has been taken."""

    damage: str = ""
    channels_cancel: bool = False
    kaldi_samples: int = 0  # that Kaldi's own reader would get, which knows only 16-bit WAV

    @property
    def note(self) -> str:
        """What the user should hear, as the rest of a sentence that starts with the file's name."""
        notes = []
        if self.damage:
            notes.append(f"{self.damage}; the audio that is there is used")
        if self.channels_cancel:
            notes.append("has channels that cancel each other; there, only the first is used")
        return ". It also ".join(notes)

    def wrong_length(self, claimed: float, found: float) -> None:
        self.damage = f"holds {found:.3f} s, where its header says {claimed:.3f} s"


def block_samples(channels: int) -> int:
    return _BLOCK_VALUES // channels


def check_layout(rate: int, channels: int) -> None:
    if not 0 < channels <= MAX_CHANNELS:
        raise AscError(f"has {channels} channels; the limits are 1 and {MAX_CHANNELS}")
    if not MIN_SAMPLE_RATE <= rate <= MAX_SAMPLE_RATE:
        raise AscError(f"claims {rate} Hz; the limits are {MIN_SAMPLE_RATE} and {MAX_SAMPLE_RATE}")


def check_length(seconds: float) -> None:
    if seconds > MAX_HOURS * 3600:
        raise AscError(f"lasts, or claims to last, more than the limit of {MAX_HOURS} hours")


def as_floats(samples: Array) -> Floats:
    """PCM integers, or floats, as float32 with full scale at 1."""
    floats = samples.astype(np.float32, copy=False)
    if samples.dtype.kind == "f":
        # Louder samples would overflow a float32 spectrum. The comparison also catches NaN.
        if not np.abs(floats).max(initial=0) < 1e6:
            raise AscError("holds NaN, infinite or absurdly large samples")
        return floats
    floats *= 2.0 ** (1 - 8 * samples.dtype.itemsize)
    if samples.dtype.kind == "u":
        floats -= 1
    return floats
