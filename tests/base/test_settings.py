import numpy as np
import pytest
from support import ROOT, asc

from asc.base.errors import AscError
from asc.base.files import atomic_write
from asc.base.settings import Settings, read_config
from asc.base.state import flatten, restore
from asc.base.text import markdown, spreadsheet_cell
from asc.hmm.topology import Graph, ergodic


def test_an_unknown_key_suggests_the_nearest():
    with pytest.raises(AscError, match=r"Did you mean 'gmm\.gaussians'"):
        Settings.defaults().updated({"gmm.gausians": 4}, "test")


@pytest.mark.parametrize(
    ("key", "word", "value"),
    [
        ("nnet.hidden", "[64, 32]", (64, 32)),
        ("nnet.epochs", "1", 1.0),
        ("run.folds", "1,full", ("1", "full")),
        ("corpus.skip_bad", "True", True),
    ],
)
def test_words_of_a_command_line_take_their_setting_s_type(key, word, value):
    assert Settings.defaults().updated({key: word}, "test", typed=False)[key] == value


@pytest.mark.parametrize(
    ("key", "word"),
    [("gmm.gaussians", "0"), ("gmm.gaussians", "1.5"), ("lsa.share", "nan"), ("lsa.idf", "x")],
)
def test_impossible_values_are_refused(key, word):
    with pytest.raises(AscError, match=f"{key} must be"):
        Settings.defaults().updated({key: word}, "test", typed=False)


def test_settings_survive_a_file(tmp_path):
    settings = Settings.defaults().updated({"corpus.recording_pattern": r'(\d+)"é'}, "test")
    (tmp_path / "s.toml").write_text(settings.to_toml())
    again = Settings.defaults().updated(read_config(tmp_path / "s.toml"), "test")
    assert again.values() == settings.values()


def test_default_toml_is_what_the_schema_prints():
    assert asc("settings").stdout == (ROOT / "conf/default.toml").read_text()


@pytest.mark.parametrize("path", [*ROOT.glob("conf/*.toml"), *ROOT.glob("egs/*/settings.toml")])
def test_shipped_settings_are_valid(path):
    values = read_config(path)
    assert Settings.defaults().updated(values, str(path)).values(values) == values


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(OSError, match="full"), atomic_write(tmp_path / "a") as stream:
        stream.write(b"half")
        raise OSError("full")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old"}


def test_nested_dataclasses_survive_flattening():
    graph = restore(Graph, flatten(Graph([ergodic(states) for states in range(1, 13)])))
    assert [len(topology) for topology in graph.topologies] == list(range(1, 13))
    assert np.array_equal(graph.topologies[2].transitions, ergodic(3).transitions)


def test_text_stays_text():
    assert [*map(spreadsheet_cell, ["=1+1", "@a", "-3.5", "bus"])] == [
        "'=1+1",
        "'@a",
        "-3.5",
        "bus",
    ]
    assert markdown("a|<b>_c_d\n") == r"a\|\<b\>\_c_d\\n"
