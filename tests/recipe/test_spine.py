"""Whole runs on the tiny demo."""

import json
import re
import shutil
import sys

import numpy as np
import pytest
from support import (
    TINY,
    asc,
    changed,
    contents,
    results,
    save_random_ast,
    scores,
    shell,
    times,
)

from asc.kaldi.tables import read_table

DEFAULT = "gmm gmm_hmm dnn dnn_gmm_np dnn_gmm dnn_hmm vote asm_svm asm_dnn stats cnn fusion".split()
SCORES = "exp/fold1/*/scores.ark"


def test_the_files_of_the_contract(tiny):
    classes, labels = (
        (tiny / "data/classes.txt").read_text().split(),
        read_table(tiny / "data/fold1/test/utt2label"),
    )
    assert list(results(tiny)["systems"]) == DEFAULT
    for system in DEFAULT:
        rows, hyp = (
            scores(tiny / f"exp/fold1/{system}/scores.ark"),
            read_table(tiny / f"exp/fold1/{system}/hyp"),
        )
        assert hyp == {key: classes[row.argmax()] for key, row in rows.items()}
        np.testing.assert_allclose(np.exp([*rows.values()]).sum(axis=1), 1, rtol=1e-4)
        right = np.mean([hyp[key] == label for key, label in labels.items()])
        assert results(tiny)["systems"][system]["accuracy"] == pytest.approx(right)
    assert "no measure of accuracy" in (tiny / "exp/RESULTS.md").read_text()
    assert {path.name for path in tiny.glob("exp/full/*")} == {"stats", "cnn", "fusion"}


def test_channels_are_variants_in_training_only(tiny):
    originals = read_table(tiny / "data/fold1/train/utt2uniq")
    assert len(originals) == 3 * len(set(originals.values())) == 36
    assert len(read_table(tiny / "data/fold1/test/feats.scp")) == 6


def test_transcripts_agree_as_text_and_ctm_and_cover_their_clips(tiny):
    rows = [line.split() for line in (tiny / "exp/fold1/units/test/ctm").read_text().splitlines()]
    for key, text in read_table(tiny / "exp/fold1/units/test/text").items():
        assert [row[4] for row in rows if row[0] == key] == text.split()
        assert sum(float(row[3]) for row in rows if row[0] == key) == pytest.approx(1.98)


def test_a_moved_work_directory_has_nothing_to_do_and_loads_nothing_heavy(work):
    before = times(work, "[def]*/**/*.*")
    done = shell([sys.executable, "-X", "importtime", "-m", "asc", "run"], cwd=work)
    assert done.stdout.count("up to date") == 11
    assert not re.search(r"\| +(torch|numba|sklearn)$", done.stderr, re.MULTILINE)
    assert not changed(before, work, "[def]*/**/*.*")


@pytest.mark.slow
def test_one_job_gives_the_bytes_of_two_and_a_stage_reruns_from_there(tiny, work):
    before = times(work)
    shell([work / "run.sh", "--stage", 1, "--nj", 1])
    assert contents(work, SCORES) == contents(tiny, SCORES)
    assert contents(work, SCORES).keys() <= changed(before, work)
    assert "data/all/utt2spk" not in changed(before, work)


def test_a_setting_redoes_what_reads_it_and_is_remembered_until_reset(work):
    before = times(work, "**/log/*")
    asc("run", "--set", "dnn_gmm.threshold=0.2", cwd=work)
    folders = {name.split("/log/")[0] for name in changed(before, work, "**/log/*")}
    assert folders == {"exp", *(f"exp/fold1/{name}" for name in ("dnn_gmm", "dnn_gmm_np", "vote"))}
    assert not changed(before, work, "*/*/*/log/train*")
    assert "dnn_gmm.threshold=0.2" in asc("run", "--stop-stage", 0, cwd=work).stdout
    said = asc("run", "--stop-stage", 0, "--reset-settings", "--config", TINY, cwd=work).stdout
    assert "threshold" not in said
    assert f"To go on: {work}/run.sh" in said
    assert not (work / "exp/RESULTS.md").exists()


def test_an_earlier_stage_that_is_stale_stops_the_run_and_one_that_never_ran_runs(work):
    said = asc("run", "--stage", 5, "--set", "gmm.gaussians=2", status=1, cwd=work).stderr
    assert "stage 2" in said
    assert "gmm.gaussians" in said
    shutil.rmtree(work / "exp/fold1/gmm")
    assert (
        "stage 2 has not been run" in asc("run", "--stage", 5, "--systems", "gmm", cwd=work).stdout
    )
    # The others that build on gmm are now out of date, so they are not shown.
    assert set(DEFAULT) - set(results(work)["systems"]) == {"dnn_gmm", "dnn_gmm_np", "vote"}


