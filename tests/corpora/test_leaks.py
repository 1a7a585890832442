"""What belongs to one recording stays in one fold."""

import numpy as np
import pytest
import soxr
from support import RATE, by_name, make_folder, prepared, sound, transcode, write_audio

from asc.corpora.copies import Fingerprinter, find_copies


def folds(result):
    return by_name(result.data, "utt2fold")


def fingerprint(samples, rate=RATE):
    fingerprinter = Fingerprinter(rate)
    for block in np.array_split(samples, 3):
        fingerprinter.add(block)
    return fingerprinter.fingerprint()


def test_a_copy_is_found_among_many_strangers_at_any_rate_level_and_delay():
    rng, original = np.random.default_rng(0), sound(seconds=3.3)
    strangers = [rng.bytes(128).hex() for _ in range(5000)]
    copy = 0.1 * soxr.resample(np.r_[np.zeros(1105), original], RATE, 44_100)
    prints = [fingerprint(original), "", *strangers, fingerprint(copy, 44_100)]
    assert list(find_copies(prints)) == [(0, 5002)]


def test_clips_of_one_scene_clicks_and_tones_are_no_copies():
    time = np.arange(RATE) / RATE
    clips = [sound(clip=n) for n in range(20)]
    clips += [np.exp(-decay * time) for decay in (900, 1000, 1100)]
    clips += [np.sin(2 * np.pi * 440.5 * time + phase) for phase in (0, 1)]
    assert not list(find_copies([*map(fingerprint, clips)]))


@pytest.mark.parametrize("place", ["{scene}/mp3/{n}.mp3", "{scene}/z{n}.opus"])
def test_lossy_copies_share_their_originals_folds(tmp_path, place):
    make_folder(tmp_path, files=4)
    pairs = {
        f"{scene}/{n}.wav": place.format(scene=scene, n=5 - n)
        for scene in ("bus", "park")
        for n in range(1, 5)
    }
    for original, copy in pairs.items():
        transcode(tmp_path / original, tmp_path / copy, "-ar", 24_000)
    found = folds(prepared(tmp_path))
    assert all(found[original] == found[copy] for original, copy in pairs.items())
    assert set(found.values()) == set("1234")


def test_loose_copies_do_not_break_up_true_recordings(tmp_path):
    for scene in "bus", "park":
        for recording, clip in np.ndindex(3, 2):
            samples = sound(scene, 1, recording, clip)
            write_audio(tmp_path / f"{scene}/r{recording}/{clip}.wav", samples)
            write_audio(tmp_path / f"{scene}/{clip}{recording}.ogg", samples)
    found = folds(prepared(tmp_path))
    for recording in range(3):
        names = [f"bus/r{recording}/0.wav", f"bus/r{recording}/1.wav", f"bus/1{recording}.ogg"]
        assert len({found[name] for name in names}) == 1


def test_a_copy_across_given_folds_is_reported(tmp_path):
    make_folder(tmp_path / "train", files=1)
    write_audio(tmp_path / "test/bus/1.ogg", sound("bus", 1, 1))
    assert any("1 sound has a copy in another fold" in note for note in prepared(tmp_path).notes)


def test_a_list_keeps_the_recordings_of_the_folders_that_it_agrees_with(tmp_path):
    rows = []
    for scene in "bus", "park":
        for recording, clip in np.ndindex(2, 4):
            name = f"{scene}/r{recording}/{clip}.wav"
            write_audio(tmp_path / name, sound(scene, 0.2, recording, clip))
            rows.append(f"{name},{scene}\n")
    without = folds(prepared(tmp_path))
    (tmp_path / "list.csv").write_text("file,label\n" + "".join(rows))
    assert folds(prepared(tmp_path)) == folds(prepared(tmp_path / "list.csv")) == without


def test_utt2uniq_ties_perturbed_copies(tmp_path):
    tables = {"wav.scp": "", "utt2label": "", "utt2uniq": ""}
    for number in range(6):
        for prefix, speed in ("", 1), ("sp0.9-", 0.9):
            key = f"{prefix}u{number}"
            write_audio(tmp_path / f"{key}.wav", soxr.resample(sound(clip=number), speed, 1))
            values = f"{key}.wav", "ab"[number // 3], f"u{number}"
            for table, value in zip(tables, values, strict=True):
                tables[table] += f"{key} {value}\n"
    for table, text in tables.items():
        (tmp_path / table).write_text(text)
    found = folds(prepared(tmp_path, "kaldi"))
    assert all(found[f"u{n}"] == found[f"sp0.9-u{n}"] for n in range(6))
    assert set(found.values()) == set("123")
