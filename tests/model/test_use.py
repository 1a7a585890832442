import csv
import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from support import (
    ASC,
    RATE,
    ROOT,
    TINY,
    asc,
    by_name,
    make_folder,
    prepared,
    scores,
    shell,
    sound,
    wait_for,
    write_audio,
)

from asc import AscError, load_model
from asc.kaldi.data_dir import DataDir
from asc.kaldi.tables import read_table
from asc.model.smoothing import make_timeline
from asc.model.windows import sliding_windows


@pytest.fixture(scope="module")
def model(tiny, tmp_path_factory):
    """One that needs no torch, so that commands start fast."""
    folder = tmp_path_factory.mktemp("model") / "gmm"
    asc("package", "gmm", "data/fold1/train", "exp/fold1", folder, cwd=tiny)
    return folder


def rows(text):
    return [line.split("\t") for line in text.splitlines()]


@pytest.mark.parametrize("system", ["fusion", "vote", "asm_svm"])
def test_a_fold_s_model_gives_that_fold_s_hyp(tiny, tmp_path, system):
    asc("package", system, "data/fold1/train", "exp/fold1", tmp_path / "m", cwd=tiny)
    hyp, test = read_table(tiny / f"exp/fold1/{system}/hyp"), tiny / "data/fold1/test"
    assert {
        name: label for name, label, _ in rows(asc("classify", tmp_path / "m", test).stdout)
    } == hyp
    loaded, corpus, data = (
        load_model(tmp_path / "m"),
        next(tiny.glob("download/*")),
        DataDir.read(test),
    )
    for key, row in scores(tiny / f"exp/fold1/{system}/scores.ark").items():
        assert np.array_equal(loaded.scorer.score(corpus / data.name(key), None), row)
        assert (
            loaded.classify(*soundfile.read(corpus / data.name(key), dtype="int16")).label
            == hyp[key]
        )


def test_the_default_model_holds_only_its_members_and_loads_no_more(tiny, tmp_path):
    assert {p.name for p in tiny.glob("exp/model/*")} == {
        "stats",
        "cnn",
        "fusion",
        "model.json",
        "README.md",
    }
    clip = write_audio(tmp_path / "a.wav", sound())
    done = shell(
        [sys.executable, "-X", "importtime", "-m", "asc", "classify", tiny / "exp/model", clip]
    )
    assert rows(done.stdout)[0][:2] == [str(clip), "bus"]
    assert not re.search(r"\| +(numba|sklearn)$", done.stderr, re.MULTILINE)


def test_other_forms_of_a_clip_get_the_same_scores(tiny, tmp_path):
    loaded, samples = load_model(tiny / "exp/model"), np.rint(sound("park", 2) * 32768) / 32768
    expected = loaded.classify(samples, RATE)
    for name, subtype in ("a.wav", "PCM_24"), ("b.wav", "FLOAT"), ("c.flac", "PCM_16"):
        path = write_audio(tmp_path / name, np.column_stack([samples, samples]), RATE, subtype)
        assert loaded.classify(path) == expected
    assert loaded.classify(soxr.resample(samples, RATE, 48_000), 48_000).label == expected.label


def test_damaged_and_newer_models_are_named(model, tmp_path):
    for name, edit, message in [
        ("gmm/final.mdl", lambda b: b[:-9], "final.mdl is missing or has changed"),
        ("model.json", lambda b: b.replace(b'"format": 1', b'"format": 2'), "newer"),
        ("model.json", lambda b: b.replace(b'"bus"', b'"bat"'), "damaged"),
        ("model.json", lambda b: b[:50], "damaged"),
        ("model.json", lambda b: b"[]", "damaged"),
    ]:
        copy = shutil.copytree(model, tmp_path / "m", dirs_exist_ok=True)
        (copy / name).write_bytes(edit((copy / name).read_bytes()))
        with pytest.raises(AscError, match=message):
            load_model(copy)


def test_formats_and_one_unreadable_file(model, tmp_path):
    make_folder(tmp_path / "=in", files=1)
    (tmp_path / "=in/bus/0.wav").touch()
    done = asc(
        "classify", model, "=in", "gone.wav", "--top", 2, "--format", "csv", status=1, cwd=tmp_path
    )
    table = list(csv.DictReader(done.stdout.splitlines()))
    assert [(row["name"], row["label"]) for row in table] == [
        ("'=in/bus/1.wav", "bus"),
        ("'=in/park/1.wav", "park"),
    ]
    assert float(table[0]["probability2"]) < float(table[0]["probability"])
    assert re.findall("error: (.*?):", done.stderr) == ["=in/bus/0.wav", "gone.wav"]


def test_low_confidence_is_unknown(tiny, tmp_path):
    (tmp_path / "wav.scp").write_text(f"one cat {write_audio(tmp_path / 'a.wav', sound())} |\n")
    words = [
        "classify",
        tiny / "exp/model",
        tmp_path / "wav.scp",
        "--format",
        "jsonl",
        "--min-confidence",
        1,
    ]
    row = json.loads(asc(*words).stdout)
    assert (row["name"], row["label"]) == ("one", "unknown")


