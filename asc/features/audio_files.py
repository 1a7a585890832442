"""Opening audio as people have it: any format, from a file, a pipe or a command."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from itertools import chain, groupby
from typing import IO, Any, cast

import numpy as np
import soxr

from asc.base.arrays import Floats
from asc.base.errors import AscError
from asc.base.streams import Lookahead, command_stream
from asc.features.decoding import Decoded, Findings, check_layout, check_length
from asc.features.wav import decode_wav, peek_header

STANDARD_INPUT = "-"

#: What is taken for audio in a folder. How a file is decoded depends on its content alone.
#: Wildlife Acoustics' .wac and .w4v are here so that they are refused by name, not passed over.
AUDIO_SUFFIXES = frozenset(
    ".wav .wave .bwf .rf64 .w64 .aif .aiff .aifc .au .caf .sph .voc .dsf .wac .w4v "
    ".flac .wv .ape .tta .tak .shn .ogg .oga .opus .spx .mp3 .mp2 .mpga .mpc .m4a .m4b .aac "
    ".wma .amr .awb .3ga .ac3 .eac3 .dts .mka .weba "
    ".mp4 .m4v .mov .mkv .webm .avi .3gp .3gpp .3g2 .wmv .asf .flv .ogv .mpg .mpeg .mts .m2ts "
    ".mxf".split()
)


@dataclass(frozen=True)
class Audio:
    rate: int
    channels: int
    blocks: Iterator[Floats]  # (samples, channels), full scale at 1
    findings: Findings = field(default_factory=Findings)


@contextmanager
def open_audio(source: str, *, is_command: bool = False) -> Iterator[Audio]:
    """A file, `-` for standard input, or the output of a shell command."""
    with ExitStack() as stack:
        if is_command:
            stream = stack.enter_context(command_stream(source))
        elif source == STANDARD_INPUT:
            stream = sys.stdin.buffer
        else:
            stream = stack.enter_context(_open_file(source))
        audio = stack.enter_context(decode(stream, "" if is_command else source))
        yield audio


@contextmanager
def decode(stream: IO[bytes], name: str = "") -> Iterator[Audio]:
    findings = Findings()
    with closing(cast(Any, _decode(stream, os.path.splitext(name)[1], findings))) as decoded:
        if (first := next(decoded, None)) is None:
            raise AscError("holds no samples")
        rate, channels = first[0], first[1].shape[1]
        check_layout(rate, channels)
        yield Audio(rate, channels, _conform(chain([first], decoded), rate, channels), findings)


def _open_file(path: str) -> IO[bytes]:
    try:
        return open(path, "rb")
    except OSError as error:
        raise AscError(f"cannot be opened: {error.strerror}") from error
    except ValueError as error:
        raise AscError(f"cannot be opened: {error}") from error


def _decode(file: IO[bytes], suffix: str, findings: Findings) -> Decoded:
    try:
        size = file.seek(0, os.SEEK_END) if file.seekable() else None
        if size:
            file.seek(0)
        stream = Lookahead(file)
        if not stream.holds(1):
            raise AscError("is empty")
        if peek_header(stream):
            yield from decode_wav(stream, size, findings)
            return
        from asc.features import codecs  # here, to spare a job on WAV files the import

        if size:
            yield from codecs.decode_file(file, suffix, findings)
        else:
            yield from codecs.decode_pipe(stream, findings)
    except OSError as error:
        raise AscError(f"cannot be read: {error.strerror}") from error


def _conform(decoded: Decoded, rate: int, channels: int) -> Iterator[Floats]:
    """Files that were joined on take the first one's rate and channels."""
    samples = 0
    for (own_rate, own_channels), run in groupby(decoded, lambda one: (one[0], one[1].shape[1])):
        blocks: Iterable[Floats] = (block for _, block in run)
        if own_channels != channels:
            blocks = (np.tile(block.mean(axis=1, keepdims=True), channels) for block in blocks)
        for block in resample(blocks, own_rate, rate, channels):
            samples += len(block)
            check_length(samples / rate)
            if len(block):
                yield block


def resample(blocks: Iterable[Floats], rate: int, new_rate: int, channels: int) -> Iterator[Floats]:
    if rate == new_rate:
        yield from blocks
        return
    resampler = soxr.ResampleStream(rate, new_rate, channels)
    yield from map(resampler.resample_chunk, blocks)
    yield resampler.resample_chunk(np.empty((0, channels), np.float32), last=True)
