import weakref

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from support import RATE, sound, write_audio

from asc.base.errors import AscError
from asc.base.settings import Settings
from asc.features import decoding
from asc.features.audio import WavEntry, cut, mix_and_resample
from asc.features.reading import read_samples
from asc.features.source import Source
from asc.features.specs import FrontEnd
from asc.kaldi.data_dir import DataDir

SAMPLES = np.rint(sound(seconds=2) * 512) / 128  # on a grid that even 8 bits hold
FRONT_END = FrontEnd(Source("audio", RATE), Settings.defaults())


def read(entry, rate=RATE):
    with WavEntry.parse(str(entry)).open() as audio:
        return np.concatenate(list(mix_and_resample(audio, rate)))[:, 0]


@pytest.mark.parametrize(
    ("name", "kind", "subtype"),
    [
        *(("a.wav", "WAV", s) for s in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")),
        ("A.WAV", "WAVEX", "PCM_24"),
        ("a.wav", "RF64", "PCM_16"),
        ("a.flac", "FLAC", "PCM_24"),
        ("a.aiff", "AIFF", "PCM_16"),
    ],
)
@pytest.mark.parametrize("channels", [1, 2, 6])
def test_lossless_formats_give_the_same_samples(tmp_path, name, kind, subtype, channels):
    samples = np.tile(SAMPLES.clip(-0.99, 0.99)[:, None], channels)
    samples = np.rint(samples * 128) / 128
    assert np.array_equal(
        read(write_audio(tmp_path / name, samples, RATE, subtype, format=kind)), samples[:, 0]
    )


COMPRESSED = [("OGG", "VORBIS"), ("OGG", "OPUS"), ("MP3", None)]


@pytest.mark.parametrize(("kind", "subtype"), COMPRESSED)
def test_blocks_and_segments_equal_a_whole_read(tmp_path, monkeypatch, kind, subtype):
    monkeypatch.setattr(decoding, "_BLOCK_VALUES", 5000)
    path = write_audio(tmp_path / "a.snd", sound(seconds=4), RATE, subtype, format=kind)
    whole = read(path)
    if subtype != "OPUS":  # which is decoded at 48 kHz, whatever it was made from
        np.testing.assert_allclose(whole, soundfile.read(path)[0], atol=1e-4)
    segments = {"x": "f 2.5 -1", "y": "f 1 3", "z": "f 3 4.2"}
    found = dict(read_samples(DataDir({"wav.scp": {"f": str(path)}, "segments": segments}), RATE))
    for key, span in {
        "x": slice(40_000, None),
        "y": slice(16_000, 48_000),
        "z": slice(48_000, None),
    }.items():
        np.testing.assert_allclose(found[key], whole[span], atol=1e-6)


@pytest.mark.parametrize("length", [b"\0\0\0\0", b"\xff\xff\xff\xff", b"\0\xf0\xff\x7f"])
def test_a_streamed_header_is_read_to_the_end(tmp_path, length):
    path = write_audio(tmp_path / "a.wav", sound())
    whole, content = read(path), path.read_bytes()
    path.write_bytes(content[:4] + length + content[8:40] + length + content[44:])
    assert np.array_equal(read(f"cat {path} |"), whole)
    assert np.array_equal(read(path), whole)


def test_a_command_that_fails_after_its_output_shows_its_message(tmp_path):
    path = write_audio(tmp_path / "a.wav", sound())
    with pytest.raises(AscError, match="disk gone"):
        read(f"(cat {path}; echo disk gone >&2; exit 1) | cat |")


def test_many_segments_decode_their_file_once(tmp_path):
    path = write_audio(tmp_path / "a.wav", sound(seconds=5))
    segments = {f"s{n}": f"f {n / 10} {n / 10 + 1}" for n in range(30)}
    data = DataDir({"wav.scp": {"f": f"echo >> {tmp_path}/n; cat {path} |"}, "segments": segments})
    assert [len(samples) for _, samples in read_samples(data, RATE)] == [RATE] * 30
    assert (tmp_path / "n").read_text() == "\n"


@given(
    st.text(st.characters(exclude_characters="\0\n\r", codec="utf-8"), min_size=1), st.booleans()
)
def test_any_name_comes_back_from_its_entry_and_is_no_command(name, is_plain):
    entry = WavEntry(f"/audio/{name}.wav")
    assert WavEntry.parse(entry.format(RATE, kaldi_reads_it=is_plain)) == entry


@given(
    st.lists(st.integers(0, 9), min_size=1),
    st.lists(st.tuples(st.integers(0, 40), st.integers(1, 20))),
)
def test_cutting_a_stream_equals_slicing(sizes, spans):
    whole = np.arange(sum(sizes))[:, None]
    spans = sorted((start, start + length) for start, length in spans)
    pieces = cut(np.split(whole, np.cumsum(sizes)[:-1]), spans)
    assert [piece.tolist() for piece in pieces] == [whole[a:b].tolist() for a, b in spans]


@pytest.mark.parametrize("gain", [-1, -0.7])
def test_channels_that_cancel_give_the_first_alone(tmp_path, gain):
    left = sound(seconds=20).astype(np.float32)
    path = write_audio(tmp_path / "a.wav", np.c_[left, gain * left], RATE, "FLOAT")
    with WavEntry(str(path)).open() as audio:
        mixed = np.concatenate(list(mix_and_resample(audio, RATE)))[:, 0]
    assert np.array_equal(mixed, left)
    assert "cancel" in audio.findings.note


def test_unrelated_and_dead_channels_are_still_averaged(tmp_path):
    left = sound().astype(np.float32)
    for right in sound("park").astype(np.float32), np.zeros_like(left):
        path = write_audio(tmp_path / "a.wav", np.c_[left, right], RATE, "FLOAT")
        assert np.array_equal(read(path), (left + right) / 2)


@pytest.mark.parametrize(
    "samples", [np.zeros(RATE), np.ones(RATE), np.sign(SAMPLES), SAMPLES[:640]]
)
def test_silent_constant_clipped_and_short_clips_give_finite_features(samples):
    names = ["fbank", "mfcc", "logmel", "statistics", "degraded"]
    first, second = (FRONT_END(names, samples.astype(np.float32)) for _ in range(2))
    assert all(np.isfinite(first[name]).all() for name in names)
    assert all(np.array_equal(first[name], second[name]) for name in names)


def test_a_clip_is_freed_without_waiting_for_the_garbage_collector():
    samples = sound().astype(np.float32)
    reference = weakref.ref(samples)
    FRONT_END(["mfcc"], samples)
    del samples
    assert reference() is None


def test_the_fine_spectrogram_hardly_hears_16_bit_rounding():
    quiet = np.r_[np.zeros(RATE), sound() * np.geomspace(1e-6, 1e-2, RATE)].astype(np.float32)
    exact, rounded = (
        FRONT_END(["logmel", "fbank"], x) for x in (quiet, np.rint(quiet * 32768) / 32768)
    )
    assert np.abs(exact["fbank"] - rounded["fbank"]).mean() > 1
    assert np.abs(exact["logmel"] - rounded["logmel"]).mean() < 0.03
