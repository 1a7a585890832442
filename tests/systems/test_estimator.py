import pickle
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GroupKFold, cross_val_score
from support import RATE, TINY, make_folder, prepared, sound, write_audio

from asc import AscError, SceneClassifier, load_model
from asc.base.settings import Settings, read_config
from asc.features.clips import Clips
from asc.features.source import Source
from asc.nnet.baseline import Baseline
from asc.systems.committee import Committee
from asc.systems.contract import Training
from asc.systems.linear import Discriminant
from asc.systems.part import scoring_systems

SMALL = read_config(TINY) | {"cnn.steps": 40, "cnn2018.epochs": 30, "asm_dnn.epochs": 70}
LABELS = ["bus", "park"] * 6
CLIPS = [sound(scene, 1.5, number) for number, scene in enumerate(LABELS)]


@pytest.mark.parametrize("system", sorted(set(scoring_systems()) - {"embed"}))
def test_every_system_learns_two_distant_scenes(system):
    estimator = SceneClassifier(system, RATE, SMALL).fit(CLIPS[:8], LABELS[:8])
    assert estimator.predict(CLIPS[8:]).tolist() == LABELS[8:]
    awkward = [CLIPS[0][:640], np.zeros(RATE), np.tile(CLIPS[0], 3)]
    np.testing.assert_allclose(estimator.predict_proba(awkward).sum(axis=1), 1, rtol=1e-4)


def test_it_works_with_scikit_learn_s_tools_on_paths_and_numeric_labels(tmp_path):
    paths = sorted(make_folder(tmp_path).glob("*/*.wav"))
    estimator = clone(SceneClassifier("gmm", settings=SMALL))
    assert cross_val_score(estimator, paths, [7] * 4 + [3] * 4, cv=2).tolist() == [1, 1]
    with pytest.raises(AscError, match="need their rate"):
        estimator.fit(CLIPS, LABELS)


@pytest.mark.parametrize("system", ["fusion", "asm_svm", "dnn_gmm_np"])
def test_it_saves_a_model_and_gives_a_vector_for_each_clip(system, tmp_path):
    settings = SMALL | {"cnn.steps": np.int64(5), "nnet.hidden": np.array([8])}
    estimator = SceneClassifier(system, RATE, settings).fit(CLIPS[:8], LABELS[:8])
    estimator.save(tmp_path / "model")
    saved = load_model(tmp_path / "model").classify(CLIPS[8], RATE).probabilities
    (expected,) = pickle.loads(pickle.dumps(estimator)).predict_proba([CLIPS[8]])
    assert [saved["bus"], saved["park"]] == pytest.approx(expected, abs=1e-3)
    first, same, other = estimator.transform([CLIPS[8], CLIPS[10], CLIPS[9]])
    assert np.linalg.norm(first - same) < np.linalg.norm(first - other)
    assert (len(first) > 384) == (system == "fusion")  # the embeddings of stats and cnn


@pytest.mark.parametrize(
    ("sounds", "labels", "message"),
    [
        ("a.wav", ["bus"], "not one path"),
        (CLIPS[0], ["bus"], "not one sound"),
        ([], [], "no clips"),
        (CLIPS[:2], [1.0, np.nan], "clip 1 has no label"),
        (CLIPS[:2], ["bus", np.nan], "clip 1 has no label"),
        (CLIPS[:2], ["bus"], "needs one label"),
    ],
)
def test_mistakes_are_named(sounds, labels, message):
    with pytest.raises(AscError, match=message):
        SceneClassifier("stats", RATE).fit(sounds, labels)


def test_long_sounds_are_cut_as_stage_0_cuts_them(tmp_path, monkeypatch):
    paths = [write_audio(tmp_path / f"{one}/1.wav", sound(one, 73)) for one in ("bus", "park")]
    seen = []
    monkeypatch.setattr("asc.estimator.train_chain", lambda _, data: seen.append(data.clips))
    SceneClassifier("gmm").fit(paths, ["bus", "park"])
    durations = prepared(tmp_path).data["utt2dur"]
    assert seen[0].seconds.tolist() == [float(durations[key]) for key in sorted(durations)]


def test_groups_reach_it_in_a_cross_validation_as_the_manual_says(monkeypatch):
    groups, seen = np.arange(12) // 4, []
    fit = SceneClassifier.fit
    monkeypatch.setattr(SceneClassifier, "fit", lambda *a, groups: seen.append(groups) or fit(*a))
    estimator = SceneClassifier("gmm", RATE, SMALL)
    cross_val_score(
        estimator, CLIPS, LABELS, cv=GroupKFold(3), groups=groups, params={"groups": groups}
    )
    assert [len(set(own)) for own in seen] == [2, 2, 2]


def test_classes_a_hundred_to_one_in_size_are_both_learned():
    labels = ["bus"] * 200 + ["park"] * 2
    clips = [sound(scene, 0.3, number) for number, scene in enumerate(labels)]
    estimator = SceneClassifier("fusion", RATE, SMALL).fit(clips, labels)
    assert estimator.predict([sound(s, 0.3, 999) for s in ("bus", "park")]).tolist() == [
        "bus",
        "park",
    ]


def test_cnn2018_has_the_challenge_s_size():
    layers = [32 * (49 + 1 + 2), 64 * (32 * 49 + 1 + 2), 100 * (2 * 64 + 1), 10 * (100 + 1)]
    assert sum(values.numel() for values in Baseline(40, 500, 10).parameters()) == sum(layers)


def clips_of(vectors, labels, recordings):
    keys = [str(key) for key in range(len(labels))]
    streams = {"x": dict(zip(keys, vectors[:, None], strict=True))}
    return Clips(keys, labels, recordings, np.ones(len(keys)), np.zeros(len(keys), bool), streams)


def test_the_discriminant_points_where_scikit_learn_s_does():
    rng, labels = np.random.default_rng(0), np.arange(3000) % 2
    vectors = 100 + labels[:, None] + rng.normal(size=(3000, 4)) @ rng.normal(size=(4, 4))
    ours = Discriminant.fit(clips_of(vectors, labels, np.arange(3000)), ["x"], 0)
    theirs = LinearDiscriminantAnalysis().fit(vectors, labels)
    # With one segment a recording, the two scatters are equal, so ours is twice theirs.
    np.testing.assert_allclose(2 * np.diff(ours.weights)[:, 0], theirs.coef_[0], rtol=0.03)


class Memoriser:
    @classmethod
    def train(cls, data):
        model = cls()
        model.recordings, model.classes = set(data.clips.recordings), set(data.clips.labels)
        return model

    def apply(self, clip, settings):
        assert clip["x"][0, 0] not in self.recordings
        return np.zeros(3)


def test_copies_are_scored_on_recordings_they_never_saw_and_keep_every_class():
    recordings = np.arange(26) // 2
    labels = np.minimum(recordings // 6, 2)  # the last class has one recording
    settings = Settings.defaults()
    clips = clips_of(recordings[:, None], labels, recordings)
    data = Training(clips, settings, Source("other"))

    def fit(own):
        return Memoriser.train(replace(data, clips=own))

    copies = [Committee.train_copy(data, piece, 3, fit, ["x"]) for piece in range(3)]
    assert sorted(np.concatenate([copy.held_out for copy in copies])) == list(range(24))
    assert all(copy.model.classes == {0, 1, 2} for copy in copies)
