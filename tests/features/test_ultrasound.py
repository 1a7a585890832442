import numpy as np
import pytest
from support import prepared, write_audio

from asc import SceneClassifier

RATE = 384_000
TIME = np.arange(RATE // 4) / RATE


def call(hertz, seed):
    """A few milliseconds, over louder wind."""
    hiss = 0.002 * np.random.default_rng(seed).standard_normal(len(TIME))
    pulses = 0.1 * np.sin(2 * np.pi * hertz * TIME) * (TIME % 0.1 < 0.005)
    return hiss + pulses + 0.3 * np.sin(2 * np.pi * 30 * TIME)


@pytest.mark.parametrize(("pitches", "rate"), [((45_000, 60_000), RATE), ((4000, 6000), 48_000)])
def test_the_rate_stays_high_only_for_ultrasound(tmp_path, pitches, rate):
    for hertz in pitches:
        for number in range(3):
            write_audio(tmp_path / f"{hertz}/{number}.wav", call(hertz, hertz + number), RATE)
    assert prepared(tmp_path).source.rate == rate
    notes = prepared(tmp_path, sample_rate=16_000).notes
    assert any("16000 Hz loses" in note for note in notes) == (rate == RATE)
    paths = sorted(tmp_path.glob("*/*.wav"))
    estimator = SceneClassifier("stats").fit(paths, [int(path.parent.name) for path in paths])
    estimator.rate = RATE
    assert list(estimator.predict([call(hertz, 0) for hertz in pitches])) == list(pitches)
