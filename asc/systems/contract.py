"""What a system is, for ours and users' alike: a declaration, and a class for its model.

The class is a frozen dataclass of arrays with `train(data)` and `apply(clip, settings)`. It may
also have:

- `train_piece(data, label)` and `join(pieces, data)` in place of `train`, to train each class in a
  job of its own;
- `save(folder, classes)`, to write further files. With `load(folder)` and the names in `FILES` too,
  those files are the whole model;
- `align(features, label)`, to label frames for another system to learn from;
- `save_outputs(folder, entries, frame_shift)`, to write what it gives for a set in other forms;
- a field `decision`, if it has learnt how to turn its scores into probabilities.

A system's file must be quick to import, so it imports torch and numba inside its methods.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, is_dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from asc.base.arrays import Array
from asc.base.errors import AscError, unknown
from asc.base.registry import declare
from asc.base.settings import Settings
from asc.features.clips import Clips
from asc.features.source import Source
from asc.features.specs import FEATURES

Kind = TypeVar("Kind", bound=type)

#: Streams that are no features: a clip's frame labels in training, and the device that recorded it.
ALIGNMENTS, DEVICE = "alignments", "device"


@dataclass(frozen=True)
class Training:
    """All that a system may learn from."""

    clips: Clips
    settings: Settings  # only those that it has declared
    source: Source
    frame_shifts: Mapping[str, float] = field(default_factory=dict)  # seconds, by feature
    seed: int = 0
    base: Any = None  # the model that it builds on
    members: Sequence[Any] = ()  # the models whose scores it combines

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)


@dataclass(frozen=True)
class Output:
    """What `apply` gives. Where there is no embedding, the scores alone will do."""

    scores: Array  # one for each class, on any scale, higher being likelier
    embedding: Array | None = None

    @classmethod
    def of(cls, given: "Output | Array") -> "Output":
        return given if isinstance(given, Output) else cls(given)


@dataclass(frozen=True, kw_only=True)
class System:
    """See `register_system`."""

    name: str
    kind: Any
    reads: tuple[str, ...]
    trains_on: tuple[str, ...]
    builds_on: str
    members: str
    training_settings: tuple[str, ...]
    use_settings: tuple[str, ...]
    copies: str
    gives_scores: bool
    is_network: bool
    is_default: bool
    is_quick: bool
    own_file: Path | None  # where a user has defined it

    def default_inputs(self, settings: Settings) -> list[str]:
        """The names of the models whose outputs it reads."""
        if not self.members:
            return [name for name in self.reads if name in SYSTEMS]
        if not settings[self.members]:
            raise AscError(f"{self.members} must name at least one system.")
        return list(dict.fromkeys(settings[self.members]))


SYSTEMS: dict[str, System] = {}


def register_system(
    name: str,
    reads: Iterable[str],
    settings: type | None = None,
    *,
    uses: Iterable[str] = (),
    applies_with: Iterable[str] | None = None,
    trains_with: Iterable[str] | None = None,
    trains_on: Iterable[str] = (),
    builds_on: str = "",
    members: str = "",
    copies: str = "",
    gives_scores: bool = True,
    is_network: bool = False,
    is_default: bool = True,
    is_quick: bool = False,
) -> Callable[[Kind], Kind]:
    """Decorates the class of a system's model.

    reads: features, "device", and systems whose outputs it takes.
    settings: a dataclass that becomes the section `name`.
    uses: other sections or keys. It sees no setting beyond these and its own.
    trains_with, applies_with: those that training and `apply` each read, if not all of them.
    trains_on: further features for training alone, or "alignments" by the system it builds on.
    builds_on: the system whose model it gets as `data.base`.
    members: a setting that lists systems to calibrate, and then read.
    copies: a setting for the size of the committee that it is trained as.
    gives_scores: false if it gives an array for another system to read.
    is_network: its jobs go to a GPU, where there is one.
    is_default: a run covers it unasked.
    is_quick: its training is not worth a job.
    """
    declared = (*([name] if settings else []), *uses)
    streams, training_streams = tuple(reads), tuple(trains_on)

    def register(kind: Kind) -> Kind:
        if not is_dataclass(kind):
            raise AscError(f"{kind.__name__} must be a dataclass, whose fields hold its arrays.")
        known = [*FEATURES, *SYSTEMS, DEVICE, ALIGNMENTS]
        for stream in {*streams, *training_streams} - set(known):
            raise unknown("feature", stream, known)
        SYSTEMS[name] = System(
            name=name,
            kind=kind,
            reads=streams,
            trains_on=training_streams,
            builds_on=builds_on,
            members=members,
            training_settings=declared if trains_with is None else tuple(trains_with),
            use_settings=declared if applies_with is None else tuple(applies_with),
            copies=copies,
            gives_scores=gives_scores,
            is_network=is_network,
            is_default=is_default,
            is_quick=is_quick,
            own_file=declare(name, kind.__module__, settings),
        )
        return kind

    return register


def find_system(name: str) -> System:
    if name not in SYSTEMS:
        raise unknown("system", name, SYSTEMS)
    return SYSTEMS[name]
