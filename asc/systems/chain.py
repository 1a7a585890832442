"""From a clip's features to its scores: the one path, for the recipe, the commands and Python."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from asc.base.arrays import Array, Floats
from asc.base.errors import AscError
from asc.base.settings import Settings
from asc.scoring.decision import Decision
from asc.systems.contract import DEVICE, Output
from asc.systems.part import Part, features_behind


@dataclass(frozen=True)
class Link:
    """A trained part."""

    part: Part
    model: Any
    settings: Settings  # those that it sees
    reads: Sequence[str]

    @classmethod
    def of(cls, part: Part, model: Any, settings: Settings) -> "Link":
        reads = [*part.streams(training=False), *(one.stream for one in part.inputs)]
        return cls(part, model, part.visible(settings, training=False), reads)

    @property
    def decision(self) -> Decision:
        return getattr(self.model, "decision", Decision())

    def output(self, clip: Mapping[str, Array]) -> Output:
        """It sees no label, and no other clip."""
        output = Output.of(
            self.model.apply({name: clip[name] for name in self.reads}, self.settings)
        )
        scores = output.scores
        if self.part.system.gives_scores and (
            np.ndim(scores) != 1 or not np.isfinite(np.max(scores))
        ):
            raise AscError(
                f"{self.part.name} must give one finite score for each class, not {scores}."
            )
        return output

    def stream(self, output: Output) -> Array:
        """What archives hold and other parts read: log-probabilities, where it gives scores."""
        gives_scores = self.part.system.gives_scores
        return self.decision.log_probabilities(output.scores) if gives_scores else output.scores


@dataclass(frozen=True)
class Chain:
    """A part after all that scoring with it needs."""

    links: Sequence[Link]

    @property
    def part(self) -> Part:
        return self.links[-1].part

    @cached_property
    def features(self) -> list[str]:
        return features_behind([self.part], training=False)

    def apply(self, clip: Mapping[str, Array], settings: Settings | None = None) -> Output:
        """Its links hold their own settings. One without an embedding passes its inputs' on."""
        streams: dict[str, Array] = {DEVICE: np.array(""), **clip}
        embeddings: dict[str, Array | None] = {}
        for link in self.links:
            output = link.output(streams)
            streams[link.part.stream] = link.stream(output)
            inherited = [embeddings[one.name] for one in link.part.inputs]
            known = [one for one in inherited if one is not None]
            embedding = np.concatenate(known) if known else None
            embeddings[link.part.name] = embedding if output.embedding is None else output.embedding
        return Output(output.scores, embeddings[self.part.name])

    def log_probabilities(self, output: Output) -> Floats:
        return self.links[-1].stream(output)
