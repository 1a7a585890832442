"""Models that a released version stored. Its own code trains them, so no weights are kept here."""

import json
import os
import subprocess
import sys

import pytest
from support import RATE, ROOT, asc, need, shell, sound, write_audio

from asc import load_model

RELEASES = {"format 1": "6b74a4829d6acac45c7894329be8926a50eb3805"}
CLASSIFY = """
import asc, json, sys
assert asc.__file__.startswith(sys.argv[1])
model = asc.load_model(sys.argv[2])
print(json.dumps({clip: model.classify(clip).probabilities for clip in sys.argv[3:]}))
"""


@pytest.mark.parametrize("commit", RELEASES.values(), ids=RELEASES)
def test_released_models_still_open_and_give_their_labels(tmp_path, commit):
    tree = subprocess.run(["git", "-C", ROOT, "archive", commit], capture_output=True)
    need("history", not tree.returncode)
    subprocess.run(["tar", "-x", "-C", tmp_path], input=tree.stdout, check=True)
    released = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path)}}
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
