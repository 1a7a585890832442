"""What a part is: something that trains on streams of clips, and gives new streams."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from asc.base.arrays import Array, log_softmax
from asc.base.errors import AscError
from asc.base.seeds import derive_seed
from asc.base.settings import Settings
from asc.features.clips import Clips
from asc.features.specs import FrontEnd


@dataclass(frozen=True)
class Training:
    """All that a part may learn from."""

    clips: Clips
    settings: Settings
    front_end: FrontEnd
    seed: int = 0
    models: Mapping[str, Any] = field(default_factory=dict)  # of the parts that it builds on

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)


@dataclass(frozen=True)
class Part:
    """Its code is a frozen dataclass of arrays with `train(data)` and `apply(clip, settings)`.

    One that trains in pieces has `train_piece(data, piece)` and `join(pieces, data)` instead.
    """

    name: str
    code: str | type  # "module:Class" within asc.systems, imported only when it runs
    step: str  # the task lists of the stage's script that it joins
    stage: int
    reads: tuple[str, ...] = ()  # streams, for training and for use
    trains_on: tuple[str, ...] = ()  # further streams, for training alone
    builds_on: tuple[str, ...] = ()  # parts whose models its training reads
    gives: tuple[str, ...] = ()  # streams; a system's are its scores
    settings: tuple[str, ...] = ()  # sections or keys, for training
    use_settings: tuple[str, ...] = ()
    variants: str = ""  # a setting that can keep left and right channels out of its training
    by_scene: bool = False  # trains in pieces, one for each class
    copies: str = ""  # the setting for the number of its copies, which train as pieces
    member: "Part | None" = None  # what each copy is
    is_system: bool = True
    is_default: bool = True
    is_network: bool = False
    is_trained: bool = True
    is_calibrated: bool = False
    cost: float = 1  # rough seconds for an hour of training audio, to start the longest first
    own_file: Path | None = None  # a user's system

    @property
    def kind(self) -> Any:
        if isinstance(self.code, type):
            return self.code
        module, name = self.code.split(":")
        return getattr(import_module(f"asc.systems.{module}"), name)

    @property
    def use_stage(self) -> int:
        return max(self.stage, 5)

    @property
    def training_streams(self) -> list[str]:
        """A part that it builds on gives it a model, and no stream."""
        names = dict.fromkeys((*self.reads, *self.trains_on) if self.is_trained else ())
        return [name for name in names if name not in self.builds_on]

    def pieces(self, classes: int, settings: Settings) -> int:
        """0 for a part that trains whole."""
        return classes if self.by_scene else settings[self.copies] if self.copies else 0

    def _view(self, data: Training, piece: int | None = None) -> Training:
        clips = data.clips
        if self.variants and not data.settings[self.variants]:
            clips = clips[~clips.is_variant]
        seed = derive_seed(data.settings.run.seed, self.name, piece, list(clips.keys))
        return replace(data, clips=clips, seed=seed)

    def train_piece(self, data: Training, piece: int) -> Any:
        return self.kind.train_piece(self._view(data, piece), piece, *self._arguments(data))

    def join(self, pieces: list[Any], data: Training) -> Any:
        return self.kind.join(pieces, self._view(data))

    def train(self, data: Training) -> Any:
        if count := self.pieces(data.clips.classes, data.settings):
            return self.join([self.train_piece(data, piece) for piece in range(count)], data)
        return self.kind.train(self._view(data))

    def fit(self, data: Training) -> Any:
        """As one copy in a committee, on the seed that it is given."""
        return self.kind.train(self.name, data) if self.is_chain else self.kind.train(data)

    @property
    def is_chain(self) -> bool:
        return self.code == "chain:Chain"

    def _arguments(self, data: Training) -> tuple[Any, ...]:
        return (self.member, data.settings[self.copies]) if self.copies else ()

    def apply(self, model: Any, clip: Mapping[str, Array], settings: Settings) -> dict[str, Array]:
        """One clip's new streams. It sees no label, and no other clip."""
        given = model.apply({name: clip[name] for name in self.reads}, settings)
        streams = dict(zip(self.gives, given if len(self.gives) > 1 else [given], strict=True))
        if not self.is_system:
            return streams
        for name, scores in streams.items():
            if np.ndim(scores) != 1 or np.isnan(scores).any() or not np.isfinite(np.max(scores)):
                raise AscError(f"{name} must give one finite score for each class, not {scores}.")
        return {name: as_log_probabilities(scores) for name, scores in streams.items()}


#: Stands for log 0: for a class that a split's training never saw, or that a system rules out.
IMPOSSIBLE = -1e4


def as_log_probabilities(scores: Array) -> Array:
    return np.maximum(log_softmax(np.asarray(scores, float)), IMPOSSIBLE).astype(np.float32)
