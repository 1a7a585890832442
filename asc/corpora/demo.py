"""Generated scenes. They show that the recipe runs, and say nothing of its accuracy."""

from pathlib import Path

import numpy as np
import soundfile

from asc.base.arrays import Floats
from asc.base.files import atomic_write
from asc.base.schema import Demo

RATE = 16_000

#: The background's slope and resonance in Hz; then the events' pitch in Hz, and number a second.
SCENES = {
    "bus": (-1.1, 150, 700, 0.6),
    "park": (-0.6, 2500, 3200, 1.5),
    "office": (-0.8, 500, 1800, 3.0),
    "tram": (-1.0, 220, 950, 0.8),
    "street": (-0.8, 900, 500, 0.7),
    "cafe": (-0.7, 600, 2300, 2.2),
    "beach": (-0.4, 1300, 2700, 0.4),
    "home": (-0.9, 350, 1300, 1.2),
}


def generate(folder: Path, size: Demo) -> None:
    """Write SCENE/RECORDING/CLIP.wav, leaving whatever is there already."""
    for number, scene in enumerate(list(SCENES)[: size.scenes]):
        for recording in range(size.recordings):
            for clip in range(size.clips):
                path = folder / scene / f"r{recording + 1}" / f"{clip + 1}.wav"
                if not path.exists():
                    samples = scene_audio(scene, size.seconds, [number, recording], clip)
                    with atomic_write(path) as stream:
                        soundfile.write(stream, samples, RATE, "PCM_16", format="WAV")


def scene_audio(scene: str, seconds: float, recording: list[int], clip: int) -> Floats:
    """(samples, 2). Recordings of one scene differ enough for the scenes to overlap."""
    spread = np.exp(np.random.default_rng(recording).normal(0, [0.15, 0.3, 0.2, 0.3, 0.4]))
    slope, resonance, pitch, events, level = np.array([*SCENES[scene], 0.03]) * spread
    rng, count = np.random.default_rng([*recording, clip, 1]), round(seconds * RATE)

    hertz = np.fft.rfftfreq(count, 1 / RATE) + 40
    colour = hertz**slope * (1 + 3 * np.exp(-8 * np.log(hertz / resonance) ** 2))
    background = np.fft.irfft(colour * np.fft.rfft(rng.normal(size=(3, count))), count)
    channels = (background[:2] / 2 + background[2]) / background.std()

    time = np.arange(RATE // 5) / RATE
    for start in rng.integers(count, size=rng.poisson(events * seconds)):
        tone = 2 * np.sin(2 * np.pi * pitch * rng.uniform(0.9, 1.1) * time) * np.exp(-20 * time)
        pan = rng.uniform()
        channels[:, start : start + len(time)] += np.outer([pan, 1 - pan], tone[: count - start])
    return np.clip(level * channels.T, -1, 1)
