"""wav.scp entries to mono samples at one rate, streamed so that length costs no memory."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from itertools import count, takewhile
from os import PathLike
from pathlib import Path

import numpy as np

from asc.base.arrays import Array, Floats
from asc.base.errors import AscError
from asc.base.progress import log
from asc.features.audio_files import Audio, open_audio, resample
from asc.features.decoding import (
    MAX_CHANNELS,
    MAX_SAMPLE_RATE,
    MIN_SAMPLE_RATE,
    Findings,
    as_floats,
    block_samples,
)
from asc.kaldi.data_dir import Segment

#: A file, or samples of shape (samples,) or (samples, channels).
Sound = str | PathLike[str] | Array

CHANNELS = ("mean", "left", "right")

#: Channels cancel where their sum has less than this share of the first one's power. For two of
#: equal level, that is a correlation below -0.8, which microphones in a room don't reach.
_CANCELLED = 0.4
_FEWEST_JUDGED = 256  # samples; in fewer, any two channels may cancel by chance

_ASC_WAV = r"asc wav --channel (?P<channel>mean|left|right|\d+)(?: --rate \d+)?"
#: No quoted name can look like the end of the second form, so none is ever taken for a command.
_OF_FILE = re.compile(_ASC_WAV + r" (?P<source>(?:'[^']*'|\"'\"|[\w@%+=:,./-])+) \|")
_OF_COMMAND = re.compile(r"(?P<source>.*)\| " + _ASC_WAV + r" - \|")


@dataclass(frozen=True)
class WavEntry:
    """A file or a command, and which of its channels to take."""

    source: str
    is_command: bool = False
    channel: str = "mean"  # one of CHANNELS, or a number from 0

    @classmethod
    def parse(cls, entry: str) -> "WavEntry":
        """Our own `asc wav` commands are recognised, so that they never pass through a shell."""
        if ours := _OF_FILE.fullmatch(entry):
            return cls(shlex.split(ours["source"])[0], False, ours["channel"])
        if ours := _OF_COMMAND.fullmatch(entry):
            return cls(ours["source"].strip(), True, ours["channel"])
        return cls(entry[:-1].strip(), is_command=True) if entry.endswith("|") else cls(entry)

    @classmethod
    def of_segment(cls, segment: Segment) -> "WavEntry":
        entry = cls.parse(segment.entry)
        if segment.channel is None or entry.channel != "mean":
            return entry
        return replace(entry, channel=str(segment.channel))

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
def open_any(sound: Sound, rate: int | None, *, warn: bool = True) -> Iterator[Audio]:
    if not isinstance(sound, str | PathLike):
        yield _of_samples(np.asarray(sound), rate)
        return
    try:
        with open_audio(str(Path(sound).absolute())) as audio:
            yield audio
    except AscError as error:
        raise AscError(f"{sound}: {error}") from error
    if warn and audio.findings.note:
        log.warning("warning: %s %s.", sound, audio.findings.note)


def _of_samples(samples: Array, rate: int | None) -> Audio:
    if not rate or not MIN_SAMPLE_RATE <= rate <= MAX_SAMPLE_RATE:
        raise AscError(
            f"samples need their rate, between {MIN_SAMPLE_RATE} and {MAX_SAMPLE_RATE} Hz."
        )
    samples = samples[:, None] if samples.ndim == 1 else samples
    if samples.ndim != 2 or not 0 < samples.shape[1] <= MAX_CHANNELS:
        raise AscError(
            f"samples have the shape (samples,) or (samples, channels), not {samples.shape}."
        )
    if samples.dtype.kind != "f" and samples.dtype not in (np.uint8, np.int16, np.int32):
        raise AscError(f"samples are floats with full scale at 1, or PCM, not {samples.dtype}.")
    channels = samples.shape[1]
    return Audio(rate, channels, map(as_floats, regroup([samples], block_samples(channels))))


def mix_and_resample(
    audio: Audio, rate: int, channels: Sequence[str] = ("mean",)
) -> Iterator[Floats]:
    """Blocks of shape (samples, len(channels)) at `rate`."""
    for channel in channels:
        if channel.isdecimal() and int(channel) >= audio.channels:
            raise AscError(f"has no channel {channel}: it has {audio.channels}, counted from 0")
    blocks = audio.blocks
    if audio.channels > 1:
        # Cancelling is judged block by block, and must not depend on the file's format.
        blocks = regroup(blocks, block_samples(audio.channels))
    mixed = (_mix(block, channels, audio.findings) for block in blocks)
    return resample(mixed, audio.rate, rate, len(channels))


def _mix(block: Floats, channels: Sequence[str], findings: Findings) -> Floats:
    width = block.shape[1]
    if width == len(channels) == 1:
        return block
    mixed = np.empty((len(channels), len(block)), np.float32)
    for row, channel in zip(mixed, channels, strict=True):
        # Column by column, which gives the same bits whichever other channels are asked for.
        named = {"mean": 0, "left": 0, "right": min(1, width - 1)}
        row[:] = block[:, named[channel] if channel in named else int(channel)]
        if channel == "mean" and width > 1:
            first_power = _power(row)
            for column in range(1, width):
                row += block[:, column]
            if len(row) >= _FEWEST_JUDGED and _power(row) < _CANCELLED * first_power:
                findings.channels_cancel = True
                row[:] = block[:, 0]
            else:
                row /= width
    return mixed.T


def _power(samples: Floats) -> float:
    centred = samples - samples.mean()
    return float(centred @ centred)


def regroup(blocks: Iterable[Floats], size: int) -> Iterator[Floats]:
    """The same rows, in blocks of `size` and a shorter last one."""
    return takewhile(len, cut(blocks, ((start, start + size) for start in count(0, size))))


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
        parts = parts or [np.empty((0, MAX_CHANNELS), np.float32)]
        yield parts[0] if len(parts) == 1 else np.concatenate(parts)
