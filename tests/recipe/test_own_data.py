"""Runs on folders and lists as people have them."""

import os
import re
import shutil

import numpy as np
import pytest
from support import (
    TINY,
    asc,
    changed,
    make_folder,
    results,
    run_folder,
    shell,
    sound,
    times,
    write_audio,
)

from asc.kaldi.tables import read_table

NAMES = {"café 'bar' $(touch ran) [1]": "bus", "=公園|`touch ran`:2": "park"}


def test_awkward_names_stay_names(tmp_path):
    corpus, work = (
        make_folder(tmp_path / 'my "audio" $HOME', NAMES),
        tmp_path / "w [a] 'b' $c:d|JOB",
    )
    for name, scene in NAMES.items():
        write_audio(corpus / name / "-x; touch ran |.WAV", sound(scene, 1, 9), 22_050, "PCM_24")
    before = times(corpus)
    run_folder(corpus, work, "--set", "model.system=gmm", cwd=tmp_path)
    assert results(work)["systems"]["gmm"]["by_class"] == dict.fromkeys(NAMES, 1)
    assert (work / "exp/fold1/gmm/hyp").read_text().isascii()
    assert "'=公園" in (work / "exp/tables/by_class.csv").read_text()
    rows = [
        line.split("\t") for line in asc("classify", work / "exp/model", corpus).stdout.splitlines()
    ]
    assert [label for _, label, _ in rows] == [name.split("/")[-2] for name, *_ in rows]
    assert len(rows) == 10
    assert not list(tmp_path.rglob("ran"))
    assert times(corpus) == before


def test_bad_clips_stop_the_run_or_count_as_wrong(tmp_path):
    corpus, work = make_folder(tmp_path / "in", files=5), tmp_path / "work"
    (corpus / "bus/6.wav").touch()
    write_audio(corpus / "park/6.wav", sound(seconds=0.01))
    said = run_folder(corpus, work, status=1).stderr
    assert all(
        text in said for text in ("bus/6.wav", "park/6.wav", "2 clips have problems", "--skip-bad")
    )
    assert not (work / "feats").exists()
    assert "2 test clips were skipped" in run_folder(corpus, work, "--skip-bad").stdout
    assert results(work)["systems"]["gmm"]["accuracy"] == pytest.approx(10 / 12)


def test_damaged_files_are_used_named_once_and_counted(tmp_path):
    corpus, work = make_folder(tmp_path / "in", files=3), tmp_path / "work"
    (corpus / "bus/1.wav").write_bytes((corpus / "bus/1.wav").read_bytes()[:16_044])
    said = run_folder(corpus, work).stdout
    assert said.count("bus/1.wav holds 0.500 s, where its header says 1.000 s") == 1
    assert re.search(r"clips +recordings +minutes +class\n +3 +3 +0.04 +bus\n", said)
    assert results(work)["damaged_files"] == 1
    assert "1 file is damaged" in (work / "exp/RESULTS.md").read_text()


def test_a_problem_that_was_repaired_outside_the_file_is_gone(tmp_path):
    corpus, work = make_folder(tmp_path / "in", files=2), tmp_path / "work"
    keys = {f"{path.parent.name}{path.stem}": path for path in corpus.glob("*/*.wav")}
    decoder = tmp_path / "bin/decoder"
    (corpus / "wav.scp").write_text("".join(f"{k} decoder {p} |\n" for k, p in keys.items()))
    (corpus / "utt2label").write_text("".join(f"{key} {key[:-1]}\n" for key in keys))
    words = (
        "run",
        "--corpus",
        "kaldi",
        "--corpus-dir",
        corpus,
        "--work-dir",
        work,
        "--stop-stage",
        0,
    )
    env = os.environ | {"PATH": f"{decoder.parent}:{os.environ['PATH']}"}
    assert "command not found" in asc(*words, env=env, status=1).stderr
    decoder.parent.mkdir()
    decoder.symlink_to(shutil.which("cat"))
    assert "4 clips" in asc(*words, env=env).stdout


def test_a_changed_file_redoes_only_the_folds_that_train_on_it(tmp_path):
    corpus, work = make_folder(tmp_path / "in", files=3), tmp_path / "work"
    run_folder(corpus, work)
    before = times(work)
    (corpus / "park/1.wav").touch()
    run_folder(corpus, work)
    assert not changed(before, work, "**/*.ark")
    write_audio(corpus / "bus/1.wav", sound(clip=8))
    run_folder(corpus, work)
    assert changed(before, work, "exp/*/gmm/final.mdl") == {
        f"exp/fold{n}/gmm/final.mdl" for n in (2, 3)
    }
    assert "exp/fold1/gmm/scores.ark" in changed(before, work)


def test_small_lonely_silent_and_numeric_classes(tmp_path):
    corpus, work = (
        make_folder(tmp_path / "in", {"1": "bus", "10": "park"}, files=3),
        tmp_path / "work",
    )
    for number in range(3):
        write_audio(corpus / f"2/only/{number}.wav", sound("office", 1, 0, number))
        write_audio(corpus / f"0/{number}.wav", np.zeros(16_000))
    said = run_folder(corpus, work, systems="gmm,gmm_hmm,asm_svm,stats").stdout
    assert "'2' has one recording" in said
    assert "3 test clips have a label that training never saw" in said
    for system in "gmm", "gmm_hmm", "stats":
        assert results(work)["systems"][system]["by_class"]["2"] == 0
        assert results(work)["systems"][system]["by_class"]["0"] == 1


@pytest.mark.slow
def test_a_fold_that_is_left_with_one_class(tmp_path):
    corpus = make_folder(tmp_path / "in", ["bus"], files=2)
    write_audio(corpus / "park/1.wav", sound("park"))
    run_folder(corpus, tmp_path / "w", systems="vote,asm_svm,asm_dnn,fusion")
    assert all(own["by_class"]["park"] == 0 for own in results(tmp_path / "w")["systems"].values())


