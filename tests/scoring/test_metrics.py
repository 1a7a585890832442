import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics

from asc.report.results import figures_of
from asc.scoring.calibration import calibrate
from asc.scoring.metrics import Decisions


def decisions(truth, decided, recording=None, split=None, chances=None):
    count = len(truth)
    blank, unknown = np.full(count, ""), np.full(count, np.nan)
    return Decisions(
        *(np.array(truth), np.array(decided), np.arange(count) if recording is None else recording),
        *(blank if split is None else np.array(split), blank, blank, blank),
        unknown if chances is None else chances.max(axis=1),
        unknown if chances is None else np.log(chances[np.arange(count), truth]),
    )


def sampled(count):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (count, 4))
    return logits, (rng.random((count, 1)) > softmax(logits, axis=1).cumsum(axis=1)).sum(axis=1)


def test_figures_equal_scikit_learn_s():
    logits, truth = sampled(500)
    chances = softmax(logits, axis=1)
    figures = figures_of(decisions(truth, logits.argmax(axis=1), chances=chances))
    assert figures["accuracy"] == pytest.approx(metrics.accuracy_score(truth, logits.argmax(1)))
    assert figures["class_mean_accuracy"] == pytest.approx(
        metrics.balanced_accuracy_score(truth, logits.argmax(1))
    )
    assert figures["log_loss"] == pytest.approx(metrics.log_loss(truth, chances))


def test_calibration_error_on_a_worked_example():
    chances = np.array([[0.95, 0.05]] * 2 + [[0.65, 0.35]] * 2)
    assert decisions([0, 1, 0, 0], [0] * 4, chances=chances).calibration_error() == pytest.approx(
        0.4
    )


def test_folds_count_equally():
    assert decisions([0] * 4, [0, 0, 0, 1], split="a a a b".split()).accuracy() == pytest.approx(
        0.5
    )


def test_uncertainty_comes_from_recordings():
    recording = np.arange(1000) // 50
    zeros, wrong = np.zeros(1000, int), (recording < 4).astype(int)
    by_clip, by_recording = decisions(zeros, wrong), decisions(zeros, wrong, recording)
    assert np.ptp(by_clip.interval()) == pytest.approx(2 * 1.96 * np.sqrt(0.16 / 1000), rel=0.15)
    assert np.ptp(by_recording.interval()) == pytest.approx(2 * 1.96 * np.sqrt(0.16 / 20), rel=0.15)
    faultless = decisions(zeros, zeros, recording)
    assert by_recording.p_value(faultless) == pytest.approx(2 / 2**4, abs=0.03)
    assert faultless.p_value(faultless) == 1
    assert faultless.interval() == pytest.approx((0.025 ** (1 / 20), 1))


def inverse_temperature(scores, labels):
    return calibrate(scores, labels).inverse_temperature


def test_missing_a_rare_class_lowers_confidence():
    labels = np.r_[np.zeros(200, int), 1, 1]
    assert softmax(inverse_temperature(np.tile([1.0, 0], (202, 1)), labels) * np.r_[1, 0])[
        0
    ] == pytest.approx(0.8, abs=0.01)


def test_a_known_temperature_is_recovered_and_no_errors_do_not_mean_certainty():
    logits, truth = sampled(5000)
    assert inverse_temperature(30 * logits, truth) == pytest.approx(1 / 30, rel=0.07)
    assert softmax(inverse_temperature(np.eye(4), np.arange(4)) * np.eye(4)[0]).max() < 0.9
