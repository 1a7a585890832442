import re
import shutil
import sys

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from support import (
    RATE,
    ROOT,
    TINY,
    asc,
    contents,
    make_folder,
    scores,
    shell,
    sound,
    write_audio,
)

from asc import AscError, load_model
from asc.kaldi.data_dir import DataDir
from asc.kaldi.tables import read_table
from asc.model.packaging import copy_package
from asc.model.smoothing import make_timeline, reject_doubtful
from asc.model.windows import sliding_windows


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
        ("model.json", lambda b: b.replace(b'"format": 2', b'"format": 3'), "newer"),
        ("model.json", lambda b: b.replace(b'"bus"', b'"bat"'), "damaged"),
        ("model.json", lambda b: b[:50], "damaged"),
        ("model.json", lambda b: b"[]", "damaged"),
    ]:
        copy = shutil.copytree(model, tmp_path / "m", dirs_exist_ok=True)
        (copy / name).write_bytes(edit((copy / name).read_bytes()))
        with pytest.raises(AscError, match=message):
            load_model(copy)


def test_only_an_unchanged_model_is_replaced(model, tmp_path):
    target = tmp_path / "m"
    for _ in range(2):
        copy_package(model, target)
    for name in "README.md", "model.json", "gmm/final.mdl":
        (target / name).write_bytes(b'{"by": "another tool"}')
        before = contents(target, "**/*")
        with pytest.raises(AscError, match=f"{name} exists and is not as asc wrote it"):
            copy_package(model, target)
        assert contents(target, "**/*") == before
        shutil.copy(model / name, target / name)
    (target / "README.md").write_text((model / "README.md").read_text().replace("bus", "a bus"))
    assert "README.md exists" in asc("train", tmp_path / "in", target, status=1).stderr


def test_smoothing_passes_over_a_stray_window_and_doubt_is_unknown():
    chances = np.array([0.9] * 4 + [0.001] + [0.9] * 4 + [0.3] * 9)
    windows = np.arange(18.0)[:, None] + [0, 2]
    timeline = make_timeline(windows, np.log([chances, 1 - chances]).T, [], "ab")
    timeline = reject_doubtful(timeline, 0.75)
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
