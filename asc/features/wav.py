"""WAV and AIFF, whose stated lengths are often wrong.

A recorder writes the header first, and corrects it only if it stops in good order. So we find
where the samples end ourselves, and leave it to soundfile to say what their bytes mean.
"""

import io
import re
import struct
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import soundfile

from asc.base.arrays import Floats
from asc.base.errors import AscError
from asc.base.streams import Lookahead
from asc.features.decoding import (
    Decoded,
    Findings,
    as_floats,
    block_samples,
    check_layout,
    check_length,
)

_FILE_START = re.compile(rb"(?:RIFF|RIFX|RF64|BW64)....WAVE|FORM....AIF[FC]", re.DOTALL)
_METADATA = re.compile(
    rb"(?:LIST|JUNK|junk|PAD |id3 |ID3 |bext|iXML|axml|_PMX|guan|wamd|cue |smpl|inst|acid|cart"
    rb"|fact|PEAK|levl|DISP|ANNO|NAME|AUTH|COMT|MARK|INST|APPL)(?:...\0|\0...)"
    rb"|ID3[\2-\4]\0|APETAGEX|TAG.{125}\Z|" + _FILE_START.pattern,
    re.DOTALL,
)
_CHUNK_NAME = re.compile(rb"[A-Za-z_][\w ]{3}")
#: Turns the bytes that a name may hold into 1, to find names ten times as fast as a pattern does.
_NAME_BYTES = bytes(bool(re.match(rb"\w", bytes([byte]))) for byte in range(256))
_NOT_ZERO = re.compile(rb"[^\0]")

_LONGEST_HEADER = 2**22
#: How far from a file's end its metadata is looked for, if its length is wrong and if it is right.
_TAIL, _SHORT_TAIL = 2**20, 2**12
_PCM, _EXTENSIBLE = 1, 0xFFFE
#: Codecs whose blocks can be decoded alone: PCM, float, A-law, mu-law and two kinds of ADPCM.
_WAV_CODECS = (_PCM, 3, 6, 7, 2, 0x11)
_AIFF_CODECS = (b"", b"none", b"twos", b"sowt", b"fl32", b"fl64")


@dataclass(frozen=True)
class Header:
    order: Literal["little", "big"]
    format_chunk: bytes  # whole, as the file has it
    channels: int
    unit: int  # bytes of a sample of every channel, or of a block of ADPCM
    start: int  # of the samples, in bytes
    claimed: int  # bytes of samples
    claimed_after: int  # bytes of the chunks that follow them
    is_plain: bool  # 16-bit PCM, in the processor's own order

    def decode(self, samples: bytes | memoryview) -> tuple[int, Floats]:
        if self.is_plain:  # the same floats as soundfile gives, five times as fast
            rate = int.from_bytes(self.format_chunk[12:16], self.order)
            return rate, as_floats(np.frombuffer(samples, "<i2").reshape(-1, self.channels))
        if self.format_chunk.startswith(b"COMM"):
            magic, kind = b"FORM", b"AIFC" if len(self.format_chunk) > 26 else b"AIFF"
            chunk = b"SSND" + (len(samples) + 8).to_bytes(4, self.order) + bytes(8)
        else:
            magic, kind = b"RIFF" if self.order == "little" else b"RIFX", b"WAVE"
            chunk = b"data" + len(samples).to_bytes(4, self.order)
        body = b"".join([kind, self.format_chunk, chunk, samples])
        file = io.BytesIO(magic + len(body).to_bytes(4, self.order) + body)
        try:
            block, rate = soundfile.read(file, dtype="float32", always_2d=True)
        except soundfile.LibsndfileError as error:
            raise AscError(f"is not audio that can be read: {error.error_string}") from error
        return rate, as_floats(block)


def peek_header(stream: Lookahead) -> Header | None:
    """None where this is another kind of file, or holds a codec such as MP3."""
    opening = bytes(stream.peek(12))
    if not _FILE_START.match(opening):
        return None
    order: Literal["little", "big"] = "big" if opening[:4] in (b"RIFX", b"FORM") else "little"
    file_size = 8 + int.from_bytes(opening[4:8], order)
    chunks: dict[bytes, bytes] = {}
    at = 12
    while at < _LONGEST_HEADER and stream.holds(at + 8):
        name = bytes(stream.peek(at + 4)[at:])
        size = int.from_bytes(stream.peek(at + 8)[at + 4 :], order)
        if name in (b"data", b"SSND"):
            break
        end = min(at + 8 + size + size % 2, _LONGEST_HEADER)
        chunks[name] = bytes(stream.peek(end)[at:])
        at = end
    else:
        return None
    start = at + 8
    if name == b"SSND":
        padding = 8 + int.from_bytes(stream.peek(start + 4)[start:], order)
        start += padding
        size = max(0, size - padding)
    if len(sizes := chunks.get(b"ds64", b"")) >= 24:
        file_size, size = struct.unpack_from("<QQ", sizes, 8)
        file_size += 8
    format_chunk = chunks.get(b"fmt ") or chunks.get(b"COMM", b"")
    if len(format_chunk) < 24 or not (layout := _layout(format_chunk, order)):
        return None
    channels, unit, is_plain = layout
    return Header(
        order, format_chunk, channels, unit, start, size, file_size - start - size, is_plain
    )


