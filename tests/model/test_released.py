"""What a released version stored. Its own code makes it, so no weights are kept here."""

import json
import os
import shutil
import subprocess
import sys
from itertools import product

import pytest
from support import RATE, ROOT, asc, changed, need, run_folder, shell, sound, times, write_audio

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
    assert not changed(before, work, "**/*.ark") | changed(before, work, "exp/f*/gmm/final.mdl")
    assert labels.read_text() == edited
    assert load_model(work / "exp/model").classes == ["bus", "park"]


def test_released_models_still_open_and_give_their_labels(tmp_path, released):
    options = "--config conf/tiny.toml --work-dir work --nj 2 --folds 1 --systems fusion,gmm_hmm"
    settings = "--set model.split=fold1 --set fusion.members=stats,cnn,vote,asm_svm,asm_dnn"
    asc("run", *options.split(), *settings.split(), **released)
    work = tmp_path / "work"
    asc("package", "gmm_hmm", "data/fold1/train", "exp/fold1", "hmm", **released | {"cwd": work})

    scenes = "bus", "park", "office"
    clips = [write_audio(tmp_path / f"{one}.wav", sound(one, 2, 77), RATE) for one in scenes]
    for folder in work / "exp/model", work / "hmm":
        said = shell([sys.executable, "-c", CLASSIFY, tmp_path, folder, *clips], **released).stdout
        expected, model = json.loads(said), load_model(folder)
        for clip in clips:
            prediction, chances = model.classify(clip), expected[str(clip)]
            assert prediction.label == next(iter(chances))
            assert prediction.probabilities == pytest.approx(chances, abs=0.02)
