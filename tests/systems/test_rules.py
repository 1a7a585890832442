"""The decision rules of Bao et al., on examples where the wrong rule gives another answer."""

from types import SimpleNamespace

import numpy as np
import pytest

from asc.base.settings import Settings
from asc.hmm.topology import Graph, Topology, ergodic
from asc.scoring.decision import Decision
from asc.systems.dnn import Dnn, DnnGmm, DnnGmmWithoutPriors, frame_votes, subclass_priors
from asc.systems.dnn_hmm import hybrid_scores
from asc.systems.fusion import Fusion
from asc.systems.vote import Vote

SETTINGS, CLIP, FIRSTS = Settings.defaults(), {"fbank": None}, np.array([0, 2])


def network(posteriors):
    return SimpleNamespace(log_posteriors=lambda *_: np.log(posteriors))


def test_dnn_averages_posteriors_not_their_logarithms_or_votes():
    posteriors = [[0.9, 0.1], [0.9, 0.1], [0.001, 0.999], [0.45, 0.55], [0.45, 0.55]]
    scores = Dnn(network(posteriors)).apply(CLIP, SETTINGS)
    assert np.exp(scores) == pytest.approx([0.5402, 0.4598])


def test_equations_4_and_5():
    alignments = [np.array(a) for a in ([0, 0, 0, 1], [0, 0, 0, 0], [1, 1, 1, 0, 0], [2, 2, 3])]
    assert subclass_priors(alignments, 4) == pytest.approx([(3 / 4 + 1) / 2, 3 / 5, 2 / 3, 0])


def test_equations_6_and_7():
    posteriors = np.array([[0.3, 0.3, 0.39, 0.01]] * 3 + [[0.01, 0.01, 0.97, 0.01], [0.25] * 4])
    # Two subclasses of scene 0 pass in three frames. Priors turn those frames to scene 1.
    assert frame_votes(posteriors, np.ones(4), FIRSTS, 0.28).astype(int).tolist() == [3, 1]
    priors = np.array([0.2, 0.3, 0.9, 0])
    assert frame_votes(posteriors, priors, FIRSTS, 0.28).astype(int).tolist() == [0, 4]


def test_a_subclass_with_prior_0_votes_only_without_priors():
    posteriors = [[0.02, 0.02, 0.06, 0.9]] * 2 + [[0.6, 0.1, 0.1, 0.2]]
    fields = network(posteriors), FIRSTS, np.array([0.5, 0.5, 0.5, 0])
    models = DnnGmmWithoutPriors(*fields), DnnGmm(*fields)
    assert [model.apply(CLIP, SETTINGS).argmax() for model in models] == [1, 0]


def test_a_clip_with_no_vote_falls_back_on_summed_posteriors():
    votes = frame_votes(np.array([[0.4, 0.05, 0.25, 0.3]]), np.ones(4), FIRSTS, 0.5)
    assert votes.max() < 1
    assert votes.argmax() == 1


def test_dnn_hmm_divides_by_priors_and_never_promotes_an_unseen_state():
    graph, posteriors = Graph([ergodic(1)] * 3), np.log([[0.69, 0.3, 0.01]] * 4, dtype=np.float32)
    assert hybrid_scores(posteriors, np.array([50.0, 50, 0]), graph).argmax() == 0
    assert hybrid_scores(posteriors, np.array([90.0, 10, 0]), graph).argmax() == 1


def test_dnn_hmm_follows_initial_and_transition_probabilities():
    def topology(first, stay):
        moves = np.array([[stay, 1 - stay], [1 - stay, stay]])
        return Topology(np.array([first, 1 - first]), 0.999 * moves, np.full(2, 0.001))

    alternating = np.log([[0.49, 0.01, 0.49, 0.01], [0.01, 0.49, 0.01, 0.49]] * 3, dtype=np.float32)
    for one, other in (
        (topology(0.5, 0.9), topology(0.5, 0.1)),
        (topology(0.2, 0.1), topology(0.8, 0.1)),
    ):
        assert hybrid_scores(alternating, np.ones(4), Graph([one, other])).argmax() == 1


@pytest.mark.parametrize(
    ("members", "winner"),
    [
        ([[0.4, 0.35, 0.25], [0.4, 0.35, 0.25], [0.01, 0.98, 0.01]], 0),
        ([[0.4, 0.3, 0.3], [0.3, 0.4, 0.3], [0.1, 0.1, 0.8]], 2),
    ],
)
def test_vote_is_the_majority_and_posteriors_break_a_tie(members, winner):
    assert Vote().apply(dict(enumerate(np.log(members))), SETTINGS).argmax() == winner


def test_fusion_weighs_its_members_equally():
    clip = {"a": np.array([0.0, -2]), "b": np.array([-4.0, 0])}
    fusion = Fusion(Decision(2.0))
    assert (raw := fusion.apply(clip, SETTINGS)).tolist() == [-2, -1]
    assert np.diff(fusion.decision.log_probabilities(raw)) == pytest.approx(2)
