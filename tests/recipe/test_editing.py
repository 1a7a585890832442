"""The scripts are the recipe: what a user changes in them, or in its files, is what runs."""

import json
import logging
import os

import numpy as np
import pytest
from support import ROOT, TINY, asc, changed, contents, make_folder, results, shell, sound, times

import asc as package
from asc.kaldi.tables import read_table, write_table

GMM_LINE = "  steps/02_train_gmm.sh data/SPLIT/train exp/SPLIT/gmm_hmm\n"


@pytest.fixture
def recipe(tmp_path):
    asc("new-recipe", tmp_path / "recipe")
    return tmp_path / "recipe"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def run(recipe, work, *words, status=0):
    return shell([recipe / "run.sh", "--work-dir", work, *words], status).said


def test_a_second_gmm_hmm_gets_a_row_and_can_be_fused_and_packaged(recipe, work):
    line = "  steps/02_train_gmm.sh --set gmm_hmm.states=2 data/SPLIT/train exp/SPLIT/two_states\n"
    edit(recipe / "run.sh", GMM_LINE, GMM_LINE + line)
    before = times(work)
    run(recipe, work)
    assert results(work)["systems"]["two_states"]["accuracy"] == 1
    assert "two\\_states has gmm" in (work / "exp/RESULTS.md").read_text().replace("o_s", "o\\_s")
    assert {name.split("/")[2] for name in changed(before, work, "exp/*/*/*.ark")} == {"two_states"}

    run(recipe, work, "--systems", "fusion", "--set", "fusion.members=stats,two_states")
    (_, member), fusion = np.split(package.load_model(work / "exp/model").scorer.chain.links, [2])
    assert [len(hmm.topology) for hmm in member.model.copies[0].links[0].model.hmms.hmms] == [2] * 3
    assert fusion[0].part.name == "fusion"
    run(recipe, work, "--systems", "two_states", "--set", "model.system=two_states")
    assert package.load_model(work / "exp/model").classify(sound("park"), 16_000).label == "park"


def test_an_edited_step_and_an_added_stage_run(recipe, work):
    step = recipe / "steps/02_train_gmm.sh"
    edit(step, "asc step train", "echo ran >> edited\nasc step train --set gmm.gaussians=2")
    (recipe / "local/count.sh").write_text('wc -l < "$1"\n')
    with (recipe / "run.sh").open("a") as script:
        script.write("if stage 11; then\n  local/count.sh exp/fold1/gmm/hyp > count\nfi\n")
    before = times(work)
    run(recipe, work, "--systems", "gmm", "--stop-stage", 10)
    assert "exp/fold1/gmm/final.mdl" in changed(before, work)
    assert not (work / "count").exists()
    assert "Stage 2: train GMMs and GMM-HMMs: up to date" in run(
        recipe, work, "--systems", "gmm", "--stage", 11
    )
    assert (work / "count").read_text().strip() == "6"
    assert (work / "edited").read_text() == "ran\nran\n"  # not again before --stage
    edit(recipe / "run.sh", "local/count.sh", "false")
    assert "run.sh failed with status 1" in run(recipe, work, "--systems", "gmm", status=1)


def test_each_decoded_set_has_its_own_folder(work):
    before, step = contents(work, "exp/fold1/gmm/*"), ROOT / "steps/05_decode.sh"
    words = [step, "data/fold1/train", "exp/fold1/gmm"]
    assert "a folder of its own" in shell([*words, "exp/fold1/gmm"], 1, cwd=work).stderr
    shell([*words, "exp/fold1/gmm/decode_train"], cwd=work)
    assert len(read_table(work / "exp/fold1/gmm/decode_train/hyp")) == 36
    assert contents(work, "exp/fold1/gmm/*") == before


def test_a_model_that_was_made_by_hand_gets_a_row_while_it_is_current(work):
    shell([ROOT / "steps/02_train_gmm.sh", "data/fold1/train", "exp/fold1/mine"], cwd=work)
    folders = "data/fold1/test", "exp/fold1/mine", "exp/fold1/mine/decode_test"
    shell([ROOT / "steps/05_decode.sh", *folders], cwd=work)
    asc("run", cwd=work)
    assert results(work)["systems"]["mine"] == results(work)["systems"]["gmm_hmm"]
    asc("run", "--folds", 1, "--systems", "fusion", "--set", "fusion.members=stats,mine", cwd=work)
    assert "mine_calibrated" in results(work)["systems"]
    assert (
        "trains a model named 'train'"
        in asc("run", "--systems", "train", cwd=work, status=1).stderr
    )
    asc("run", "--folds", 1, "--systems", "gmm", "--set", "gmm_hmm.passes=1", cwd=work)
    assert "mine" not in results(work)["systems"]


def test_an_edited_index_of_all_clips_reaches_every_split(work):
    index = read_table(work / "data/all/feats.scp")
    tested, labels = (read_table(work / f"data/fold1/test/{name}") for name in ("utt2spk", "text"))
    bus, park = (next(key for key in tested if labels[key] == name) for name in ("bus", "park"))
    write_table(work / "data/all/feats.scp", index | {bus: index[park]})
    assert "It is used as it is" in asc("run", "--systems", "gmm", cwd=work).stdout
    assert read_table(work / "exp/fold1/gmm/hyp")[bus] == "park"
    assert read_table(work / "data/full/train/feats.scp")[f"{bus}+L"] == index[park]


