"""Large corpora of generated audio. They show what size costs, and say nothing of accuracy."""

from functools import cache
from pathlib import Path

import numpy as np
import soundfile

from asc.base.arrays import Floats
from asc.base.files import write_lines
from asc.corpora.demo import RATE, SCENES, scene_audio

_TAKES, _TAKE_SECONDS = 12, 60
_PLACE_SECONDS = 300  # of one recording, about as in the TAU corpora
_SCENE_SECONDS = 40  # between changes in a long recording


@cache
def _take(scene: str, number: int) -> Floats:
    seed = [list(SCENES).index(scene), number]
    return scene_audio(scene, _TAKE_SECONDS, seed, 0).astype(np.float32)


def _mixture(scene: str, seconds: float, rng: np.random.Generator) -> Floats:
    """(samples, 2). Mixing stretches of a few takes is quick, and no two results are alike."""
    length = round(seconds * RATE)
    starts = rng.integers(_TAKE_SECONDS * RATE - length, size=2)
    first, second = (_take(scene, int(rng.integers(_TAKES)))[at : at + length] for at in starts)
    return (rng.uniform(0.4, 0.7) * first + rng.uniform(0.1, 0.3) * second) * 32767


def write_tau_corpus(folder: Path, clips: int, seconds: float, channels: int) -> None:
    """In the layout of the TAU corpora, with one split that tests on 30%."""
    if (folder / "meta.csv").exists():
        return
    (folder / "audio").mkdir(parents=True, exist_ok=True)
    rng, rows = np.random.default_rng(0), {"train": [], "evaluate": []}
    for clip in range(clips):
        turn, scene = clip // len(SCENES), list(SCENES)[clip % len(SCENES)]
        place = int(turn * seconds // _PLACE_SECONDS)
        name = f"audio/{scene}-city-{place * len(SCENES) + clip % len(SCENES)}-{clip}-a.wav"
        samples = _mixture(scene, seconds, rng)[:, :channels]
        soundfile.write(folder / name, samples.astype(np.int16), RATE)
        rows["evaluate" if place % 10 in (1, 4, 7) else "train"].append(f"{name}\t{scene}")
    for role, lines in rows.items():
        write_lines(folder / f"evaluation_setup/fold1_{role}.csv", lines)
    write_lines(folder / "meta.csv", rows["train"] + rows["evaluate"])


def write_long_recordings(folder: Path, files: int, hours_each: float) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(files):
        path, rng = folder / f"{number + 1}.wav", np.random.default_rng(number)
        if path.exists():
            continue
        with soundfile.SoundFile(path.with_suffix(".draft"), "w", RATE, 1, format="WAV") as file:
            for scene in rng.choice(list(SCENES), round(3600 * hours_each / _SCENE_SECONDS)):
                file.write(_mixture(scene, _SCENE_SECONDS, rng)[:, 0].astype(np.int16))
        path.with_suffix(".draft").rename(path)
