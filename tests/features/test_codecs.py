"""Compressed audio and video, as ffmpeg writes them and as people then treat them."""

import io
import socket
import tempfile

import numpy as np
import pytest
from support import RATE, Pipe, sound, transcode, write_audio

from asc.base.errors import AscError
from asc.features import codecs
from asc.features.audio_files import decode, open_audio

BARE_MP3 = "-write_xing", "0", "-id3v2_version", "0"


@pytest.fixture
def encode(tmp_path):
    def encode(suffix, *options, samples=None):
        wav = write_audio(tmp_path / "in.wav", sound(seconds=6) if samples is None else samples)
        return transcode(wav, tmp_path / f"out{suffix}", *options).read_bytes()

    return encode


def read(content, name="", stream=io.BytesIO):
    """Seconds, and damage."""
    with decode(stream(content), name) as audio:
        return sum(map(len, audio.blocks)) / audio.rate, audio.findings.damage


def intact(seconds):
    return pytest.approx(seconds, abs=0.2), ""  # codecs add a frame or two


@pytest.mark.parametrize("suffix", [".mp3", ".ogg", ".opus", ".flac", ".m4a", ".wv", ".webm"])
def test_joined_files_are_read_to_the_end(encode, suffix):
    first, other = encode(suffix), encode(suffix, "-ar", 24_000, "-ac", 2)
    assert read(first) == intact(6)
    assert read(first + first) == intact(12)
    if suffix != ".flac":  # FFmpeg repeats a few of its frames where the format changes
        assert read(first + other) == intact(12)


def test_an_mp3_s_length_is_never_estimated(encode):
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, 2 * RATE)
    for samples in np.r_[noise, np.zeros(18 * RATE)], np.r_[np.zeros(18 * RATE), noise]:
        mp3 = encode(".mp3", "-q:a", 2, *BARE_MP3, samples=samples)
        title = b"TIT2\0\0\0\x0b\0\0\0Info point"
        assert read(mp3) == read(b"ID3\3\0\0\0\0\0\x15" + title + mp3) == intact(20)


def test_intact_files_with_habits_are_read(encode):
    mp3 = encode(".mp3", *BARE_MP3)
    assert read(mp3[100:], "a.mp3") == read(mp3[100:]) == intact(6)
    assert read(mp3 + bytes(8192), "a.mp3") == intact(6)
    assert read(encode(".m4a"), "a.mp3") == intact(6)
    assert read(encode(".ogg", "-c:a", "flac")) == intact(6)
    for suffix in ".ogg", ".opus":
        assert read(encode(suffix, samples=sound(seconds=0.5))) == (0.5, "")


@pytest.mark.parametrize("suffix", [".mp3", ".ogg", ".opus", ".flac", ".wv", ".caf", ".aac"])
def test_a_cut_file_gives_what_is_there_with_a_note(encode, suffix):
    content = encode(suffix)
    seconds, damage = read(content[: len(content) * 2 // 3 + 1])
    assert 2.5 < seconds < 4.2
    assert damage


def test_a_doubled_length_in_flac(encode):
    flac = encode(".flac")
    field = int.from_bytes(flac[18:26], "big") + 6 * RATE
    doubled = flac[:18] + field.to_bytes(8, "big") + flac[26:]
    assert read(doubled) == (6, "holds 6.000 s, where its header says 12.000 s")


def test_what_follows_a_hole_keeps_its_time(encode):
    ogg = bytearray(encode(".ogg"))
    ogg[len(ogg) // 2 : len(ogg) // 2 + 99] = bytes(99)
    seconds, damage = read(bytes(ogg))
    assert seconds == pytest.approx(6, abs=0.1)
    assert "missing" in damage


def test_lossless_codecs_and_video_give_the_wav_s_samples_without_a_copy(tmp_path, monkeypatch):
    samples = np.rint(np.c_[sound(), sound("park")] * 32768) / 32768
    wav = write_audio(tmp_path / "a.wav", samples)
    picture = "-f", "lavfi", "-i", "color=d=2:s=32x32"
    paths = [
        transcode(wav, tmp_path / "it's $a.m4a", "-c:a", "alac"),
        transcode(wav, tmp_path / "a.wv"),
        transcode(wav, tmp_path / "a.mkv", *picture, "-c:a", "flac", "-c:v", "mjpeg"),
    ]
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "nowhere"))
    for path in paths:
        with open_audio(str(path)) as audio:
            assert np.array_equal(np.concatenate(list(audio.blocks)), samples)


def test_a_long_pipe_is_decoded_as_it_comes(encode, monkeypatch):
    monkeypatch.setattr(codecs, "_SMALL_PIPE", 1000)
    samples = sound(seconds=120)
    pipe = Pipe(flac := encode(".flac", samples=samples))
    with decode(pipe) as audio:
        assert pipe.given < len(flac) / 2
        assert sum(map(len, audio.blocks)) == len(samples)
    assert read(encode(".m4a", "-movflags", "faststart"), stream=Pipe) == intact(6)
    with pytest.raises(AscError, match="Name the file itself"):
        read(encode(".m4a", samples=samples), stream=Pipe)
    with pytest.raises(AscError, match="changes its format"):
        read(encode(".ogg") + encode(".opus", samples=samples), stream=Pipe)


def test_what_is_no_audio_is_named(encode):
    m4a = encode(".m4a")
    for content, cause in [
        (np.random.default_rng(0).bytes(300_000), "is not audio"),
        (b"", "is empty"),
        (m4a[: len(m4a) // 2], "without its index"),
        (encode(".mkv", "-f", "lavfi", "-i", "color=d=1:s=32x32", "-an"), "no audio track"),
    ]:
        with pytest.raises(AscError, match=cause):
            read(content, "a.mp3")


def test_nothing_that_a_playlist_names_is_opened(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    transcode(write_audio(tmp_path / "a.wav", sound()), tmp_path / "a.ts")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        hls = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n"
        for text in hls.format(url), hls.format("a.ts"), "ffconcat version 1.0\nfile a.wav\n":
            for name in "list.mp3", "list.m3u8":
                with pytest.raises(AscError, match="is not audio"):
                    read(text.encode(), name)
        with pytest.raises(AscError, match="cannot be opened"), open_audio(url):
            pass
        with pytest.raises(BlockingIOError):
            server.accept()
