"""WAV and AIFF as recorders leave them."""

import io
import struct

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from support import RATE, Pipe, sound

from asc.base.errors import AscError
from asc.features.audio_files import decode, open_audio

#: Longer than what the reader holds back, and much shorter.
LONG, SHORT = (np.rint(sound(seconds=seconds) * 30_000).astype(np.int16) for seconds in (60, 1))


def chunk(name, content):
    return name + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)


TRAILERS = {
    "nothing": b"",
    "guano": chunk(b"guan", b"GUANO|Version: 1.0\nNote: nothing\n" * 9),
    "unknown and list": chunk(b"abcd", b"odd") + chunk(b"LIST", b"INFO" + bytes(range(99))),
    "unknown": chunk(b"Zoom", b"some maker's notes"),
    "id3": b"ID3\3\0\0\0\0\0\x20" + b"x" * 32,
    "old tag": b"TAG" + b"title".ljust(125),
}


def encoded(samples, kind="WAV", subtype="PCM_16"):
    file = io.BytesIO()
    soundfile.write(file, samples, RATE, subtype, format=kind)
    return file.getvalue()


def claiming(wav, size):
    return wav[:4] + struct.pack("<I", size + 36) + wav[8:40] + struct.pack("<I", size) + wav[44:]


def read(content, stream=io.BytesIO):
    with decode(stream(content)) as audio:
        return np.concatenate(list(audio.blocks)).squeeze() * 32768, audio.findings.damage


@pytest.mark.parametrize("trailer", TRAILERS.values(), ids=TRAILERS)
@pytest.mark.parametrize("samples", [SHORT, LONG], ids=["short", "long"])
def test_any_claimed_length_gives_all_the_samples_and_no_metadata(samples, trailer):
    true = samples.nbytes
    for claimed in true, 0, 44, true // 3, true - 44, true + 44, 2 * true, true + len(trailer):
        for stream in io.BytesIO, Pipe:
            found, damage = read(claiming(encoded(samples), claimed) + trailer, stream)
            assert np.array_equal(found, samples), claimed
            assert bool(damage) == (claimed != true and (claimed != 0 or stream is not Pipe))


def test_the_note_gives_both_lengths():
    assert read(claiming(encoded(SHORT), 2 * SHORT.nbytes))[1] == (
        "holds 1.000 s, where its header says 2.000 s"
    )


@given(st.integers(200, 3000), st.sampled_from(["WAV", "RF64", "AIFF"]), st.integers(1, 3))
def test_a_cut_at_any_byte_leaves_the_whole_samples_before_it(size, kind, channels):
    samples = np.column_stack([SHORT[n::3][:2000] for n in range(channels)])
    content = encoded(samples, kind, "PCM_24")
    found, damage = read(content[:size])
    whole = (size - (len(content) - 3 * samples.size)) // (3 * channels)
    assert np.array_equal(found, samples[:whole].squeeze())
    assert damage


def test_stale_lengths_in_rf64_and_aiff():
    rf64, aiff = encoded(SHORT, "RF64"), encoded(SHORT, "AIFF")
    at = aiff.index(b"SSND") + 4
    for content in rf64[:20] + bytes(24) + rf64[44:], aiff[:at] + b"\0\0\1\0" + aiff[at + 4 :]:
        assert np.array_equal(read(content)[0], SHORT)


@pytest.mark.parametrize("zeros", [100, 3_000_000])
def test_zeros_are_padding_at_the_end_and_silence_before_more_sound(zeros):
    padded = encoded(SHORT) + bytes(zeros)
    assert np.array_equal(read(padded)[0], SHORT)
    resumed = np.r_[SHORT, np.zeros(zeros // 2), SHORT]
    assert np.array_equal(read(padded + SHORT.tobytes())[0], resumed)


def test_a_large_chunk_that_the_header_declares_is_no_sound():
    wav = encoded(SHORT) + chunk(b"Xtra", LONG.tobytes())
    found, damage = read(wav[:4] + struct.pack("<I", len(wav) - 8) + wav[8:])
    assert (len(found), damage) == (len(SHORT), "")


def test_metadata_alone_is_no_sound():
    with pytest.raises(AscError, match="holds no samples"):
        read(encoded(SHORT[:0]) + TRAILERS["guano"])


def test_joined_files_are_read_without_their_headers():
    found, damage = read(encoded(LONG) + TRAILERS["guano"] + encoded(SHORT, "WAV", "PCM_24"))
    assert np.array_equal(found, np.r_[LONG, SHORT])
    assert not damage


@pytest.mark.parametrize("subtype", ["ULAW", "ALAW", "IMA_ADPCM", "MS_ADPCM"])
def test_simple_codecs_equal_soundfile_s_whole_read(subtype):
    content = encoded(LONG, "WAV", subtype)
    assert np.array_equal(read(content)[0], soundfile.read(io.BytesIO(content))[0] * 32768)


def test_a_file_past_the_limit_is_refused_before_it_is_read(tmp_path):
    content, size = encoded(SHORT, "RF64"), 1001 * 3600 * 2 * RATE
    with (tmp_path / "a.wav").open("wb") as file:
        file.write(content[:28] + struct.pack("<Q", size) + content[36:])
        file.truncate(size)  # a hole, which takes no space
    with pytest.raises(AscError, match="1000 hours"), open_audio(str(tmp_path / "a.wav")):
        pass
