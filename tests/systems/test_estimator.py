import numpy as np
import pytest
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import cross_val_score
from support import RATE, TINY, make_folder, sound

from asc import AscError, SceneClassifier
from asc.base.settings import Settings, read_config
from asc.features.clips import Clips
from asc.features.source import Source
from asc.features.specs import FrontEnd
from asc.systems.catalog import Catalog
from asc.systems.cnn2018 import Baseline
from asc.systems.committee import Committee
from asc.systems.linear import Discriminant
from asc.systems.part import Part, Training

SMALL = read_config(TINY) | {"cnn.steps": 40, "cnn2018.epochs": 30, "asm_dnn.epochs": 70}
LABELS = ["bus", "park"] * 6
CLIPS = [sound(scene, 1.5, number) for number, scene in enumerate(LABELS)]


@pytest.mark.parametrize("system", sorted(set(Catalog.of(Settings.defaults()).systems) - {"embed"}))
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
    data = Training(clips, settings, FrontEnd(Source("other"), settings))
    copies = [
        Committee.train_piece(data, k, Part("m", Memoriser, "", 8, ("x",)), 3) for k in range(3)
    ]
    assert sorted(np.concatenate([copy.held_out for copy in copies])) == list(range(24))
    assert all(copy.model.classes == {0, 1, 2} for copy in copies)
