"""Opening audio as people have it, and noticing the damage that libsndfile passes over."""

import os
import re
import shlex
import shutil
import struct
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
import soundfile

from asc.base.arrays import Floats
from asc.base.errors import AscError
from asc.kaldi.tables import command_output

MAX_CHANNELS = 256
MAX_HOURS = 1000
MAX_SAMPLE_RATE = 768_000
FFMPEG_SUFFIXES = frozenset(".m4a .aac .wma .amr .mp4 .m4v .mov .mkv .webm .avi .3gp".split())
AUDIO_SUFFIXES = FFMPEG_SUFFIXES | frozenset(
    ".wav .wave .bwf .rf64 .w64 .flac .ogg .oga .opus .mp3 .aif .aiff .aifc .au .caf .sph".split()
)

_BLOCK_VALUES = 2**18
_UNKNOWN_LENGTH = 0x7FFF0000  # streaming writers put this or more, or 0, in a WAV header
_LENGTH_TAG = re.compile(b"Xing|Info")
_SHORT_CHUNK = re.compile(r"(?:data|SSND|Data Size|Riff size|riff) *: (\d+) \(should be (\d+)\)")


class _Sequential(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        # soundfile otherwise seeks around every read, and a seek corrupts an MP3's samples.
        return False


@dataclass(frozen=True)
class Audio:
    rate: int
    channels: int
    is_plain_wav: bool  # a 16-bit WAV file, which Kaldi reads itself
    blocks: Iterator[Floats]  # (samples, channels), full scale at 1


@contextmanager
def open_audio(source: str, *, is_command: bool = False) -> Iterator[Audio]:
    """A file, `-` for standard input, or the output of a shell command."""
    with ExitStack() as stack:
        stream: IO[bytes]
        is_piped = True
        if is_command:
            stream = stack.enter_context(command_output(source))
        elif source == "-":
            stream = stack.enter_context(_copy_of(sys.stdin.buffer))
        elif Path(source).suffix.lower() in FFMPEG_SUFFIXES:
            stream = stack.enter_context(command_output(_ffmpeg_command(Path(source))))
        else:
            stream, is_piped = stack.enter_context(_open_file(source)), False

        length_field = _false_length_field(stream, is_piped)
        if length_field:
            stream = stream if is_piped else stack.enter_context(_copy_of(stream))
            stream.seek(length_field)
            stream.write(b"\xff\xff\xff\xff")
        # libsndfile reads the descriptor itself, which knows nothing of Python's buffer.
        raw = stack.enter_context(open(stream.fileno(), "rb", buffering=0, closefd=False))
        stream.flush()
        raw.seek(0)
        if not os.pread(raw.fileno(), 1, 0):
            raise AscError("is empty")
        try:
            file = stack.enter_context(_Sequential(raw.fileno(), closefd=False))
        except soundfile.LibsndfileError as error:
            raise AscError(f"is not audio that can be read: {error.error_string}") from error
        _check_header(file, has_length=not length_field)
        # An MP3 without this tag only estimates its length.
        has_length = file.format != "MP3" or _LENGTH_TAG.search(os.pread(raw.fileno(), 2**16, 0))
        is_plain = (file.format, file.subtype) == ("WAV", "PCM_16")
        yield Audio(
            file.samplerate,
            file.channels,
            is_plain and not (is_piped or length_field),
            _blocks(file, file.frames if has_length and file.frames < 2**60 else 0),
        )


def _open_file(path: str) -> IO[bytes]:
    try:
        return open(path, "rb")
    except OSError as error:
        raise AscError(f"cannot be opened: {error.strerror}") from error
    except ValueError as error:
        raise AscError(f"cannot be opened: {error}") from error


@contextmanager
def _copy_of(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        copy.seek(0)
        yield copy


def _ffmpeg_command(path: Path) -> str:
    if not shutil.which("ffmpeg"):
        raise AscError(f"needs ffmpeg, which is not installed, to decode {path.suffix}")
    source = shlex.quote(f"file:{path.absolute()}")
    # AU has no limit on length, where WAV stops at 4 GiB.
    options = "-v error -xerror -threads 1 -filter_threads 1 -protocol_whitelist file"
    return f"ffmpeg {options} -i {source} -vn -c:a pcm_f32be -f au -"


def _false_length_field(stream: IO[bytes], is_piped: bool) -> int:
    """Offset of a WAV's data length if the writer could not know it, else 0. Rewinds."""
    try:
        head = stream.read(12)
        if head[:4] != b"RIFF" or head[8:] != b"WAVE":
            return 0
        while len(chunk := stream.read(8)) == 8:
            name, length = struct.unpack("<4sI", chunk)
            if name == b"data":
                start = stream.tell()
                is_false = length == 0 or (is_piped and start + length > stream.seek(0, 2))
                return start - 4 if is_false else 0
            stream.seek(length + length % 2, 1)
        return 0
    finally:
        stream.seek(0)


def _check_header(file: soundfile.SoundFile, has_length: bool) -> None:
    if file.channels > MAX_CHANNELS:
        raise AscError(f"has {file.channels} channels; the limit is {MAX_CHANNELS}")
    if not 1000 <= file.samplerate <= MAX_SAMPLE_RATE:
        raise AscError(f"claims {file.samplerate} Hz; the limits are 1000 and {MAX_SAMPLE_RATE}")
    if has_length and MAX_HOURS * 3600 * file.samplerate < file.frames < 2**60:
        raise AscError(f"claims to last more than {MAX_HOURS} hours, which is the limit")
    for claimed, found in _SHORT_CHUNK.findall(file.extra_info) if has_length else ():
        is_streamed = file.format in ("WAV", "WAVEX", "AU") and int(claimed) >= _UNKNOWN_LENGTH
        if int(found) + 8 < int(claimed) and not is_streamed:
            raise AscError(f"is truncated: its header says {claimed} bytes, and {found} are there")


def _blocks(file: soundfile.SoundFile, declared: int) -> Iterator[Floats]:
    found = 0
    may_overflow = file.subtype in ("FLOAT", "DOUBLE")
    # numpy scales 16-bit samples to the same floats as libsndfile, five times as fast.
    kind = "int16" if file.subtype == "PCM_16" else "float32"
    try:
        while len(block := file.read(_BLOCK_VALUES // file.channels, kind, always_2d=True)):
            if kind == "int16":
                block = block.astype(np.float32)
                block *= 2**-15
            elif may_overflow:
                check_samples(block)
            found += len(block)
            yield block
    except soundfile.LibsndfileError as error:
        raise AscError(f"is damaged or truncated: {error.error_string}") from error
    if found < 0.99 * declared or "without an End-Of-Stream" in file.extra_info:
        raise AscError(f"is truncated: it breaks off after {found / file.samplerate:.2f} s")


def check_samples(samples: Floats) -> None:
    # Louder samples would overflow a float32 spectrum. The comparison also catches NaN.
    if not np.abs(samples).max(initial=0) < 1e6:
        raise AscError("holds NaN, infinite or absurdly large samples")