def test_fusion_runs_on_very_little_audio(tmp_path):
    corpus = make_folder(tmp_path / "in", files=2, seconds=0.05)
    said = asc("train", corpus, tmp_path / "m", "--set", "fusion.members=stats,gmm").stdout
    assert "Cross-validated accuracy" in said
    assert re.findall(r"^Stage (\d+)", said, re.MULTILINE) == ["0", "1", "8", "9", "10"]


def test_clips_of_one_size_and_time_that_swap_places_are_noticed(tmp_path):
    corpus, work = make_folder(tmp_path / "in", files=3), tmp_path / "work"
    for path in corpus.glob("*/*.wav"):
        os.utime(path, (1e9, 1e9))
    run_folder(corpus, work)
    for source, target in ("bus/1.wav", "x"), ("park/1.wav", "bus/1.wav"), ("x", "park/1.wav"):
        (corpus / source).rename(corpus / target)
    run_folder(corpus, work)
    assert results(work)["systems"]["gmm"]["by_split"]["fold1"] == 0


def test_what_cannot_be_trained_is_refused(tmp_path):
    corpus = make_folder(tmp_path / "in", ["bus"])
    assert "needs two classes" in run_folder(corpus, tmp_path / "w", status=1).stderr
    assert "inside the corpus" in run_folder(corpus, corpus / "w", status=1).stderr
    (tmp_path / "empty").mkdir()
    assert "no audio files" in run_folder(tmp_path / "empty", tmp_path / "w", status=1).stderr


def test_the_corpus_is_never_the_work_directory_s_own_data_folder(tmp_path):
    before = times(make_folder(tmp_path / "data", files=2))
    done = asc("train", "data", "model", "--work-dir", ".", cwd=tmp_path, status=1)
    assert "Choose another --work-dir" in done.stderr
    assert times(tmp_path / "data") == before
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


def test_training_goes_on_quietly_when_its_reader_leaves(tmp_path):
    make_folder(tmp_path / "in", files=2)
    done = shell(f"asc train in model --system gmm --config {TINY} | head -1", cwd=tmp_path)
    assert (done.stdout.count("\n"), done.stderr) == (1, "")
    assert (tmp_path / "model/model.json").exists()


def test_results_hold_no_absolute_path(tmp_path):
    corpus = make_folder(tmp_path / "secret/in", files=3)
    rows = [f"{path},{'ab'[n % 2]},x" for n, path in enumerate(sorted(corpus.glob("*/*.wav")))]
    (corpus / "l.csv").write_text("\n".join(["A title", "file,label,weather", *rows]))
    config = shutil.copy(TINY, corpus.parent)
    words = "--config", config, "--eval-dir", corpus / "l.csv", "--set", f"embed.model={corpus}"
    run_folder(corpus / "l.csv", tmp_path / "secret/w", *words)
    shared = [tmp_path / "secret/w/exp" / name for name in ("report.html", "RESULTS.md")]
    assert "taken for" in shared[0].read_text()
    for path in *shared, *tmp_path.glob("secret/w/exp/results.json"), *tmp_path.rglob("*.tex"):
        assert "secret" not in path.read_text()


def test_a_sweep_value_of_dots_gets_a_folder_of_its_own(tmp_path):
    corpus, work = make_folder(tmp_path / "in", files=2), tmp_path / "work"
    run_folder(corpus, work, "--stop-stage", 0)
    (other := work / "exp/sweeps/run.seed/RESULTS.md").parent.mkdir(parents=True)
    other.write_text("an earlier sweep")
    asc("sweep", "corpus.recording_pattern=^(..)", "--work-dir", work, "--systems", "gmm")
    assert other.read_text() == "an earlier sweep"


def test_a_given_split_s_overlap_is_counted(tmp_path):
    corpus = make_folder(tmp_path / "in", files=3)
    shutil.copy(corpus / "bus/1.wav", corpus / "bus/3.wav")
    rows = [
        f"{s}/{n}.wav,{s},{'test' if n == 3 else 'train'},{s}{min(n, 2)}"
        for s in ("bus", "park")
        for n in (1, 2, 3)
    ]
    (corpus / "l.csv").write_text("\n".join(["file,label,split,recording", *rows]))
    said = run_folder(corpus / "l.csv", tmp_path / "w").stdout
    assert "fold1: 2 recordings are in both" in said
    assert "fold1: 1 identical files are in both" in said


def test_evaluation_sets_are_labelled_scored_and_written_for_submission(tmp_path):
    corpus, work = make_folder(tmp_path / "in", {"a bus": "bus", "park": "park"}), tmp_path / "work"
    for name, scene in (
        ("known/A Bus/1", "bus"),
        ("known/park/1", "park"),
        ("known/new/1", "park"),
        ("blind/1", "bus"),
    ):
        write_audio(tmp_path / f"{name}.wav", sound(scene, 1, 50, len(name)), 16_000)
    sets = ["--eval-dir", tmp_path / "known", "--eval-dir", tmp_path / "blind"]
    said = run_folder(corpus, work, *sets, "--folds", "full").stdout
    assert "evaluation: known" in said
    assert "in both" not in said
    assert results(work)["evaluation"]["known"]["gmm"]["by_class"] == {
        "a bus": 1,
        "new": 0,
        "park": 1,
    }
    assert (work / "exp/submissions/blind/gmm.txt").read_text() == "1.wav\ta bus\n"
    assert len(read_table(work / "exp/full/gmm/hyp")) == 4
    assert not (work / "exp/fold1").exists()
