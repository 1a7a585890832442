"""Every format but plain WAV and AIFF, through PyAV, read to its end whatever it claims."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any, cast

import av
import numpy as np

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

#: Formats that hold their own audio. Playlists, which name other files and URLs, are left out.
_FORMATS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dsf,dts,dv,eac3,flac,flv,ircam,loas,matroska,mov,mp3,mpc,"
    "mpc8,mpeg,mpegts,mxf,nistsphere,nut,ogg,rm,shn,sox,tak,tta,voc,w64,wav,wv"
)
_OPTIONS = {"format_whitelist": _FORMATS, "protocol_whitelist": "none"}
#: How files start whose readers stop where a second one was joined on.
_STARTS = {
    name: re.compile(start, re.DOTALL)
    for name, start in {
        "ogg": rb"OggS\0\x02",
        "flac": rb"fLaC[\0\x80]\0\0\x22",
        "wv": rb"wvpk...\0.\x04",
        "mov": rb"\0\0\0.ftyp",
        "caf": rb"caff\0\x01",
        "w64": rb"riff\x2e\x91\xcf\x11",
        "tta": rb"TTA1\x01\0",
        "flv": rb"FLV\x01.\0\0\0\x09",
        "voc": rb"Creative Voice",
        "asf": rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",
    }.items()
}
_NO_SOUND = re.compile(rb"ID3|TAG|APETAGEX|\0{8}")  # tags and padding, which reach the decoder
#: Seconds. Timestamps jitter by less than the first, and jump by more only where a clock was reset.
_SHORTEST_GAP, _LONGEST_GAP = 0.1, 60.0
_MOST_PADDING = 8192  # samples that a codec adds to fill its last frame
_LENGTH_TOLERANCE = 0.25  # seconds, for the delay and padding that a claimed length may include
_LONGEST_OGG_PAGE = 65_307
_SMALL_TRAILER, _LARGE_TRAILER = 2**12, 2**22  # bytes after the audio: of tags, and of pictures
_UNDECODABLE = "is damaged: some of it cannot be decoded"
_SMALL_PIPE = 2**25  # bytes that are held in memory, so that they can be read as a file is


class _FileFrom:
    """The rest of a file, as a file of its own."""

    def __init__(self, file: IO[bytes], start: int, name: str) -> None:
        self._file = file
        self._start = start
        self.name = name  # a hint for formats that have no signature
        self.seek(0)

    def read(self, size: int) -> bytes:
        return self._file.read(size)

    def tell(self) -> int:
        return self._file.tell() - self._start

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origin = self._start if whence == io.SEEK_SET else 0
        try:
            return self._file.seek(origin + offset, whence) - self._start
        except (OSError, ValueError):
            return -1  # FFmpeg tries whatever a damaged file says, and expects this answer


def decode_file(file: IO[bytes], suffix: str, findings: Findings) -> Decoded:
    """Of a file that can seek, and of all files of its kind that were joined on to it."""
    start, size = 0, file.seek(0, io.SEEK_END)
    while True:
        part = _Part()
        try:
            yield from part.decode(_FileFrom(file, start, f"audio{suffix}"))
        except _Unreadable as error:
            file.seek(0)
            if not start and not part.has_opened and _STARTS["mov"].match(file.read(8)):
                raise AscError(
                    "is an MP4 or M4A without its index, as when a recording is cut off, and "
                    "cannot be read"
                ) from error
            if not start:
                raise
            if size - start > _SMALL_TRAILER:
                findings.damage = _UNDECODABLE
            return
        searched_from = file.seek(start + part.last_position + 1)
        rest = Lookahead(file)
        has_more = part.format in _STARTS and rest.skip_to(_STARTS[part.format])
        part.breaks_off |= part.format == "ogg" and not _ends_ogg_stream(file)
        part.report(findings, is_first=not start, is_last=not has_more)
        if not has_more:
            return
        start = searched_from + rest.position


def decode_pipe(stream: Lookahead, findings: Findings) -> Decoded:
    if not stream.holds(_SMALL_PIPE):
        yield from decode_file(io.BytesIO(stream.take(_SMALL_PIPE)), "", findings)
        return
    is_mp4 = _STARTS["mov"].match(stream.peek(8))
    part = _Part()
    try:
        yield from part.decode(stream)
    except _Unreadable as error:
        if is_mp4:
            raise AscError(
                "is an MP4 or M4A whose index is at its end, which a pipe cannot reach in time. "
                "Name the file itself"
            ) from error
        raise
    part.report(findings)
    if stream.holds(_SMALL_TRAILER) and (part.breaks_off or stream.holds(_LARGE_TRAILER)):
        raise AscError(
            f"changes its format after {part.seconds:.1f} s, which cannot be followed in a pipe. "
            "Name the file itself"
        )


def _ends_ogg_stream(file: IO[bytes]) -> bool:
    """Ogg states no length, but flags its last page."""
    file.seek(max(0, file.seek(0, io.SEEK_END) - _LONGEST_OGG_PAGE))
    page = b"OggS" + file.read().rpartition(b"OggS")[2]
    if len(page) < 27:
        return False
    flags, table_end = page[5], 27 + page[26]
    return bool(flags & 4) and len(page) >= table_end + sum(page[27:table_end])


class _Unreadable(AscError):
    pass


@dataclass
class _Part:
    """One pass of FFmpeg's reader, and what it met."""

    has_opened: bool = False
    format: str = ""
    claimed: float = 0  # seconds
    seconds: float = 0
    last_position: int = 0  # of the last packet that held sound
    bad_packets: int = 0  # before that one
    gaps: float = 0  # seconds that were filled with silence
    breaks_off: bool = False

    def report(self, findings: Findings, *, is_first: bool = True, is_last: bool = True) -> None:
        # FFmpeg only guesses the length of a chain of Ogg files.
        is_short = self.format != "ogg" and self.seconds < self.claimed - _LENGTH_TOLERANCE
        if self.gaps:
            findings.damage = f"is damaged: {self.gaps:.1f} s are missing, and count as silence"
        elif self.bad_packets or (is_short and not (is_first and is_last)):
            findings.damage = _UNDECODABLE
        elif is_short:
            findings.wrong_length(self.claimed, self.seconds)
        elif is_last and self.breaks_off:
            findings.damage = "breaks off before its end"

    def decode(self, file: Any) -> Decoded:
        try:
            container = av.open(file, "r", container_options=_OPTIONS)
        except av.FFmpegError as error:
            raise _Unreadable("is not audio that can be read") from error
        self.has_opened = True
        with container:
            stream = self._audio_stream(container)
            yield from self._blocks(self._frames(container, stream), stream.codec_context.name)
        if not self.seconds:
            raise _Unreadable(
                "is not audio that can be read" if self.breaks_off else "holds no samples"
            )

    def _audio_stream(self, container: av.container.InputContainer) -> av.AudioStream:
        if not container.streams.audio:
            raise _Unreadable("holds no audio track")
        stream = cast(av.AudioStream, container.streams.best("audio") or container.streams.audio[0])
        if stream.codec_context is None:
            raise _Unreadable("is in a codec that the installed PyAV cannot decode")
        stream.codec_context.thread_count = 1
        for other in container.streams:
            if other.index != stream.index:
                other.discard = av.stream.Discard.all
        self.format = container.format.name.partition(",")[0]
        if container.duration_estimation_method != "bitrate":
            if stream.duration and stream.time_base:
                self.claimed = float(stream.duration * stream.time_base)
            elif len(container.streams) == 1:
                self.claimed = (container.duration or 0) / av.time_base
        check_length(self.claimed)
        return stream

    def _frames(
        self, container: av.container.InputContainer, stream: av.AudioStream
    ) -> Iterator[av.AudioFrame]:
        """Packets that cannot be decoded are passed over, as a player does."""
        failures = 0
        is_vorbis = stream.codec_context.name == "vorbis"
        try:
            for packet in container.demux(stream):
                try:
                    frames = stream.decode(packet)
                except av.FFmpegError:
                    failures += not _NO_SOUND.match(bytes(packet))
                    continue
                if frames and packet.size:
                    self.last_position = packet.pos or self.last_position
                    if self.format == "wv":  # each pair of channels in it starts as a file does
                        self.last_position += packet.size - 1
                    self.bad_packets += failures
                    failures = packet.is_corrupt
                # The first packet of each link in a chain only primes the decoder.
                if not (is_vorbis and packet.has_sidedata("new_extradata")):
                    yield from frames
        except av.FFmpegError:
            failures += 1
        self.breaks_off = bool(failures)

    def _blocks(self, frames: Iterator[av.AudioFrame], codec: str) -> Decoded:
        """Frames are gathered first, since one is too short to be worth an array of its own."""
        queue = av.AudioFifo()
        block, due = 0, None
        for frame in frames:
            time, frame.pts = frame.time, None
            gap = time - due if time is not None and due is not None else 0
            due = time + frame.samples / frame.sample_rate if time is not None else None
            if _SHORTEST_GAP < gap <= _LONGEST_GAP:
                yield from self._take(queue, queue.samples)
                yield from self._silence(gap, frame)
            try:
                queue.write(frame)
            except ValueError:  # the rate or the channels have changed
                yield from self._take(queue, queue.samples)
                queue, block = av.AudioFifo(), 0
                queue.write(frame)
            if not block:
                check_layout(frame.sample_rate, frame.layout.nb_channels)
                block = block_samples(frame.layout.nb_channels)
            while queue.samples >= block + _MOST_PADDING:
                yield from self._take(queue, block)
        padding = 0
        if block and codec in ("vorbis", "aac"):
            padding = queue.samples + round((self.seconds - self.claimed) * queue.sample_rate)
        is_padded = self.claimed and 0 < padding < _MOST_PADDING
        yield from self._take(queue, queue.samples - padding if is_padded else queue.samples)

    def _take(self, queue: av.AudioFifo, samples: int) -> Decoded:
        if samples > 0 and (frame := queue.read(samples)):
            values = frame.to_ndarray()
            self.seconds += samples / frame.sample_rate
            rows = values.T if frame.format.is_planar else values.reshape(samples, -1)
            yield frame.sample_rate, as_floats(rows)

    def _silence(self, seconds: float, like: av.AudioFrame) -> Decoded:
        """So that what follows a hole keeps its place in time."""
        self.gaps += seconds
        self.seconds += seconds
        channels, samples = like.layout.nb_channels, round(seconds * like.sample_rate)
        for start in range(0, samples, block_samples(channels)):
            shape = min(block_samples(channels), samples - start), channels
            yield like.sample_rate, np.zeros(shape, np.float32)