def _layout(format_chunk: bytes, order: str) -> tuple[int, int, bool] | None:
    """A header's `channels`, `unit` and `is_plain`, or None for a codec that is not ours."""
    if format_chunk.startswith(b"COMM"):
        channels, _, bits = struct.unpack_from(">HIH", format_chunk, 8)
        is_ours = channels and bits and format_chunk[26:30].lower() in _AIFF_CODECS
        return (channels, channels * -(-bits // 8), False) if is_ours else None
    fields = f"{'<' if order == 'little' else '>'}HHIIHH"
    codec, channels, rate, _, unit, bits = struct.unpack_from(fields, format_chunk, 8)
    check_layout(rate, channels)
    if codec == _EXTENSIBLE:
        codec = int.from_bytes(format_chunk[32:34], "little")
    is_plain = (codec, bits, order) == (_PCM, 16, "little")
    unit = 2 * channels if is_plain else unit
    return (channels, unit, is_plain) if unit and codec in _WAV_CODECS else None


def decode_wav(stream: Lookahead, file_size: int | None, findings: Findings) -> Decoded:
    """Of a file that `peek_header` knows, and any that follow it. A pipe has no `file_size`."""
    while header := peek_header(stream):
        if (
            file_size
            and header.is_plain
            and not stream.position
            and bytes(stream.peek(4)) == b"RIFF"
        ):
            findings.kaldi_samples = header.claimed // header.unit
        stream.skip(header.start)
        found, seconds = 0, 0.0
        for piece in _whole_units(_sample_bytes(stream, header), header.unit):
            rate, block = header.decode(piece)
            found += len(piece)
            seconds += len(block) / rate
            check_length(seconds / found * min(header.claimed, file_size or 0))
            yield rate, block
        # The last unit may be cut, and some writers count the byte that pads an odd length.
        is_right = 0 <= header.claimed - found <= header.unit or header.claimed == found - 1
        if found and not is_right and not _is_placeholder(header.claimed, file_size is None):
            findings.wrong_length(seconds * header.claimed / found, seconds)
        stream.skip_to(_FILE_START)
    if stream.holds(1):
        findings.damage = "is followed by another file, which cannot be read"


def _is_placeholder(size: int, is_piped: bool) -> bool:
    """A program that writes to a pipe cannot know the length, and puts a very large one, or 0."""
    near_limits = 0x7F000000 <= size <= 0x80001000 or 0xFFFF0000 <= size <= 0xFFFFFFFF
    return near_limits or size >= 2**62 or (is_piped and not size)


def _sample_bytes(stream: Lookahead, header: Header) -> Iterator[bytes | memoryview]:
    """The claimed length is believed only if no more sound follows it."""
    step = header.unit * min(block_samples(header.channels), _TAIL // header.unit)
    left = header.claimed
    if not left and not _ends_samples(stream.peek(_TAIL), header):
        left = sys.maxsize
    while stream.holds(step + _TAIL):
        if not left:
            # Zeros are padding if nothing but metadata follows them, and otherwise silence.
            zeros_start = stream.position
            stream.skip_to(_NOT_ZERO)
            if _ends_samples(stream.peek(_TAIL), header):
                return
            for at in range(zeros_start, stream.position, step):
                yield bytes(min(step, stream.position - at))
            left = sys.maxsize
            continue
        yield stream.take(size := min(step, left))
        left -= size
    rest = stream.peek(step + _TAIL)
    after = bytes(rest[left:]).lstrip(b"\0")
    if left == len(rest):  # some writers count their metadata as samples
        left = _metadata_start(rest, max(0, left - _SHORT_TAIL), header)
    elif left > len(rest) or not _ends_samples(after, header):
        left = _metadata_start(rest, 0, header)
    yield stream.take(left)


def _ends_samples(after: bytes | memoryview, header: Header) -> bool:
    """Whether this is the file's end, known metadata, or a chunk that the header made room for."""
    is_expected = 8 + int.from_bytes(after[4:8], header.order) <= header.claimed_after
    return not after or bool(_METADATA.match(after) or (is_expected and _CHUNK_NAME.match(after)))


def _metadata_start(tail: memoryview, earliest: int, header: Header) -> int:
    marks = bytes(tail[earliest:]).translate(_NAME_BYTES)
    at = marks.find(b"\1\1\1")
    while at >= 0 and not _is_metadata(tail[earliest + at :], header):
        at = marks.find(b"\1\1\1", at + 1)
    return earliest + at if at >= 0 else len(tail)


def _is_metadata(rest: memoryview, header: Header) -> bool:
    """Sound can spell a name, so chunks of unknown names must lead exactly to the end."""
    while not _METADATA.match(rest):
        size = int.from_bytes(rest[4:8], header.order)
        if not _CHUNK_NAME.match(rest) or not 0 < size <= len(rest) - 8:
            return False
        if not (rest := rest[8 + size + size % 2 :]):
            break
    return True


def _whole_units(pieces: Iterator[bytes | memoryview], unit: int) -> Iterator[bytes | memoryview]:
    spare = b""
    for piece in pieces:
        joined = spare + piece if spare else piece
        whole = len(joined) // unit * unit
        spare = bytes(joined[whole:])
        if whole:
            yield joined[:whole]