def test_a_rerun_skips_finished_files_and_picks_up_new_ones(model, tmp_path):
    path = write_audio(tmp_path / "a.wav", sound())
    gate = f"until [ -e {tmp_path}/go ]; do sleep 0.05; done; "
    entries = [
        f"c{n} echo {n} >> {tmp_path}/read; {gate * (n == 3)}cat {path} |\n" for n in range(6)
    ]
    (tmp_path / "wav.scp").write_text("".join(entries[:5]))
    words = ["classify", model, tmp_path / "wav.scp", "--output", out := tmp_path / "out.tsv"]
    with subprocess.Popen([*ASC, *words], start_new_session=True) as first:
        wait_for(lambda: (tmp_path / "read").exists() and "3" in (tmp_path / "read").read_text())
        os.killpg(first.pid, 9)
    assert len(rows(out.read_text())) == 3
    (tmp_path / "go").touch()
    (tmp_path / "wav.scp").write_text("".join(entries))
    asc(*words, "--nj", 2)
    assert [row[0] for row in rows(out.read_text())] == [f"c{n}" for n in range(6)]
    assert sorted((tmp_path / "read").read_text().split()) == list("0123345")
    (tmp_path / "mine.tsv").write_text("notes")
    assert "exists" in asc(*words[:-1], tmp_path / "mine.tsv", status=1).stderr


def test_a_timeline_and_its_files(model, tmp_path):
    parts = [
        sound("bus", 40, 1),
        np.full(8 * RATE, 0.01),
        sound("park", 20, 1),
        sound("office", 12, 1),
    ]
    write_audio(tmp_path / "in/site/day 1.wav", np.concatenate(parts))
    outputs = ["--audacity", "in", "--data-dir", "data", "--pictures", "png", "--output", "t.csv"]
    asc("timeline", model, "in", *outputs, cwd=tmp_path)
    table = list(csv.DictReader((tmp_path / "t.csv").read_text().splitlines()))
    assert [row["label"] for row in table] == ["bus", "no_signal", "park", "office"]
    assert [float(row["end"]) for row in table] == pytest.approx([40, 48, 68, 80], abs=1)
    assert (tmp_path / "t.hours.csv").read_text().splitlines()[1] == "bus,0.01111"
    assert (tmp_path / "png/site/day 1.png").read_bytes()[1:4] == b"PNG"
    assert "3 utterances" in asc("validate", tmp_path / "data").stdout

    labels = tmp_path / "in/site/day 1.txt"
    labels.write_text(labels.read_text().replace("office", "home"))
    asc("timeline", model, "in", *outputs, cwd=tmp_path)
    assert list(by_name(prepared(tmp_path / "in").data, "utt2label").values()) == [
        "bus",
        "park",
        "home",
    ]
    assert [s.label for s in load_model(model).timeline(np.zeros(RATE), RATE)] == ["no_signal"]


def test_smoothing_passes_over_a_stray_window_and_doubt_is_unknown():
    chances = np.array([0.9] * 4 + [0.001] + [0.9] * 4 + [0.3] * 9)
    windows = np.arange(18.0)[:, None] + [0, 2]
    timeline = make_timeline(windows, np.log([chances, 1 - chances]).T, [], "ab", 0.75)
    assert [(s.start, s.end, s.label) for s in timeline] == [(0, 9.5, "a"), (9.5, 19, "unknown")]


@given(st.lists(st.integers(1, 30), min_size=1, max_size=8), st.integers(2, 20), st.booleans())
def test_windows_cover_a_stream_however_it_arrives(sizes, length, overlaps):
    whole = np.arange(sum(sizes))
    windows = list(
        sliding_windows(np.split(whole, np.cumsum(sizes)[:-1]), length, length // (1 + overlaps))
    )
    assert all(np.array_equal(rows, whole[start : start + length]) for start, rows in windows)
    assert {len(rows) for _, rows in windows} == {min(length, len(whole))}
    assert set(np.concatenate([rows for _, rows in windows])) == set(whole)


def test_the_readme_s_examples(tmp_path):
    make_folder(tmp_path / "recordings", files=3, seconds=2)
    write_audio(tmp_path / "new/clip.wav", sound("park", 2, 9))
    write_audio(tmp_path / "new/day.wav", sound("bus", 70, 9))
    readme = (ROOT / "README.md").read_text()
    said = ""
    for line in re.findall(r"^asc ((?:train|classify|timeline) [^#\n]*)", readme, re.MULTILINE):
        said += asc(
            *line.split(), *["--config", TINY] * line.startswith("train"), cwd=tmp_path
        ).stdout
    assert all(
        text in said
        for text in ("95% interval", "Weakest classes", "report.html", "asc classify model")
    )
    assert "new/clip.wav\tpark" in said
    assert "new/day.wav\t0.0\t70.0\tbus" in said
    code = "".join(re.findall(r"```python\n(.*?)```", readme, re.DOTALL))
    assert shell([sys.executable, "-c", code], cwd=tmp_path).stdout.count("park") >= 2
