"""What a released version stored. Its own code makes it, so no weights are kept here."""

import json
import os
import shutil
import subprocess
import sys
from itertools import product

import pytest
from support import (
    RATE,
    ROOT,
    asc,
    changed,
    need,
    results,
    run_folder,
    shell,
    sound,
    times,
    write_audio,
)

from asc import load_model
from asc.kaldi.tables import read_table

RELEASES = {"format 1": "833ed310014015c536868463598c16a4e39da370"}
CLASSIFY = """
import asc, json, sys
assert asc.__file__.startswith(sys.argv[1])
model = asc.load_model(sys.argv[2])
print(json.dumps({clip: model.classify(clip).probabilities for clip in sys.argv[3:]}))
"""


@pytest.fixture(params=RELEASES.values(), ids=RELEASES)
def released(request, tmp_path):
    """Options under which a command runs that version."""
    tree = subprocess.run(["git", "-C", ROOT, "archive", request.param], capture_output=True)
    need("history", not tree.returncode)
    subprocess.run(["tar", "-x", "-C", tmp_path], input=tree.stdout, check=True)
    return {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path)}}


def test_a_released_work_directory_redoes_only_what_was_misread(tmp_path, released):
    corpus, work = tmp_path / "in", tmp_path / "work"
    for scene, number in product(["bus", "park"], range(3)):
        write_audio(corpus / f"{scene}/{number}.ogg", sound(scene, 2, number))
    (corpus / "park/0.ogg").write_bytes((corpus / "park/0.ogg").read_bytes() * 2)
    intact = shutil.copytree(corpus, tmp_path / "intact", ignore=shutil.ignore_patterns("0.*"))

    run_folder(corpus, tmp_path / "cut", "--stop-stage", 1, **released)
    run_folder(corpus, tmp_path / "cut", "--stop-stage", 1)
    assert read_table(tmp_path / "cut/data/all/utt2dur")["park_0-0"] == "4"

    run_folder(intact, work, "--stop-stage", 0, **released)
    labels = work / "data/all/utt2label"
    labels.write_text(edited := labels.read_text().replace("bus_1-1 bus", "bus_1-1 park"))
    run_folder(intact, work, "--set", "model.system=gmm", **released)
    before = times(work)
    run_folder(intact, work)
    assert not changed(before, work, "feats/*.ark") | changed(before, work, "exp/f*/gmm/final.mdl")
    assert labels.read_text() == edited
    assert load_model(work / "exp/model").classes == ["bus", "park"]


@pytest.mark.slow
def test_released_models_still_open_and_give_their_labels(tmp_path, released):
    systems = "fusion,gmm_hmm,dnn_gmm_np"
    members = "stats,cnn,vote,dnn_gmm_np,asm_svm,asm_dnn,cnn2018"
    options = f"--config conf/tiny.toml --work-dir work --nj 2 --folds 1 --systems {systems}"
    settings = f"--set model.split=fold1 --set fusion.members={members}"
    asc("run", *options.split(), *settings.split(), **released)
    work = tmp_path / "work"
    for name in "gmm_hmm", "dnn_gmm_np":
        asc("package", name, "data/fold1/train", "exp/fold1", name, **released | {"cwd": work})

    scenes = "bus", "park", "office"
    clips = [write_audio(tmp_path / f"{one}.wav", sound(one, 2, 77), RATE) for one in scenes]
    for folder in work / "exp/model", work / "gmm_hmm", work / "dnn_gmm_np":
        said = shell([sys.executable, "-c", CLASSIFY, tmp_path, folder, *clips], **released).stdout
        expected, model = json.loads(said), load_model(folder)
        for clip in clips:
            prediction, chances = model.classify(clip), expected[str(clip)]
            assert prediction.label == next(iter(chances))
            assert prediction.probabilities == pytest.approx(chances, abs=0.02)

    before, expected = times(work), results(work)["systems"]
    asc("run", "--work-dir", work, "--systems", systems)
    weights = changed(before, work, "exp/fold1/*/*.[ms][da]*")
    assert {name for name in weights if name in before} == set()
    assert results(work)["systems"]["fusion"]["accuracy"] == expected["fusion"]["accuracy"]
    asc("package", "fusion", "data/fold1/train", "exp/fold1", "gmm_hmm", cwd=work)
    assert load_model(work / "gmm_hmm").classify(clips[0]).label == "bus"


def test_a_copy_of_the_released_scripts_is_told_how_to_upgrade(tmp_path, released):
    asc("new-recipe", recipe := tmp_path / "recipe", **released)
    (recipe / "cmd.sh").write_text(own := "train_cmd=local decode_cmd=local  # mine\n")
    command = [recipe / "run.sh", "--config", "conf/tiny.toml", "--stop-stage", 0]
    assert f"asc new-recipe --upgrade {recipe}" in shell(command, 1).stderr
    asc("new-recipe", "--upgrade", recipe)
    assert "18 clips" in shell(command).stdout
    assert (recipe / "cmd.sh").read_text() == own
    assert (recipe / "old_scripts/steps/common.sh").exists()
