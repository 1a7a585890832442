"""On small models with random weights: this shows that the path runs, not that it is accurate."""

import numpy as np
import pytest
import transformers
from support import RATE, make_folder, results, run_folder, save_random_ast, sound

from asc import AscError, load_model
from asc.base.schema import Compute
from asc.features.embedding import Embedding


def test_ast_runs_from_a_local_folder_through_the_recipe(tmp_path):
    save_random_ast(tmp_path / "ast")
    options = ["--set", "embed.model=ast", "--set", "model.system=embed"]
    corpus = make_folder(tmp_path / "in", files=6)
    run_folder(corpus, "work", *options, systems="embed", cwd=tmp_path)
    assert results(tmp_path / "work")["systems"]["embed"]["accuracy"] == 1
    model = load_model(tmp_path / "work/exp/model")
    assert model.classify(sound("park", 1, 99), RATE).label == "park"


def test_whisper_s_layers_are_its_own_on_a_whole_window(tmp_path):
    sizes = {"encoder_layers": 4, "decoder_layers": 1, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
    config = transformers.WhisperConfig(
        d_model=12,
        max_source_positions=250,
        **sizes,
        encoder_attention_heads=2,
        decoder_attention_heads=2,
    )
    transformers.WhisperModel(config).save_pretrained(tmp_path)
    transformers.WhisperFeatureExtractor(chunk_length=5).save_pretrained(tmp_path)
    embedding = Embedding(str(tmp_path), RATE, Compute("cpu", bfloat16=False))
    inputs = embedding._extractor(sound(seconds=5), sampling_rate=RATE, return_tensors="pt")
    states = embedding._model(**inputs, output_hidden_states=True).hidden_states
    for ours, theirs in zip(embedding._whisper_layers(inputs), states[1:3], strict=True):
        np.testing.assert_allclose(ours.detach(), theirs.detach(), atol=1e-5)
    assert embedding(sound(seconds=12).astype("f")).shape == (3, 36)


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(AscError, match="could not be loaded"):
        Embedding(str(tmp_path), RATE, Compute())
