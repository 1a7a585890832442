from itertools import pairwise, product

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

from asc.hmm import sequences as sequences_module
from asc.hmm.gaussians import Gaussians
from asc.hmm.model import Hmm, HmmSet
from asc.hmm.recursions import forward_backward
from asc.hmm.sequences import Sequences
from asc.hmm.topology import Graph, Topology, ergodic, left_to_right, loop_back
from asc.hmm.training import BaumWelch, expectation, flat_start, maximisation

FLOOR = np.full(2, 1e-3)
TRAINER = BaumWelch(FLOOR, 0, 1)


def randomised(topology, rng):
    states = len(topology)
    return topology.reestimated(
        rng.random(states), rng.random((states, states)), rng.random(states)
    )


def every_path(topology, log_likelihoods):
    paths = np.array(list(product(range(len(topology)), repeat=len(log_likelihoods))))
    chances = topology.initial[paths[:, 0]] * topology.exits[paths[:, -1]]
    chances *= topology.transitions[paths[:, :-1], paths[:, 1:]].prod(axis=1)
    with np.errstate(divide="ignore"):
        return paths, np.log(chances) + log_likelihoods[np.arange(paths.shape[1]), paths].sum(
            axis=1
        )


@pytest.mark.parametrize("shape", [ergodic, loop_back, left_to_right])
@pytest.mark.parametrize("scale", [1, 50])
def test_recursions_equal_brute_force(shape, scale):
    rng = np.random.default_rng(0)
    topology, likelihoods = (
        randomised(shape(3), rng),
        rng.normal(0, scale, (6, 3)).astype(np.float32),
    )
    paths, path_scores = every_path(topology, likelihoods.astype(float))
    total, posteriors, moves = forward_backward(
        likelihoods, np.array([0, 6]), *vars(topology).values()
    )
    weights, visits = np.exp(path_scores - logsumexp(path_scores)), np.eye(3)[paths]
    assert total == pytest.approx(logsumexp(path_scores), abs=1e-3)
    np.testing.assert_allclose(posteriors, np.einsum("p,pts->ts", weights, visits), atol=1e-4)
    expected = np.einsum("p,pta,ptb->ab", weights, visits[:, :-1], visits[:, 1:])
    np.testing.assert_allclose(moves, expected, atol=1e-4)
    graph = Graph([topology])
    assert graph.scores(likelihoods) == pytest.approx([path_scores.max()], abs=1e-3)
    assert np.array_equal(graph.best_path(likelihoods), paths[path_scores.argmax()])


def test_the_loop_over_hmms_equals_brute_force():
    rng = np.random.default_rng(1)
    units = [randomised(left_to_right(2), rng) for _ in range(2)]
    initial, exits = (
        np.concatenate([getattr(u, name) for u in units]) for name in ("initial", "exits")
    )
    transitions = np.outer(exits, initial) * np.exp(-0.5)
    transitions[:2, :2] += units[0].transitions
    transitions[2:, 2:] += units[1].transitions
    likelihoods = rng.normal(0, 3, (7, 4)).astype(np.float32)
    paths, path_scores = every_path(Topology(initial, transitions, exits), likelihoods)
    assert np.array_equal(Graph(units).best_path(likelihoods, 0.5), paths[path_scores.argmax()])


def test_likelihoods_equal_scipy_s_far_from_the_origin():
    rng = np.random.default_rng(2)
    weights, means, variances = (
        np.array([0.3, 0.7, 1]),
        rng.normal(500, 2, (3, 4)),
        rng.uniform(0.5, 2, (3, 4)),
    )
    frames = rng.normal(500, 2, (50, 4)).astype(np.float32)
    densities = norm.logpdf(frames[:, None], means, np.sqrt(variances)).sum(axis=2)
    gaussians, weighted = (
        Gaussians(weights, means, variances, np.array([0, 2, 3])),
        densities + np.log(weights),
    )
    expected = np.column_stack([logsumexp(weighted[:, :2], axis=1), weighted[:, 2]])
    np.testing.assert_allclose(gaussians.log_likelihoods(frames), expected, atol=1e-3)
    assert np.array_equal(gaussians.best_gaussians(frames), densities.argmax(axis=1))


