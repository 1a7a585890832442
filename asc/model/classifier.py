"""A packaged model in use."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from asc.base.arrays import Floats
from asc.base.errors import AscError
from asc.base.labels import UNKNOWN
from asc.features.audio import Sound
from asc.features.source import Source
from asc.features.specs import FrontEnd
from asc.model.manifest import Manifest
from asc.model.scorer import Scorer
from asc.model.smoothing import DeadAir, Segment, make_timeline, reject_doubtful
from asc.model.windows import sliding_windows
from asc.systems import default_settings, store
from asc.systems.chain import Chain
from asc.systems.part import Part


@dataclass(frozen=True)
class Prediction:
    label: str
    probability: float
    probabilities: dict[str, float]  # of every class, the likeliest first

    @classmethod
    def of(cls, scores: Floats, classes: Sequence[str], min_confidence: float) -> "Prediction":
        order = np.argsort(-scores, kind="stable")
        ranked = {classes[place]: float(np.exp(scores[place])) for place in order}
        label, probability = next(iter(ranked.items()))
        return cls(label if probability >= min_confidence else UNKNOWN, probability, ranked)


@dataclass(frozen=True)
class Model:
    classes: list[str]
    scorer: Scorer

    def classify(
        self, sound: Sound, rate: int | None = None, *, min_confidence: float = 0
    ) -> Prediction:
        """The scene of a file, or of samples at `rate`. Below `min_confidence`, it is unknown."""
        return Prediction.of(self.scorer.score(sound, rate), self.classes, min_confidence)

    def timeline(
        self, sound: Sound, rate: int | None = None, *, min_confidence: float = 0
    ) -> list[Segment]:
        """The scenes of a long recording, from its start to its end."""
        with self.scorer.blocks(sound, rate) as blocks:
            return reject_doubtful(self.timeline_of_blocks(blocks), min_confidence)

    def timeline_of_blocks(self, blocks: Iterable[Floats]) -> list[Segment]:
        rate, length = self.scorer.source.rate, self.scorer.window_samples
        dead_air, spans, scores = DeadAir(rate), [], []
        for start, samples in sliding_windows(dead_air.watch(blocks), length, length // 2):
            spans.append((start, start + len(samples)))
            scores.append(self.scorer.score_samples(samples))
        if not spans:
            raise AscError("holds no samples")
        windows = np.array(spans) / rate
        return make_timeline(windows, np.array(scores), dead_air.spans(), self.classes)


def load_model(path: str | PathLike[str], *, device: str = "auto") -> Model:
    """Open a model's folder. Nothing in it is ever run. `device` is auto, cpu or cuda."""
    folder = Path(path)
    manifest = Manifest.read(folder)
    values = manifest.settings | {"compute.device": device}
    settings = default_settings().updated(values, str(folder))
    last = (
        Part.from_json(manifest.part) if manifest.part else Part.default(manifest.system, settings)
    )
    stored = {Path(name).parent.name for name in manifest.files}
    # In format 1, a system that decodes another's network has no folder of its own.
    links = [
        store.load_link(
            folder / (part.name if part.name in stored else part.system.builds_on), part, settings
        )
        for part in last.walk(training=False)
    ]
    front_end = FrontEnd(Source(**manifest.source), settings)
    return Model(manifest.labels, Scorer(Chain(links), front_end, manifest.window))
