"""torch's `meta` device stands in for a GPU: it holds no values, but refuses a CPU's tensors."""

from contextlib import nullcontext

import pytest
import torch
from support import RATE, TINY, save_random_ast, sound

from asc.base.device import Device
from asc.base.settings import read_config
from asc.features.embedding import Embedding
from asc.recipe.streams import Streams
from asc.systems import store
from asc.systems.catalog import default_settings
from asc.systems.part import Training

SETTINGS = default_settings().updated(read_config(TINY), "tiny")
USERS = ("nnet.frames", "systems.asm_dnn", "systems.cnn", "systems.cnn2018")
ELSEWHERE = Device(torch.device("meta"), torch.float32)
RESULT_FETCHED = "Cannot copy out of meta tensor"


@pytest.mark.parametrize("name", ["dnn", "dnn_gmm", "dnn_hmm", "asm_dnn", "cnn", "cnn2018"])
def test_training_and_scoring_keep_every_tensor_on_the_device(tiny, monkeypatch, name):
    monkeypatch.chdir(tiny)
    streams = Streams(tiny / "data/fold1/train", tiny / "exp/fold1", SETTINGS)
    parts = streams.catalog.parts
    part, clips = parts[name], streams.clips(parts[name].training_streams)
    models = {
        one: store.load_model(streams.exp_dir / one, parts[one], SETTINGS) for one in part.builds_on
    }
    data = Training(clips, SETTINGS, streams.front_end, models=models)
    trained = part.train(data)
    for module in USERS:
        monkeypatch.setattr(f"asc.{module}.choose_device", lambda _: ELSEWHERE)
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())

    # Each gets as far as fetching its result: a whole epoch's losses, or a clip's scores.
    with pytest.raises(NotImplementedError, match=RESULT_FETCHED) as stop:
        part.train(data)
    assert stop.traceback[-1].name == "fit"
    with pytest.raises(NotImplementedError, match=RESULT_FETCHED) as stop:
        part.apply(trained, {one: clips.read(one, 0) for one in part.reads}, SETTINGS)
    assert stop.traceback[-1].name == "log_posteriors"


def test_embedding_keeps_every_tensor_on_the_device(tmp_path, monkeypatch):
    monkeypatch.setattr("asc.features.embedding.choose_device", lambda _: ELSEWHERE)
    monkeypatch.setattr(Device, "autocast", lambda _: nullcontext())
    embedding = Embedding(str(save_random_ast(tmp_path)), RATE, SETTINGS.compute)
    with pytest.raises(NotImplementedError, match=RESULT_FETCHED) as stop:
        embedding(sound().astype("f"))
    assert stop.traceback[-1].name == "_pooled"
