"""A system with all the parts that it needs, trained and used in memory."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from asc.base.arrays import Array
from asc.base.settings import Settings
from asc.features.clips import Clips, Stream
from asc.features.specs import SPECS
from asc.systems.catalog import ALIGNERS, Catalog
from asc.systems.part import Part, Training


@dataclass(frozen=True)
class Chain:
    system: str
    links: list[tuple[Part, Any]]  # each part that scoring needs, and its model

    @classmethod
    def train(cls, system: str, data: Training) -> "Chain":
        catalog = Catalog.of(data.settings)
        models: dict[str, Any] = {}
        for part in catalog.needed([system]):
            for name in set(part.training_streams) - set(data.clips.streams):
                giver = catalog.giver(ALIGNERS.get(name, name))
                stream = _stream(name, giver, models[giver.name], data.clips, data.settings)
                data = replace(data, clips=data.clips.with_streams({name: stream}))
            models[part.name] = part.train(replace(data, models=models))
        used = catalog.needed([system], training=False)
        return cls(system, [(part, models[part.name]) for part in used])

    @property
    def features(self) -> list[str]:
        return [name for name in SPECS if any(name in part.reads for part, _ in self.links)]

    def apply(self, clip: Mapping[str, Array], settings: Settings) -> Array:
        streams = dict(clip)
        for part, model in self.links:
            streams |= part.apply(model, streams, settings)
        return streams[self.system]


def _stream(name: str, giver: Part, model: Any, clips: Clips, settings: Settings) -> Stream:
    values = {}
    for clip, key in enumerate(clips.keys):
        read = {source: clips.read(source, clip) for source in giver.reads}
        if name in ALIGNERS:
            values[key] = model.align(read["mfcc"], clips.labels[clip])
        else:
            values[key] = giver.apply(model, read, settings)[name]
    return values
