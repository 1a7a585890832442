"""The two things to do with a model: name each clip's scene, or cut recordings into scenes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any, ClassVar, TypeAlias

import numpy as np

from asc.base.arrays import Floats
from asc.base.errors import AscError
from asc.labelling import timeline_files
from asc.labelling.inputs import InputClip, InputFile
from asc.labelling.rows import Row
from asc.model.classifier import Model, Prediction
from asc.model.manifest import Manifest
from asc.model.smoothing import Segment, reject_doubtful

#: A clip and what `compute` gave for it. That holds no threshold, so a new one needs no new work.
Labelled: TypeAlias = tuple[InputClip, Any]


@dataclass(frozen=True)
class Classify:
    min_confidence: float = 0.0
    top: int = 1

    name: ClassVar = "classify"
    takes_whole_files: ClassVar = False
    formats_with_header: ClassVar = ("csv",)
    totals_name: ClassVar = ""

    @staticmethod
    def compute(model: Model, blocks: Iterable[Floats]) -> list[float]:
        return model.scorer.score_blocks(blocks).tolist()

    def columns(self, classes: Sequence[str]) -> list[str]:
        ranks = ["", *map(str, range(2, min(self.top, len(classes)) + 1))]
        return ["name", *(f"{name}{rank}" for rank in ranks for name in ("label", "probability"))]

    def rows(self, name: str, scores: list[float], classes: Sequence[str]) -> Iterator[Row]:
        prediction = Prediction.of(np.array(scores), classes, self.min_confidence)
        others = list(prediction.probabilities.items())[1 : self.top]
        ranked = [(prediction.label, prediction.probability), *others]
        yield [name, *(cell for label, chance in ranked for cell in (label, round(chance, 4)))]

    def check(self, files: Sequence[InputFile]) -> None:
        """It writes only rows."""

    def finish(self, *_: object) -> dict[str, float]:
        return {}


@dataclass(frozen=True)
class Timeline:
    min_confidence: float = 0.0
    audacity: Path | None = None
    data_dir: Path | None = None
    pictures: Path | None = None

    name: ClassVar = "timeline"
    takes_whole_files: ClassVar = True
    formats_with_header: ClassVar = ("csv", "tsv")
    totals_name: ClassVar = "hours"

    @staticmethod
    def compute(model: Model, blocks: Iterable[Floats]) -> list[tuple[Any, ...]]:
        return [*map(astuple, model.timeline_of_blocks(blocks))]

    def columns(self, classes: Sequence[str]) -> list[str]:
        return ["file", "start", "end", "label", "probability"]

    def _segments(self, result: list[Any]) -> list[Segment]:
        return reject_doubtful([Segment(*values) for values in result], self.min_confidence)

    def rows(self, name: str, result: list[Any], classes: Sequence[str]) -> Iterator[Row]:
        for start, end, label, probability in map(astuple, self._segments(result)):
            yield [name, round(start, 3), round(end, 3), label, round(probability, 4)]

    def check(self, files: Sequence[InputFile]) -> None:
        """Before any work, so that none is done in vain."""
        if self.data_dir and any(file.is_stream for file in files):
            raise AscError("--data-dir needs files, since a pipe cannot be read again.")
        if self.data_dir:
            timeline_files.check_data_dir(self.data_dir)

    def finish(
        self,
        earlier: Sequence[Labelled],
        current: Sequence[Labelled],
        inputs: Sequence[Path],
        manifest: Manifest,
    ) -> dict[str, float]:
        """Writes the files that were asked for, and gives the hours of each label."""
        timelines = [(clip, self._segments(result)) for clip, result in (*earlier, *current)]
        new = timelines[len(earlier) :]
        if self.audacity:
            timeline_files.write_audacity(new, inputs, self.audacity)
        if self.pictures:
            timeline_files.write_pictures(new, inputs, self.pictures, manifest.labels)
        if self.data_dir:
            timeline_files.write_data_dir(timelines, self.data_dir, manifest)
        hours: dict[str, float] = defaultdict(float)
        for segment in (segment for _, segments in timelines for segment in segments):
            hours[segment.label] += (segment.end - segment.start) / 3600
        return dict(sorted(hours.items(), key=lambda pair: -pair[1]))


Task: TypeAlias = Classify | Timeline
TASKS: dict[str, type[Task]] = {Classify.name: Classify, Timeline.name: Timeline}