MEANS, DEVIATIONS = np.array([[-4.0, 0], [0, 4], [4, 0]]), np.array([0.5, 1, 0.8])
INITIAL = np.array([0.7, 0.2, 0.1])
TRANSITIONS = np.array([[0.9, 0.08, 0.02], [0.05, 0.8, 0.15], [0.1, 0.05, 0.85]])


@pytest.fixture(scope="module")
def clips():
    rng = np.random.default_rng(3)
    states = [rng.choice(3, 400, p=INITIAL)]
    for _ in range(60):
        states.append((rng.random((400, 1)) > TRANSITIONS.cumsum(axis=1)[states[-1]]).sum(axis=1))
    return [
        (MEANS[s] + DEVIATIONS[s, None] * rng.normal(size=(len(s), 2))) for s in np.array(states).T
    ]


def test_known_parameters_are_recovered(clips):
    hmm = TRAINER.train(
        ergodic(3), Sequences.of(clips, np.zeros(2)), 3, 25, np.random.default_rng(0)
    )
    order = np.argsort(hmm.gaussians.means[:, 0])
    np.testing.assert_allclose(hmm.gaussians.means[order], MEANS, atol=0.05)
    np.testing.assert_allclose(np.sqrt(hmm.gaussians.variances[order, 0]), DEVIATIONS, atol=0.05)
    np.testing.assert_allclose(
        hmm.topology.transitions[np.ix_(order, order)], TRANSITIONS, atol=0.02
    )
    np.testing.assert_allclose(hmm.topology.initial[order], INITIAL, atol=0.06)


@pytest.mark.parametrize("topology", [ergodic(1), ergodic(4), loop_back(3), left_to_right(3)])
def test_em_never_lowers_the_likelihood(clips, topology):
    rng, sequences = np.random.default_rng(0), Sequences.of(clips[:40], np.zeros(2))
    start = flat_start(topology, sequences, FLOOR, rng)
    hmm, totals = Hmm(topology, start.gaussians.split(9, np.ones(len(topology)), rng)), []
    for _ in range(15):
        statistics = expectation(hmm, sequences)
        totals.append(statistics.log_likelihood / sequences.frames)
        hmm = maximisation(hmm, statistics, sequences.centre, FLOOR)
    assert all(later > earlier - 1e-5 for earlier, later in pairwise(totals))
    assert totals[-1] > totals[0] + 0.1


def test_constant_frames_and_empty_states_keep_the_model_sound():
    sequences = Sequences.of([np.full((5, 2), 3.0)] * 2, np.zeros(2))
    hmm = TRAINER.train(ergodic(7), sequences, 20, 6, np.random.default_rng(0))
    assert (hmm.gaussians.variances >= FLOOR).all()
    assert np.isfinite(hmm.gaussians.log_likelihoods(np.zeros((3, 2), np.float32))).all()
    np.testing.assert_allclose(hmm.topology.transitions.sum(axis=1) + hmm.topology.exits, 1)


def test_the_cache_s_size_changes_no_bit(clips, monkeypatch):
    def means():
        rng = np.random.default_rng(0)
        return TRAINER.train(
            ergodic(2), Sequences.of(clips, np.zeros(2)), 6, 4, rng
        ).gaussians.means

    cached = means()
    monkeypatch.setattr(sequences_module, "_CACHE_BYTES", 50_000)
    assert np.array_equal(means(), cached)


@pytest.mark.parametrize("shape", [ergodic, loop_back, left_to_right])
def test_models_and_alignments_survive_kaldi_s_form(clips, shape):
    sequences, rng = Sequences.of(clips[:20], np.zeros(2)), np.random.default_rng(0)
    hmms = HmmSet([TRAINER.train(shape(n), sequences, 5, 4, rng) for n in (1, 3)])
    again = HmmSet.from_kaldi(hmms.to_kaldi())
    likelihoods = [one.gaussians.log_likelihoods(clips[0]) for one in (hmms, again)]
    np.testing.assert_allclose(
        again.graph.scores(likelihoods[1]), hmms.graph.scores(likelihoods[0]), rtol=1e-5
    )
    pdfs = 1 + again.hmms[1].align(clips[0])
    assert np.array_equal(again.pdfs(again.transition_ids(pdfs)), pdfs)
