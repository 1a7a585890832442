"""Training a part: whole, in pieces that jobs can share, or in memory with all that it needs."""

from dataclasses import replace
from typing import Any

from asc.base.seeds import derive_seed
from asc.base.settings import Settings
from asc.features.clips import Clips, Stream
from asc.systems.chain import Chain, Link
from asc.systems.committee import Committee
from asc.systems.contract import ALIGNMENTS, Training
from asc.systems.part import Part


def piece_count(part: Part, classes: int, settings: Settings) -> int:
    """Its copies, or its classes, or 0 for a part that trains whole."""
    if part.copies:
        return int(part.with_overrides(settings)[part.copies])
    return classes if hasattr(part.system.kind, "train_piece") else 0


def _own_view(part: Part, data: Training, piece: int | None = None) -> Training:
    """The seed ignores the folder's name, so a second model differs only by its settings."""
    settings = part.visible(data.settings, training=True)
    name = part.name if part.member else part.system.name
    seed = derive_seed(settings.run.seed, name, piece, list(data.clips.keys))
    return replace(data, settings=settings, seed=seed)


def train_piece(part: Part, data: Training, piece: int) -> Any:
    view = _own_view(part, data, piece)
    if not part.copies:
        return part.system.kind.train_piece(view, piece)

    def fit(clips: Clips) -> Any:
        if part.member:
            return train_chain(part.member, replace(data, clips=clips))
        return part.system.kind.train(replace(view, clips=clips))

    reads = part.streams(training=False)
    return Committee.train_copy(view, piece, view.settings[part.copies], fit, reads)


def join(part: Part, pieces: list[Any], data: Training) -> Any:
    return (Committee if part.copies else part.system.kind).join(pieces, _own_view(part, data))


def train(part: Part, data: Training) -> Any:
    if count := piece_count(part, data.clips.classes, data.settings):
        return join(part, [train_piece(part, data, piece) for piece in range(count)], data)
    return part.system.kind.train(_own_view(part, data))


def train_chain(last: Part, data: Training) -> Chain:
    """`data` holds all the features that any of the parts reads."""
    links: dict[str, Link] = {}
    clips = data.clips
    parts = last.walk(training=True)
    read = {one.name for part in parts for one in part.inputs}
    for part in parts:
        base = links[part.base.name] if part.base else None
        streams = {ALIGNMENTS: _alignments(base, clips)} if base and part.is_aligned else {}
        own = replace(
            data,
            clips=clips.with_streams(streams),
            base=base and base.model,
            members=[links[one.name].model for one in part.inputs if part.system.members],
        )
        link = links[part.name] = Link.of(part, train(part, own), data.settings)
        if part.name in read and not part.system.gives_scores:
            clips = clips.with_streams({part.stream: _outputs(link, clips)})
    return Chain([links[part.name] for part in last.walk(training=False)])


def _alignments(link: Link, clips: Clips) -> Stream:
    labelled = zip(clips.keys, clips.each(link.reads[0]), clips.labels, strict=True)
    return {key: link.model.align(features, label) for key, features, label in labelled}


def _outputs(link: Link, clips: Clips) -> Stream:
    return {
        key: link.stream(link.output({name: clips.read(name, row) for name in link.reads}))
        for row, key in enumerate(clips.keys)
    }
