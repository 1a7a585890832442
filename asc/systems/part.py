"""A part: a system with a name, settings of its own, and the parts that it stands on.

It says what a model is, before training and after. A model's folder stores it.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from asc.base.errors import AscError, unknown
from asc.base.settings import Settings
from asc.features.specs import FEATURES
from asc.systems.contract import ALIGNMENTS, DEVICE, SYSTEMS, System, find_system

_CALIBRATED = "_calibrated"
_COPIES_OF_A_MEMBER = "fusion.copies"


@dataclass(frozen=True)
class Part:
    name: str  # of its folder, and of its row in the results
    system: System
    overrides: Mapping[str, Any] = field(default_factory=dict)
    inputs: tuple["Part", ...] = ()  # whose outputs it reads
    base: "Part | None" = None  # whose model its training reads
    member: "Part | None" = None  # if it is a committee of whole copies of that part

    @classmethod
    def default(cls, name: str, settings: Settings, *, skips_unknown: bool = False) -> "Part":
        """The system of this name, standing on the systems that its declaration names."""
        if name.endswith(_CALIBRATED):
            return cls.default(name.removesuffix(_CALIBRATED), settings).calibrated()
        system = find_system(name)
        names = [n for n in system.default_inputs(settings) if is_known(n) or not skips_unknown]
        if name in names:
            raise AscError(f"{name} cannot be a member of itself.")
        inputs = [cls.default(one, settings) for one in names]
        return cls(
            name,
            system,
            inputs=tuple(one.calibrated() if system.members else one for one in inputs),
            base=cls.default(system.builds_on, settings) if system.builds_on else None,
        )

    def calibrated(self) -> "Part":
        """A part that trains once on all its data is calibrated as a committee of itself."""
        if not self.system.gives_scores or self.combines:
            raise AscError(f"{self.name} cannot be calibrated as a member of another system.")
        return self if self.copies else Part(self.name + _CALIBRATED, self.system, member=self)

    @property
    def copies(self) -> str:
        """The setting for the size of its committee, if it is one."""
        return _COPIES_OF_A_MEMBER if self.member else self.system.copies

    @property
    def is_calibrated(self) -> bool:
        return bool(self.copies or self.combines)

    @property
    def combines(self) -> bool:
        return bool(self.system.members)

    @property
    def stream(self) -> str:
        """The name under which other parts read its output."""
        return self.name if self.system.gives_scores else self.system.name

    @property
    def is_aligned(self) -> bool:
        return ALIGNMENTS in self.system.trains_on and not self.member

    def walk(self, *, training: bool) -> list["Part"]:
        """It and those behind it, each after all that it needs. Scoring needs no base."""
        behind = [*self.inputs, *([self.base] if self.base and training else [])]
        found = [part for one in behind for part in one.walk(training=training)]
        return list({part.name: part for part in (*found, self)}.values())

    def _within(self, *, training: bool) -> list["Part"]:
        return self.member.walk(training=training) if self.member else [self]

    def streams(self, *, training: bool) -> list[str]:
        """The features that it reads itself, and the device if it reads that."""
        read = {
            name
            for part in self._within(training=training)
            for name in (*part.system.reads, *(part.system.trains_on if training else ()))
        }
        return [name for name in (*FEATURES, DEVICE) if name in read]

    def features(self, *, training: bool) -> list[str]:
        return [name for name in self.streams(training=training) if name in FEATURES]

    def declared(self, *, training: bool) -> list[str]:
        """The sections and keys that it reads. A committee scores clips while it trains."""
        names = ["run.seed", self.copies] if training else []
        for part in self._within(training=training):
            names += part.system.training_settings if training else ()
            names += part.system.use_settings if not training or self.copies else ()
        return list(dict.fromkeys(filter(None, names)))

    def with_overrides(self, settings: Settings) -> Settings:
        return settings.updated(self.overrides, self.name)

    def visible(self, settings: Settings, *, training: bool) -> Settings:
        return self.with_overrides(settings).only(["compute", *self.declared(training=training)])

    def is_network(self, *, training: bool) -> bool:
        return any(part.system.is_network for part in self._within(training=training))

    def own_files(self, *, training: bool) -> list[Path]:
        """The user's code that it runs."""
        files = [part.system.own_file for part in self._within(training=training)]
        return [file for file in dict.fromkeys(files) if file]

    def to_json(self) -> dict[str, Any]:
        values = {
            "name": self.name,
            "system": self.system.name,
            "overrides": dict(self.overrides),
            "inputs": [one.to_json() for one in self.inputs],
            "base": self.base and self.base.to_json(),
            "member": self.member and self.member.to_json(),
        }
        return {key: value for key, value in values.items() if value}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Part":
        return cls(
            stored["name"],
            find_system(stored["system"]),
            stored.get("overrides", {}),
            tuple(map(cls.from_json, stored.get("inputs", ()))),
            cls.from_json(stored["base"]) if "base" in stored else None,
            cls.from_json(stored["member"]) if "member" in stored else None,
        )


def is_known(name: str) -> bool:
    return name.removesuffix(_CALIBRATED) in SYSTEMS


def scoring_systems() -> list[str]:
    return [name for name, system in SYSTEMS.items() if system.gives_scores]


def default_systems() -> list[str]:
    return [name for name in scoring_systems() if SYSTEMS[name].is_default]


def check_name(name: str, others: Iterable[str] = ()) -> None:
    """That it gives scores, or is among the `others`."""
    if name.removesuffix(_CALIBRATED) not in (known := [*scoring_systems(), *others]):
        raise unknown("system", name, known)


def features_behind(parts: Iterable[Part], *, training: bool) -> list[str]:
    walked = (one for part in parts for one in part.walk(training=training))
    read = {name for one in walked for name in one.features(training=training)}
    return [name for name in FEATURES if name in read]
