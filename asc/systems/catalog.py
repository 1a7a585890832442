"""Every part, and what it needs. Tasks, --systems, packaging and the estimator derive from this."""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, is_dataclass, replace
from pathlib import Path

from asc.base.errors import AscError, unknown
from asc.base.settings import Settings
from asc.features.specs import SPECS, family_of
from asc.systems.part import Part

#: Streams of frame labels that alignment makes for training clips, and the part that aligns.
ALIGNERS = {"subclasses": "gmm", "states": "gmm_hmm"}

_GAUSSIAN = ("em", "features.delta_window")
_FRAMES = ("nnet", "features.delta_window")
_ASM = "asm.channel_variants"
_SCENES = ("asm.states", "asm.scene_gaussians", "asm.scene_passes")


def _committee(member: Part, copies: str, name: str = "") -> Part:
    """K copies of `member`, each trained without one K-th of the recordings, and calibrated."""
    name = name or member.name
    return replace(
        member,
        name=name,
        code="committee:Committee",
        step="clip",
        stage=8,
        gives=(name,),
        builds_on=(),
        settings=(*member.settings, copies),
        by_scene=False,
        copies=copies,
        member=member,
        is_trained=True,
        is_calibrated=True,
    )


# fmt: off
_BUILT_IN = (
    Part("gmm", "gaussian:Gmm", "gaussian", 2, ("mfcc",), settings=("gmm", *_GAUSSIAN),
         by_scene=True),
    Part("gmm_hmm", "gaussian:GmmHmm", "gaussian", 2, ("mfcc",), settings=("gmm_hmm", *_GAUSSIAN),
         by_scene=True, cost=2),
    Part("dnn", "dnn:Dnn", "frame", 4, ("fbank",), settings=_FRAMES, is_network=True, cost=2),
    Part("dnn_gmm", "dnn:DnnGmm", "frame", 4, ("fbank",), ("subclasses",), ("gmm",),
         gives=("dnn_gmm_np", "dnn_gmm"), settings=_FRAMES, use_settings=("dnn_gmm",),
         is_network=True, cost=2.2),
    Part("dnn_hmm", "dnn_hmm:DnnHmm", "frame", 4, ("fbank",), ("states",), ("gmm_hmm",),
         settings=_FRAMES, is_network=True, cost=2.1),
    Part("vote", "combination:Vote", "vote", 5, ("dnn", "dnn_gmm", "dnn_hmm"), is_trained=False),
    Part("unit_scenes", "units:UnitScenes", "scenes", 6, ("mfcc",),
         settings=(*_SCENES, *_GAUSSIAN), variants=_ASM, by_scene=True, is_system=False),
    Part("units", "units:Units", "units", 6, ("mfcc",), builds_on=("unit_scenes",),
         settings=("asm", *_GAUSSIAN), use_settings=("asm.insertion_penalty",), variants=_ASM,
         is_system=False),
    Part("lsa", "concepts:Concepts", "lsa", 7, ("units",), settings=("lsa",), variants=_ASM,
         is_system=False),
    Part("asm_svm", "concepts:AsmSvm", "asm", 7, ("lsa",), settings=("asm_svm",), variants=_ASM),
    Part("asm_dnn", "asm_dnn:AsmDnn", "asm", 7, ("lsa",), settings=("asm_dnn",), variants=_ASM,
         is_network=True),
    Part("cnn2018", "cnn2018:Cnn2018", "clip", 8, ("fbank",), settings=("cnn2018",),
         variants="cnn2018.channel_variants", is_default=False, is_network=True, cost=50),
    _committee(Part("stats", "linear:Stats", "clip", 8, ("statistics",), ("degraded",),
                    settings=("stats",)), "stats.copies"),
    _committee(Part("cnn", "cnn:Cnn", "clip", 8, ("logmel",), settings=("cnn",), is_network=True,
                    cost=20), "cnn.copies"),
    _committee(Part("embed", "linear:Embed", "clip", 8, ("embedding",),
                    settings=("embed.shrinkage",), is_default=False), "embed.copies"),
)
# fmt: on

#: Users' own systems and their settings sections, as `register_system` leaves them.
own_parts: dict[str, Part] = {}
own_sections: dict[str, type] = {}


