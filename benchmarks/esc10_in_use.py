"""How the default model copes with audio as people have it, on ESC-10's test folds.

    python benchmarks/esc10_in_use.py WORK_DIR

WORK_DIR holds a finished run of esc10. Each fold's own model labels that fold's test clips.
"""

import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np
import soundfile
import soxr

from asc.base.arrays import Floats
from asc.features.reading import read_samples
from asc.kaldi.tables import read_table
from asc.model.classifier import Model, load_model
from asc.report.scored_set import ScoredSet

RATE = 44_100
#: Each form's file name, its samples, its rate and its options for soundfile.
FORMS: dict[str, tuple[str, Callable[[Floats], Floats], int, dict[str, object]]] = {
    "float": ("a.wav", lambda x: x, RATE, {"subtype": "FLOAT"}),
    "24-bit": ("a.wav", lambda x: x, RATE, {"subtype": "PCM_24"}),
    "16-bit FLAC": ("a.flac", lambda x: x, RATE, {}),
    "two equal channels": ("a.wav", lambda x: np.column_stack([x, x]), RATE, {"subtype": "FLOAT"}),
    "48 kHz": ("a.wav", lambda x: soxr.resample(x, RATE, 48_000), 48_000, {"subtype": "FLOAT"}),
    "16 kHz": ("a.wav", lambda x: soxr.resample(x, RATE, 16_000), 16_000, {}),
    "128 kb/s MP3": (
        "a.mp3",
        lambda x: x,
        RATE,
        {"bitrate_mode": "CONSTANT", "compression_level": 0.66},
    ),
    "12 dB quieter": ("a.wav", lambda x: x / 4, RATE, {}),
}


def joined_share(model: Model, clips: list[tuple[Floats, str]], rng: np.random.Generator) -> float:
    """The share of time that the timeline gets right, where the class changes every 20 to 40 s."""
    by_class = defaultdict(list)
    for samples, label in clips:
        by_class[label].append(samples)
    # Eight clips of about 5 s a class: one run of them all, or two of four.
    runs = [
        (np.concatenate(own[first : first + size]), label)
        for label, own in by_class.items()
        for size in [int(rng.choice([4, 8]))]
        for first in range(0, len(own), size)
    ]
    while any(a[1] == b[1] for a, b in pairwise(runs)):
        runs = [runs[place] for place in rng.permutation(len(runs))]
    ends = np.cumsum([len(samples) for samples, _ in runs]) / RATE
    right = sum(
        max(0, min(end, segment.end) - max(end - len(samples) / RATE, segment.start))
        for segment in model.timeline(np.concatenate([samples for samples, _ in runs]), RATE)
        for end, (samples, label) in zip(ends, runs, strict=True)
        if label == segment.label
    )
    return float(right / ends[-1])


def main(work: Path, scratch: Path) -> None:
    right, changed, timelines = defaultdict(list), defaultdict(int), []
    for fold in (work / "data/folds.txt").read_text().split():
        package = ["asc", "package", "fusion", f"data/{fold}/train", f"exp/{fold}", scratch / fold]
        subprocess.run(package, cwd=work, check=True)
        model, test = load_model(scratch / fold), ScoredSet.read(work / "data" / fold / "test")
        hyp, clips = read_table(work / "exp" / fold / "fusion/hyp"), []
        for key, samples in read_samples(test.data, RATE):
            truth, recipe = test.class_name(test.data["utt2label"][key]), test.class_name(hyp[key])
            clips.append((samples, truth))
            for form, (name, alter, rate, options) in FORMS.items():
                soundfile.write(scratch / name, alter(samples), rate, **options)
                label = model.classify(scratch / name).label
                right[form].append(label == truth)
                changed[form] += label != recipe
        timelines.append(joined_share(model, clips, np.random.default_rng(0)))
    print("| saved as | accuracy (%) | labels unlike hyp |\n|---|--:|--:|")
    for form, marks in right.items():
        print(f"| {form} | {100 * np.mean(marks):.1f} | {changed[form]} |")
    print(
        f"\nThe timeline of joined clips is right for {100 * np.mean(timelines):.1f}% of the time."
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
