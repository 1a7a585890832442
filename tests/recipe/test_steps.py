"""Each step alone, on a plain Kaldi data directory, outside any work directory."""

import json
import shutil

import numpy as np
import pytest
from support import RATE, ROOT, TINY, changed, contents, scores, shell, sound, times, write_audio

from asc import load_model
from asc.kaldi.model import read_model
from asc.kaldi.tables import read_table, write_archive, write_table

STEPS = sorted((ROOT / "steps").glob("*.sh"))


def step(name, *words, cwd, status=0):
    (script,) = (path for path in STEPS if path.stem.startswith(name))
    done = shell([script, "--config", TINY, "--nj", 1, *words], status, cwd=cwd)
    assert "Traceback" not in done.said, done.said
    return done.said


def plain_data_dir(folder, recordings, seconds=1.5):
    """Only wav.scp, with paths from the recipe's root, and text."""
    keys = {f"{scene}{n}": (scene, n) for scene in ("bus", "park") for n in recordings}
    for key, (scene, number) in keys.items():
        write_audio(folder.parents[1] / f"audio/{key}.wav", sound(scene, seconds, number))
    write_table(folder / "wav.scp", {key: f"audio/{key}.wav" for key in keys})
    write_table(folder / "text", {key: scene for key, (scene, _) in keys.items()})


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    root = tmp_path_factory.mktemp("lab")
    for name, recordings in ("train", range(4)), ("test", [8, 9]):
        plain_data_dir(root / "data" / name, recordings)
        step("01", f"data/{name}", "mfcc", cwd=root)
    step("02", "data/train", "exp/mono", cwd=root)
    return root


@pytest.fixture
def lab(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "lab")


def decodes_rightly(root, model, data="data/test"):
    step("05", data, model, f"{model}/decode", cwd=root)
    return read_table(root / model / "decode/hyp") == read_table(root / data / "text")