def test_an_edited_label_redoes_what_depends_on_it_and_is_never_replaced(work):
    table, before = work / "data/all/utt2label", times(work)
    trained = next(iter(read_table(work / "data/fold1/train/utt2label")))
    edited = table.read_text().replace(f"{trained} bus", f"{trained} park")
    table.write_text(edited)
    assert (
        "utt2label is not as the toolkit made it" in asc("run", "--systems", "gmm", cwd=work).stdout
    )
    assert read_table(work / "data/fold1/train/utt2label")[trained] == "park"
    assert "exp/fold1/gmm/final.mdl" in changed(before, work)
    assert not changed(before, work, "feats/*.ark")
    assert list(results(work)["systems"]) == ["gmm"]
    asc("run", "--systems", "gmm", "--stage", 0, "--stop-stage", 0, cwd=work)
    said = asc("run", "--set", "corpus.folds=2", status=1, cwd=work).stderr
    assert "data/all/utt2label was made or edited by you" in said
    assert table.read_text() == edited


@pytest.mark.slow
def test_shuffled_test_labels_change_no_decision_of_any_system(tiny, tmp_path):
    corpus = next(tiny.glob("download/demo-*"))
    folds, labels = (read_table(tiny / "data/all" / name) for name in ("utt2fold", "utt2label"))
    names = {key: json.loads(name) for key, name in read_table(tiny / "data/all/utt2name").items()}
    shifted = {"bus": "park", "park": "office", "office": "bus"}
    tested, decisions = [key for key in folds if folds[key] == "1"], []
    for name, relabel in ("true", {}), ("shuffled", shifted):
        given = labels | {key: relabel.get(labels[key], labels[key]) for key in tested}
        rows = [f"{corpus / names[key]},{given[key]},{folds[key]}\n" for key in labels]
        (tmp_path / f"{name}.csv").write_text("".join(["file,label,fold\n", *rows]))
        options = [
            "--corpus",
            "folder",
            "--corpus-dir",
            f"{name}.csv",
            "--work-dir",
            name,
            "--config",
            TINY,
        ]
        options += [
            "--set",
            "fusion.members=stats,cnn,gmm",
            "--set",
            "corpus.channel_variants=false",
        ]
        options += ["--set", f"embed.model={save_random_ast(tmp_path / 'ast')}"]
        asc(
            "run",
            *options,
            "--folds",
            1,
            "--systems",
            ",".join([*DEFAULT, "cnn2018", "embed"]),
            cwd=tmp_path,
        )
        decisions.append(
            contents(tmp_path / name, SCORES) | contents(tmp_path / name, "exp/*/*/hyp")
        )
    assert len(decisions[0]) == 2 * (len(DEFAULT) + 3)
    assert decisions[0] == decisions[1]
    assert results(tmp_path / "true")["systems"]["gmm"]["accuracy"] == 1
    assert results(tmp_path / "shuffled")["systems"]["gmm"]["accuracy"] == 0


def test_a_sweep_reuses_work_and_leaves_the_main_results_alone(work):
    before = contents(work, "exp/*.*") | contents(work, SCORES)
    said = asc("sweep", "lsa.share=0.5,1.0", "--systems", "asm_svm", cwd=work).stdout
    assert contents(work, "exp/*.*") | contents(work, SCORES) == before
    assert "flatters" in said
    folder = work / "exp/sweeps/lsa.share"
    assert (folder / "1.0/exp/fold1/units/final.mdl").samefile(work / "exp/fold1/units/final.mdl")
    header, *rows = (line.split(",") for line in (folder / "sweep.csv").read_text().splitlines())
    assert int(rows[0][header.index("rank")]) < int(rows[1][header.index("rank")])
    assert r"asm\_svm" in (folder / "sweep.tex").read_text()
    assert "deviation" in asc("sweep", "run.seed=0,1", "--systems", "gmm", cwd=work).stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--corpus", "esc10"], "holds work on demo"),
        (["--systems", "gmn"], "Did you mean 'gmm'"),
        (["--set", "gmm.gausians=3"], "gmm.gaussians"),
        (["--folds", "9"], "unknown split"),
        (["--stage", "11"], "stages run from"),
        (["--cmd", "nowhere.pl"], "was not found"),
    ],
)
def test_mistakes_are_named_and_not_remembered(work, words, message):
    assert message in asc("run", *words, status=1, cwd=work).stderr
    assert (work / "exp/RESULTS.md").exists()
    assert json.loads((work / "work.json").read_text())["overrides"] == {}
