"""Kaldi's feature programs, as a thin face on the recipe's own code."""

import io
import re
import struct
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from asc.base.arrays import Array, Floats
from asc.base.errors import AscError
from asc.base.progress import log
from asc.features import kaldi_options
from asc.features.audio import WavEntry, mix_and_resample
from asc.features.audio_files import Audio, decode, open_audio
from asc.features.deltas import add_deltas
from asc.features.filterbank import SAMPLE_SCALE
from asc.kaldi.objects import read_exactly, read_word
from asc.kaldi.specifiers import (
    open_output,
    parse_specifier,
    read_scp,
    read_specified,
    write_specified,
)
from asc.kaldi.tables import open_input, split_entry

_EVERYWHERE = {"verbose": int, "print_args": bool}
_INPUT = {"channel": int, "allow_downsample": bool, "allow_upsample": bool, "write_utt2dur": str}
#: Bytes of `asc wav`'s output that wait for their length to be known: six minutes at 44.1 kHz.
_HELD_BACK = 2**25
_UNKNOWN_LENGTH = 0xFFFFFFFF  # Kaldi then reads to the end
_TABLE_PROGRAMS = {"copy-feats": {}, "add-deltas": {"delta_window": int, "delta_order": int}}


def run_program(name: str, flags: list[str], source: str, target: str) -> None:
    configs = [flag.partition("=")[2] for flag in flags if flag.startswith("--config=")]
    words = [word for config in configs for word in kaldi_options.read_option_file(Path(config))]
    words += [flag for flag in flags if not flag.startswith("--config=")]
    if name in _TABLE_PROGRAMS:
        options = kaldi_options.parse_options(words, _TABLE_PROGRAMS[name] | _EVERYWHERE)
        entries = read_specified(source)
        if name == "add-deltas":
            window, order = options.get("delta_window", 2), options.get("delta_order", 2)
            kaldi_options.check_deltas(window, order)
            entries = ((key, add_deltas(matrix, window, order)) for key, matrix in entries)
    else:
        kind = name.split("-")[1]
        types = kaldi_options.option_types(kind)
        options = kaldi_options.parse_options(words, types | _INPUT | _EVERYWHERE)
        entries = _features(
            kind, {key: options[key] for key in options.keys() & types.keys()}, options, source
        )
    write_specified(target, entries)


def _features(
    kind: str, own: dict[str, Any], options: dict[str, Any], source: str
) -> Iterator[tuple[str, Array]]:
    compute, rate = (
        kaldi_options.kaldi_features(kind, own),
        round(own.get("sample_frequency", 16_000)),
    )
    durations = []
    for key, opened in _waves(source):
        try:
            with opened as audio:
                samples = _one_channel(audio, rate, options)
            if not len(matrix := compute(samples)):
                raise AscError("is shorter than one frame")
        except AscError as error:
            raise AscError(f"'{key}' {error}") from error
        if audio.findings.note:
            log.warning("warning: '%s' %s.", key, audio.findings.note)
        durations.append(f"{key} {len(samples) / rate:.6g}\n")
        yield key, matrix
    if target := options.get("write_utt2dur"):
        with open_output(parse_specifier(target)[1]) as stream:
            stream.write("".join(durations).encode())


def _waves(specifier: str) -> Iterator[tuple[str, AbstractContextManager[Audio]]]:
    options, name = parse_specifier(specifier)
    if "scp" in options:
        yield from ((key, _open_entry(entry)) for key, entry in read_scp(name).items())
        return
    with open_input(name) as stream:
        while key := read_word(stream).decode(errors="replace"):
            yield key, _next_wave(stream)


@contextmanager
def _open_entry(entry: str) -> Iterator[Audio]:
    parsed, (file, offset) = WavEntry.parse(entry), split_entry(entry)
    if offset and not Path(entry).exists():
        with open_input(file) as stream:
            stream.seek(int(offset[1:].partition("[")[0] or 0))
            with _next_wave(stream) as audio:
                yield audio
        return
    with parsed.open() as audio:
        if "asc wav --channel" in entry:  # one channel, at the rate that it names
            rate = int((re.findall(r"--rate (\d+)", entry) or [audio.rate])[-1])
            audio = Audio(rate, 1, mix_and_resample(audio, rate, [parsed.channel]), audio.findings)
        yield audio


@contextmanager
def _next_wave(stream: IO[bytes]) -> Iterator[Audio]:
    """An archive holds whole WAV files, one after another."""
    head = read_exactly(stream, 8)
    if head[:4] != b"RIFF":
        raise AscError("is not a WAV file")
    whole = head + read_exactly(stream, int.from_bytes(head[4:], "little"))
    with decode(io.BytesIO(whole)) as audio:
        yield audio


def _one_channel(audio: Audio, rate: int, options: dict[str, Any]) -> Floats:
    """As Kaldi does it: the first channel unless told, and no resampling unless allowed."""
    direction = "downsample" if audio.rate > rate else "upsample"
    if audio.rate != rate and not options.get(f"allow_{direction}"):
        raise AscError(
            f"is at {audio.rate} Hz, not {rate}. Set --sample-frequency or --allow-{direction}."
        )
    if (channel := max(options.get("channel", 0), 0)) >= audio.channels:
        raise AscError(f"has no channel {channel}")
    mono = Audio(audio.rate, 1, (block[:, channel : channel + 1] for block in audio.blocks))
    return np.concatenate([np.empty((0, 1), np.float32), *mix_and_resample(mono, rate)])[:, 0]


def write_wav(file: str, channel: str, rate: int | None, stream: IO[bytes]) -> None:
    """With its true length in the header, unless it is so long that it has to stream."""
    try:
        with open_audio(file) as audio:
            rate = rate or audio.rate
            pieces = map(_as_pcm, mix_and_resample(audio, rate, [channel]))
            held = bytearray()
            while len(held) <= _HELD_BACK and (piece := next(pieces, None)) is not None:
                held += piece
            stream.write(_wav_header(rate, len(held) if len(held) <= _HELD_BACK else None))
            stream.write(held)
            stream.writelines(pieces)
    except AscError as error:
        raise AscError(f"{file} {error}") from error
    if audio.findings.note:
        log.warning("warning: %s %s.", file, audio.findings.note)


def _as_pcm(block: Floats) -> bytes:
    steps = np.rint(block * SAMPLE_SCALE).clip(-SAMPLE_SCALE, SAMPLE_SCALE - 1)
    return steps.astype("<i2").tobytes()


def _wav_header(rate: int, size: int | None) -> bytes:
    """Of one channel of 16-bit PCM."""
    chunks = struct.pack(
        "<4s4sIHHIIHH4s", b"WAVE", b"fmt ", 16, 1, 1, rate, 2 * rate, 2, 16, b"data"
    )
    file_size = _UNKNOWN_LENGTH if size is None else len(chunks) + 4 + size
    data_size = _UNKNOWN_LENGTH if size is None else size
    return b"RIFF" + struct.pack("<I", file_size) + chunks + struct.pack("<I", data_size)