def zeroed(content):
    return content[:-3000] + bytes(1000) + content[-2000:]


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("exp/full/stats/model.safetensors", lambda content: b""),
        ("exp/full/stats/model.safetensors", zeroed),
        ("exp/fold1/gmm/final.mdl", zeroed),
        ("exp/fold1/gmm/scores.ark", lambda content: content[:-5]),
        ("exp/model/model.json", lambda content: b""),
        ("feats/mfcc.all.1.ark", zeroed),
    ],
)
def test_damage_is_made_anew_and_is_not_taken_for_an_edit(tiny, work, name, damage):
    (work / name).write_bytes(damage((work / name).read_bytes()))
    assert f"{name} is damaged" in asc("run", cwd=work).stdout
    for pattern in name, "exp/fold1/*/scores.ark", "exp/model/*/*":
        assert contents(work, pattern) == contents(tiny, pattern)


def test_a_model_that_cannot_be_loaded_replaces_no_other(work):
    (work / "exp/full/stats/model.safetensors").write_bytes(b"")
    before = contents(work, "exp/model/**/*")
    words = "package", "fusion", "data/full/train", "exp/full", "exp/model"
    assert "is damaged" in asc(*words, cwd=work, status=1).stderr
    assert contents(work, "exp/model/**/*") == before


OWN_FEATURE = """
import numpy as np
from asc.systems import register_feature

@register_feature("crossings")
def crossings(front):
    return lambda samples: np.array([[np.mean(np.diff(samples > 0))]], "f")
"""
OWN_SYSTEM = """
from dataclasses import dataclass
import numpy as np
from asc.systems import register_system

@register_system("nosy", reads=["crossings", "samples", "device"])
@dataclass(frozen=True)
class Nosy:
    devices: list[str]

    @classmethod
    def train(cls, data):
        data.settings.features.bands
        assert [len(one) for one in data.clips.each("samples")] == [16000] * len(data.clips)
        pairs = zip(data.clips.labels, data.clips.each("device"))
        return cls([str(device) for _, device in sorted(dict(pairs).items())])

    def apply(self, clip, settings):
        assert 0 < clip["crossings"][0, 0] < 1
        return 9.0 * (np.array(self.devices) == clip["device"])
"""


def test_own_features_samples_devices_and_undeclared_settings(recipe, tmp_path):
    corpus, work = make_folder(tmp_path / "in", files=2), tmp_path / "work"
    rows = [f"{p},{p.parent.name},mic_{p.parent.name}" for p in corpus.glob("*/*.wav")]
    (corpus / "l.csv").write_text("\n".join(["file,label,device", *rows]))
    (recipe / "local/features/crossings.py").write_text(OWN_FEATURE)
    (system := recipe / "local/systems/nosy.py").write_text(OWN_SYSTEM)
    options = "--corpus", "folder", "--corpus-dir", corpus, "--systems", "nosy", "--nj", 1
    assert 'Add uses=["features"]' in run(recipe, work, *options, status=1)
    edit(system, '"device"])\n@', '"device"], uses=["features.bands"])\n@')
    run(recipe, work, *options)
    assert results(work)["systems"]["nosy"]["accuracy"] == 1
    assert "train --system nosy" in run(recipe, work, *options, "--set", "features.bands=9")


def test_from_python_nothing_is_printed_and_the_folder_stays(tmp_path, capfd, caplog):
    corpus, here = make_folder(tmp_path / "in", files=2), os.getcwd()
    settings = {"gmm.gaussians": np.int64(2), "nnet.hidden": (4, 4), "corpus.skip_bad": True}
    experiment = package.Experiment(
        tmp_path / "w", corpus=corpus, settings=settings, systems=["gmm"]
    )
    figures = experiment.run().systems["gmm"]
    assert (figures.accuracy, figures.by_class) == (1, {"bus": 1, "park": 1})
    assert json.loads((tmp_path / "w/exp/run.json").read_text())["settings"]["nnet.hidden"] == [
        4,
        4,
    ]
    with caplog.at_level(logging.INFO, "asc"):
        trained = package.train(corpus, tmp_path / "model", system="gmm", config=TINY)
    assert "Stage 2" in caplog.text
    assert package.load_model(trained.model).classes == ["bus", "park"]
    with pytest.raises(package.AscError, match=r"Did you mean 'gmm\.gaussians'"):
        package.Experiment(tmp_path / "w", settings={"gmm.gausians": 1}).run()
    assert (os.getcwd(), *capfd.readouterr()) == (here, "", "")


def test_the_help_groups_its_commands_and_leaves_out_those_of_jobs():
    said = asc("--help").stdout
    assert said.index("own recordings:") < said.index("\n  train ") < said.index("The recipe:")
    assert not any(f"\n  {name} " in said for name in ("work", "label-job", "step"))
