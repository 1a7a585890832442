import numpy as np
import pytest
from sklearn.svm import SVC

from asc.asm.lsa import ConceptSpace, rank_for_share
from asc.asm.svm import Svm
from asc.asm.units import frame_units, learn_units, runs_of, transcribe
from asc.base.progress import collect_notes
from asc.base.schema import Asm
from asc.hmm.training import BaumWelch


def test_planted_units_come_back_and_one_that_never_lasts_dies():
    rng = np.random.default_rng(0)
    means = rng.normal(0, 3, (4, 3, 5))
    truths, clips, guesses = [], [], []
    for _ in range(30):
        units, lengths = rng.integers(4, size=8), rng.integers(4, 9, (8, 3))
        states = np.repeat((3 * units[:, None] + np.arange(3)).ravel(), lengths.ravel())
        clips.append((means.reshape(12, 5)[states] + rng.normal(size=(len(states), 5))).astype("f"))
        truths.append(np.column_stack([units, lengths.sum(axis=1)]))
        rough = np.roll(states // 3, 3)  # every boundary is late
        rough[:2] = 4
        guesses.append(runs_of(rough))
    options = Asm(gaussians=1, rounds=10, settled=0.001)
    with collect_notes() as notes:
        model = learn_units(clips, guesses, BaumWelch(np.full(5, 0.01), 0, 1), options, rng)
    found = [transcribe(model, clip, 0) for clip in clips]
    agreement = np.concatenate(
        [frame_units(a) == frame_units(b) for a, b in zip(found, truths, strict=True)]
    )
    assert len(model.hmms) == 4
    assert agreement.mean() > 0.98
    assert sum(np.array_equal(a[:, 0], b[:, 0]) for a, b in zip(found, truths, strict=True)) >= 28
    changes = notes["share of frames that changed unit"]
    assert changes[0] > 0.05
    assert changes[-1] < 0.001
    assert transcribe(model, clips[0][:1], 0).tolist() == [[truths[0][0, 0], 1]]


TRANSCRIPTS = [np.array(units) for units in ([0, 1, 0], [0, 0], [2])]
#: Of the terms 0, 1, 2, (0 0), (0 1) and (1 0).
COUNTS = np.array([[2, 1, 0, 0, 1, 1], [2, 0, 0, 1, 0, 0], [0, 0, 1, 0, 0, 0]])


@pytest.mark.parametrize(
    ("kind", "idf"),
    [
        ("transcripts", np.log([4 / 3, 2, 2, 2, 2, 2])),
        ("occurrences", np.log([4 / 5, 2, 2, 2, 2, 2])),
    ],
)
@pytest.mark.parametrize("share", [0.5, 0.8, 1.0])
def test_equations_1_to_4_on_a_worked_example(kind, idf, share):
    space = ConceptSpace.fit(TRANSCRIPTS, kind, share, unit_length=False)
    np.testing.assert_allclose(space.idf, idf)
    weights = COUNTS / [[5], [3], [1]] * idf
    _, values, directions = np.linalg.svd(weights)
    rank = next(
        r for r in (1, 2, 3) if (values[:r] ** 2).sum() >= share * (values**2).sum() - 1e-12
    )
    expected = weights @ directions[:rank].T
    np.testing.assert_allclose(np.abs([space(t) for t in TRANSCRIPTS]), np.abs(expected), atol=1e-6)


def test_rank_and_unseen_terms():
    assert [rank_for_share(np.array([6.0, 2, 1, 1]), s) for s in (0.6, 0.61, 0.8, 1)] == [
        1,
        2,
        2,
        4,
    ]
    space = ConceptSpace.fit(TRANSCRIPTS * 3, "transcripts", 1.0, unit_length=True)
    np.testing.assert_allclose(space(np.array([2, 7])), space(np.array([2])))
    assert not space(np.array([9])).any()


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_the_stored_machine_decides_as_libsvm_does(classes, kernel):
    rng = np.random.default_rng(0)
    labels = rng.integers(classes, size=500)
    vectors = rng.normal(size=(classes, 4))[labels] + rng.normal(size=(500, 4))
    ours = Svm.fit(vectors[:200], labels[:200], kernel, 2.0)
    theirs = SVC(C=2, kernel=kernel, gamma=ours.gamma or 1, break_ties=True).fit(
        vectors[:200], labels[:200]
    )
    assert [ours.votes(vector).argmax() for vector in vectors] == theirs.predict(vectors).tolist()
