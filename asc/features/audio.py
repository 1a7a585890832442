"""wav.scp entries to mono samples at one rate, streamed so that length costs no memory."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import soxr

from asc.base.arrays import Array, Floats
from asc.base.errors import AscError
from asc.features.audio_files import MAX_CHANNELS, MAX_SAMPLE_RATE, Audio, check_samples, open_audio

#: A file, or samples of shape (samples,) or (samples, channels).
Sound = str | PathLike[str] | Array

CHANNELS = ("mean", "left", "right")

_ASC_WAV = r"asc wav --channel (?P<channel>mean|left|right)(?: --rate \d+)?"
#: No quoted name can look like the end of the second form, so none is ever taken for a command.
_OF_FILE = re.compile(_ASC_WAV + r" (?P<source>(?:'[^']*'|\"'\"|[\w@%+=:,./-])+) \|")
_OF_COMMAND = re.compile(r"(?P<source>.*)\| " + _ASC_WAV + r" - \|")


@dataclass(frozen=True)
class WavEntry:
    """A file or a command, and which of its channels to take."""

    source: str
    is_command: bool = False
    channel: str = "mean"

    @classmethod
    def parse(cls, entry: str) -> "WavEntry":
        """Our own `asc wav` commands are recognised, so that they never pass through a shell."""
        if ours := _OF_FILE.fullmatch(entry):
            return cls(shlex.split(ours["source"])[0], False, ours["channel"])
        if ours := _OF_COMMAND.fullmatch(entry):
            return cls(ours["source"].strip(), True, ours["channel"])
        return cls(entry[:-1].strip(), is_command=True) if entry.endswith("|") else cls(entry)

    def format(self, rate: int, *, kaldi_reads_it: bool) -> str:
        """As an entry from which Kaldi gets what we get: one channel of 16-bit WAV at `rate`."""
        if kaldi_reads_it and shlex.quote(self.source) == self.source:
            return self.source
        ours = f"asc wav --channel {self.channel}" + (f" --rate {rate}" if rate else "")
        if self.is_command:
            return f"{self.source} | {ours} - |"
        return f"{ours} {shlex.quote(self.source)} |"

    def open(self) -> AbstractContextManager[Audio]:
        return open_audio(self.source, is_command=self.is_command)


@contextmanager
def open_any(sound: Sound, rate: int | None) -> Iterator[Audio]:
    if isinstance(sound, str | PathLike):
        try:
            with open_audio(str(Path(sound).absolute())) as audio:
                yield audio
        except AscError as error:
            raise AscError(f"{sound}: {error}") from error
        return
    samples = np.asarray(sound)
    if not rate or not 1000 <= rate <= MAX_SAMPLE_RATE:
        raise AscError(f"samples need their rate, between 1000 and {MAX_SAMPLE_RATE} Hz.")
    samples = samples[:, None] if samples.ndim == 1 else samples
    if samples.ndim != 2 or not 0 < samples.shape[1] <= MAX_CHANNELS:
        raise AscError(
            f"samples have the shape (samples,) or (samples, channels), not {samples.shape}."
        )
    if samples.dtype.kind != "f" and samples.dtype not in (np.uint8, np.int16, np.int32):
        raise AscError(f"samples are floats with full scale at 1, or PCM, not {samples.dtype}.")
    yield Audio(
        rate,
        samples.shape[1],
        False,
        map(_as_floats, np.split(samples, range(2**18, len(samples), 2**18))),
    )


def _as_floats(block: Array) -> Floats:
    floats = block.astype(np.float32)
    if block.dtype.kind != "f":
        floats = floats / 2 ** (8 * block.dtype.itemsize - 1) - (block.dtype.kind == "u")
    check_samples(floats)
    return floats


def mix_and_resample(
    audio: Audio, rate: int, channels: Sequence[str] = ("mean",)
) -> Iterator[Floats]:
    """Blocks of shape (samples, len(channels)) at `rate`."""
    blocks = (_mix(block, channels) for block in audio.blocks)
    if rate == audio.rate:
        yield from blocks
        return
    resampler = soxr.ResampleStream(audio.rate, rate, len(channels))
    yield from map(resampler.resample_chunk, blocks)
    yield resampler.resample_chunk(np.empty((0, len(channels)), np.float32), last=True)


def _mix(block: Floats, channels: Sequence[str]) -> Floats:
    count = block.shape[1]
    if count == len(channels) == 1:
        return block
    mixed = np.empty((len(channels), len(block)), np.float32)
    for row, channel in zip(mixed, channels, strict=True):
        # Column by column, which gives the same bits whichever other channels are asked for.
        row[:] = block[:, min(1, count - 1) if channel == "right" else 0]
        if channel == "mean":
            for column in range(1, count):
                row += block[:, column]
            row /= count
    return mixed.T


def cut(blocks: Iterable[Floats], spans: Iterable[tuple[int, int | None]]) -> Iterator[Floats]:
    """The rows [start, end) of a stream, for spans in order of their starts, in one pass.

    Spans may overlap. One that runs past the stream's end comes out short.
    """
    remaining = iter(blocks)
    held: list[Floats] = []
    first = last = 0  # the rows that `held` covers
    for start, end in spans:
        while True:
            while held and first + len(held[0]) <= start:
                first += len(held.pop(0))
            if (end is not None and last >= end) or (block := next(remaining, None)) is None:
                break
            held.append(block)
            last += len(block)
        offsets = np.cumsum([first, *map(len, held)])
        parts = [
            block[max(start - offset, 0) : None if end is None else max(end - offset, 0)]
            for block, offset in zip(held, offsets, strict=False)
        ]
        parts = parts or [np.empty((0, len(CHANNELS)), np.float32)]
        yield parts[0] if len(parts) == 1 else np.concatenate(parts)
