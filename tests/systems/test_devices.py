"""torch's `meta` device stands in for a GPU: it holds no values, but refuses a CPU's tensors."""

from contextlib import nullcontext

import pytest
import torch
from support import RATE, TINY, save_random_ast, sound

from asc.base.device import Device
from asc.base.settings import read_config
from asc.features.embedding import Embedding
from asc.recipe.data_set import DataSet
from asc.recipe.steps.align import read_alignments
from asc.recipe.steps.decode import open_outputs
from asc.systems import default_settings, fitting, store
from asc.systems.chain import Link
from asc.systems.contract import Training
from asc.systems.part import Part

SETTINGS = default_settings().updated(read_config(TINY), "tiny")
ELSEWHERE = Device(torch.device("meta"), torch.float32)
RESULT_FETCHED = "Cannot copy out of meta tensor"


@pytest.mark.parametrize("name", ["dnn", "dnn_gmm", "dnn_hmm", "asm_dnn", "cnn", "cnn2018"])
def test_training_and_scoring_keep_every_tensor_on_the_device(tiny, monkeypatch, name):
    monkeypatch.chdir(tiny)
    part = Part.default(name, SETTINGS)
    given, base = DataSet(tiny / "data/fold1/train", SETTINGS), None
    streams = {one: given.open(one) for one in part.streams(training=True)}
    for one in part.inputs:
        streams[one.stream] = open_outputs(given, tiny / f"exp/fold1/{one.name}/train", one)
    if part.base:
        folder = store.ModelInfo.read(tiny / "exp/fold1" / name, SETTINGS).base_folder
        base = store.load_model(folder, part.base, SETTINGS)
        streams["alignments"] = read_alignments(given, folder, part.base, base)
    clips, shifts = given.clips(streams), dict.fromkeys(streams, 0.02)
    data = Training(clips, SETTINGS, given.source, shifts, base=base)
    link = Link.of(part, fitting.train(part, data), SETTINGS)
    monkeypatch.setattr("asc.base.device.choose_device", lambda *_, **__: ELSEWHERE)
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())

    # Each gets as far as fetching its result: a whole epoch's losses, or a clip's scores.
    with pytest.raises(NotImplementedError, match=RESULT_FETCHED) as stop:
        fitting.train(part, data)
    assert stop.traceback[-1].name == "_fit"
    with pytest.raises(NotImplementedError, match=RESULT_FETCHED) as stop:
        link.output({one: clips.read(one, 0) for one in link.reads})
    assert stop.traceback[-1].path.name == "network.py"


def test_embedding_keeps_every_tensor_on_the_device(tmp_path, monkeypatch):
    monkeypatch.setattr("asc.features.embedding.choose_device", lambda _: ELSEWHERE)
    monkeypatch.setattr(Device, "autocast", lambda _: nullcontext())
    embedding = Embedding(str(save_random_ast(tmp_path)), RATE, SETTINGS.compute)
    with pytest.raises(NotImplementedError, match=RESULT_FETCHED) as stop:
        embedding(sound().astype("f"))
    assert stop.traceback[-1].name == "_pooled"