def register_system(
    name: str, reads: Iterable[str], settings: type | None = None, *, is_network: bool = False
) -> Callable[[type], type]:
    """Decorates a frozen dataclass of arrays that has `train(data)` and `apply(clip, settings)`.

    `reads` names its features. `settings` is a dataclass that becomes the section `name`.
    """
    # The caller's file, since a module that was loaded from a path has no importable name.
    own_file = Path(inspect.stack(0)[1].filename)

    def register(kind: type) -> type:
        taken = {*Settings.__annotations__, *SPECS, *ALIGNERS, "ali", "dnn_gmm_np"}
        taken |= {part.name for part in _BUILT_IN}
        taken |= {other for other, part in own_parts.items() if part.own_file != own_file}
        if name in taken or not re.fullmatch("[a-z][a-z0-9_]*", name):
            raise AscError(f"the system name '{name}' is taken, or is not a lower-case word.")
        if not is_dataclass(kind):
            raise AscError(f"{kind.__name__} must be a dataclass, whose fields hold its arrays.")
        features = tuple(reads)
        for feature in set(features) - set(SPECS):
            raise unknown("feature", feature, SPECS)
        sections = (name,) if settings else ()
        own_sections.update({name: settings} if settings else {})
        own_parts[name] = Part(
            name,
            kind,
            "clip",
            8,
            features,
            settings=sections,
            use_settings=sections,
            is_network=is_network,
            own_file=own_file,
        )
        return kind

    return register


def default_settings() -> Settings:
    return Settings.defaults(own_sections)


@dataclass(frozen=True)
class Catalog:
    """The parts, each after all that it needs."""

    parts: dict[str, Part]

    @classmethod
    def of(cls, settings: Settings) -> "Catalog":
        parts = (*_BUILT_IN, *own_parts.values())
        catalog = cls(
            {part.name: replace(part, gives=part.gives or (part.name,)) for part in parts}
        )
        names = dict.fromkeys(settings.fusion.members)
        if not names:
            raise AscError("fusion.members must name at least one system.")
        members = tuple(catalog._add_calibrated(name) for name in names)
        catalog.parts["fusion"] = Part(
            "fusion",
            "combination:Fusion",
            "fusion",
            9,
            members,
            (),
            members,
            ("fusion",),
            settings=("fusion.members",),
            is_calibrated=True,
        )
        return catalog

    def _add_calibrated(self, system: str) -> str:
        """A system that trains once on all its data enters fusion as a committee of its own."""
        part = self.system(system)
        if part.is_calibrated:
            return system
        needed = self.needed([system])
        features = self.features([system])
        whole = replace(
            part,
            name=system,
            code="chain:Chain",
            reads=tuple(self.features([system], training=False)),
            trains_on=tuple(features),
            settings=tuple(
                key
                for one in needed
                for key in (*one.settings, *one.use_settings, one.variants)
                if key
            ),
            use_settings=tuple(key for one in needed for key in one.use_settings),
            variants="",
            is_default=False,
            is_network=any(one.is_network for one in needed),
        )
        name = f"{system}_calibrated"
        self.parts[name] = _committee(whole, "fusion.copies", name)
        return name

    @property
    def systems(self) -> list[str]:
        return [name for part in self.parts.values() if part.is_system for name in part.gives]

    @property
    def default_systems(self) -> list[str]:
        return [name for name in self.systems if self.system(name).is_default]

    def system(self, name: str) -> Part:
        if name not in self.systems:
            raise unknown("system", name, self.systems)
        return self.giver(name)

    def giver(self, stream: str) -> Part:
        return next(part for part in self.parts.values() if stream in part.gives)

    def needed(self, streams: Iterable[str], *, training: bool = True) -> list[Part]:
        """The parts behind these streams; without `training`, only those that scoring runs."""
        found = {part.name for stream in streams for part in self._walk(stream, training)}
        return [part for part in self.parts.values() if part.name in found]

    def _walk(self, stream: str, training: bool) -> Iterator[Part]:
        if stream in SPECS:
            return
        part = self.giver(ALIGNERS.get(stream, stream))
        yield part
        for source in (*part.reads, *part.trains_on, *part.builds_on) if training else part.reads:
            yield from self._walk(source, training)

    def features(self, streams: Iterable[str], *, training: bool = True) -> list[str]:
        parts = self.needed(streams, training=training)
        read = {
            name for part in parts for name in part.reads + (part.trains_on if training else ())
        }
        return [name for name in SPECS if name in read]

    def use_settings(self, system: str) -> list[str]:
        """The settings that scoring a clip reads, from its samples on."""
        parts = self.needed([system], training=False)
        features = self.features([system], training=False)
        specs = [SPECS[name] for name in {*features, *map(family_of, features)}]
        names = [name for spec in specs for name in spec.settings]
        names += [name for part in parts for name in part.use_settings]
        return sorted({*names, *(["fusion.members"] if system == "fusion" else [])})