@pytest.mark.parametrize("script", STEPS, ids=lambda path: path.name)
def test_every_step_has_help_and_refuses_wrong_arguments(script, tmp_path):
    assert f"usage: steps/{script.name} [OPTIONS]" in shell([script, "--help"], cwd=tmp_path).stdout
    assert "cannot take 0 arguments" in shell([script], 2, cwd=tmp_path).stderr
    assert "has no option --bogus" in shell([script, "--bogus", "1"], 2, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


def test_the_first_paper_from_features_to_a_package(lab):
    before = times(lab)
    assert "up to date" in step("02", "data/train", "exp/mono", cwd=lab)
    assert not changed(before, lab, "**/final.mdl")
    assert decodes_rightly(lab, "exp/mono")
    step("03", "data/train", "exp/mono", "exp/ali", cwd=lab)
    step("04", "--ali", "exp/ali", "data/train", "exp/nnet", cwd=lab)
    assert json.loads((lab / "exp/nnet/part.json").read_text())["part"]["system"] == "dnn_hmm"
    assert decodes_rightly(lab, "exp/nnet", "data/train")
    step("10", "data/train", "exp/nnet", "model", cwd=lab)
    model = load_model(lab / "model")
    assert model.scorer.window == pytest.approx(1.5, abs=0.05)
    assert np.array_equal(
        model.scorer.score(lab / "audio/bus1.wav", None),
        scores(lab / "exp/nnet/decode/scores.ark")["bus1"],
    )
    assert not list(lab.glob(".asc-*"))


def test_the_second_paper_and_a_fusion_decode_what_they_read_on_their_way(lab):
    step("06", "data/train", "exp/scenes", "exp/asm", cwd=lab)
    step("07", "data/train", "exp/asm", "exp/concepts", cwd=lab)
    step("08", "--system", "asm_svm", "--from", "exp/concepts", "data/train", "exp/svm", cwd=lab)
    step("09_combine", "data/train", "exp/svm", "exp/mono", "exp/both", cwd=lab)
    assert decodes_rightly(lab, "exp/both")
    said = step(
        "08", "--system", "asm_svm", "--from", "exp/mono", "data/train", "x", cwd=lab, status=1
    )
    assert "asm_svm reads the outputs of: lsa" in said


def test_a_user_s_own_features(tmp_path):
    rng = np.random.default_rng(0)
    labels = {f"u{n}": "ab"[n % 2] for n in range(40)}
    matrices = (
        (key, rng.normal(9 * ord(x), ord(x) - 96, (50, 7)).astype("f")) for key, x in labels.items()
    )
    index = write_archive(tmp_path / "data/own/f.ark", matrices)
    write_table(tmp_path / "data/own/feats.scp", {k: v.split("own/")[-1] for k, v in index.items()})
    write_table(tmp_path / "data/own/text", labels)
    before = contents(tmp_path, "data/**/*")
    step("02", "--system", "gmm", "data/own", "exp/gmm", cwd=tmp_path)
    assert decodes_rightly(tmp_path, "exp/gmm", "data/own")
    assert contents(tmp_path, "data/**/*") == before
    step("01", "data/own", "feats", cwd=tmp_path)
    step("08", "--system", "stats", "data/own", "exp/stats", cwd=tmp_path)
    assert decodes_rightly(tmp_path, "exp/stats", "data/own")


def test_features_follow_their_audio_and_leave_a_lab_s_own_index(tmp_path):
    plain_data_dir(data := tmp_path / "data/train", [0])
    (data / "feats.scp").write_text(theirs := "bus0 x.ark:1\npark0 x.ark:9\n")
    step("01", "--features", "mfcc", data, "feats", cwd=tmp_path)
    first = (data / "mfcc.sum").read_text()
    write_audio(tmp_path / "audio/bus0.wav", sound(clip=5))
    step("01", "--features", "mfcc", data, "feats", cwd=tmp_path)
    assert (data / "mfcc.sum").read_text() != first
    assert (data / "feats.scp").read_text() == theirs


def test_features_that_were_made_in_another_way_are_refused(lab):
    plain_data_dir(lab / "data/other", [5])
    assert "01_features.sh" in step("05", "data/other", "exp/mono", "out", cwd=lab, status=1)
    step("01", "--set", "features.bands=30", "data/other", "mfcc", cwd=lab)
    assert "features.bands = 40" in step("05", "data/other", "exp/mono", "out", cwd=lab, status=1)


@pytest.mark.parametrize(
    ("topology", "arcs"), [("loop_back", 6), ("left_to_right", 5), ("ergodic", 9)]
)
def test_the_topology_is_a_setting(lab, topology, arcs):
    step("02", "--set", f"gmm_hmm.topology={topology}", "data/train", "exp/mono", cwd=lab)
    states = read_model(lab / "exp/mono/final.mdl").topology[1]
    emitting = [number for number, state in enumerate(states) if state.pdf_class >= 0]
    assert sum(to in emitting for n in emitting for to, _ in states[n].arcs) == arcs
    assert decodes_rightly(lab, "exp/mono")


def test_training_into_a_copy_of_a_folder_leaves_the_original_alone(lab):
    before = contents(lab, "exp/mono/**/*")
    shutil.copytree(lab / "exp/mono", lab / "exp/copy")
    step("02", "--set", "gmm_hmm.states=2", "data/train", lab / "exp/copy", cwd=lab)
    assert contents(lab, "exp/mono/**/*") == before
    assert (lab / "exp/copy/final.mdl").read_bytes() != before["exp/mono/final.mdl"]


def test_alignments_of_an_earlier_run_in_more_pieces_are_not_read(lab):
    step("03", "data/train", "exp/mono", "exp/ali", cwd=lab)
    wrong = {key: np.ones(3, np.int32) for key in read_table(lab / "data/train/text")}
    write_archive(lab / "exp/ali/ali.3.gz", wrong.items())
    step("04", "--ali", "exp/ali", "data/train", "exp/nnet", cwd=lab)
    assert decodes_rightly(lab, "exp/nnet", "data/train")


def test_stage_0_and_the_report_alone(tmp_path):
    for scene, number in np.ndindex(2, 2):
        name = ("bus", "park")[scene]
        write_audio(tmp_path / f"in/{name}/{number}.wav", sound(name, 1, number), RATE)
    step("00", "--corpus", "folder", "--corpus-dir", "in", "data", cwd=tmp_path)
    step("01", "--features", "mfcc", "--subsets", "data/f*/t*", "data/all", "feats", cwd=tmp_path)
    step("02", "data/SPLIT/train", "exp/SPLIT/mono", cwd=tmp_path)
    step("05", "data/SPLIT/test", "exp/SPLIT/MODEL", "exp/SPLIT/MODEL", cwd=tmp_path)
    step("09_report", "data", "exp", cwd=tmp_path)
    figures = json.loads((tmp_path / "exp/results.json").read_text())["systems"]["mono"]
    assert figures["by_split"] == {"fold1": 1, "fold2": 1}
