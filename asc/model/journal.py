"""Labelling many files. Each job appends what it finishes, so that a rerun can skip it."""

import json
import os
import socket
from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple
from pathlib import Path
from typing import Any

from asc.base.arrays import Floats
from asc.base.claims import claim_each, live_only_as_long_as
from asc.base.errors import AscError
from asc.base.files import read_json
from asc.features.audio import WavEntry, cut, mix_and_resample
from asc.features.reading import read_matrix, sample_span
from asc.kaldi.data_dir import Segment
from asc.model.classifier import Model, load_model
from asc.model.inputs import Item

#: An item's `key`, its `entry`, and for each clip its `name` and `result` or `error`.
Record = dict[str, Any]

ORDER_FILE = "jobs/order.json"


def label_items(
    order: dict[str, Any],
    items: Iterable[tuple[str, Item]],
    journal: Path,
    heard: Callable[[float], None] = lambda seconds: None,
) -> Iterator[Record]:
    model = load_model(order["model"], device=order["device"])
    with (journal / f"{socket.gethostname()}.{os.getpid()}.jsonl").open("a") as stream:
        stream.write("\n")  # in case a killed job of the same number left half a line
        for key, item in items:
            try:
                clips = _label(model, item, order, heard)
            except AscError as error:
                clips = [{"name": name, "error": str(error)} for name, *_ in item.clips]
            record = {"key": key, "by": order["digest"], "entry": item.entry, "clips": clips}
            print(json.dumps(record), file=stream, flush=True)
            yield record


def _label(
    model: Model, item: Item, order: dict[str, Any], heard: Callable[[float], None]
) -> list[Record]:
    if item.problem:
        raise AscError(item.problem)
    if not item.is_audio:
        scores = model.scorer.score_features(read_matrix(item.entry)).tolist()
        return [{"name": name, "result": scores} for name, *_ in item.clips]
    entry, rate = WavEntry.parse(item.entry), model.scorer.source.rate

    def mono(blocks: Iterable[Floats]) -> Iterator[Floats]:
        for block in blocks:
            heard(len(block) / rate)
            yield block[:, 0]

    def result(blocks: Iterable[Floats]) -> list[Any]:
        if order["task"] == "classify":
            return model.scorer.score_blocks(blocks).tolist()
        return [*map(astuple, model.timeline_of_blocks(blocks, order["min_confidence"]))]

    with entry.open() as audio:
        blocks = mix_and_resample(audio, rate, [entry.channel])
        if all((start, end) == (0, None) for _, start, end in item.clips):
            whole = result(mono(blocks))
            return [{"name": name, "result": whole} for name, *_ in item.clips]
        clips, ordered = [], sorted(item.clips, key=lambda clip: clip[1])
        spans = (sample_span(Segment("", start, end), rate) for _, start, end in ordered)
        for (name, *_), samples in zip(ordered, cut(blocks, spans), strict=True):
            try:
                clips.append({"name": name, "result": result(mono([samples]))})
            except AscError as error:
                clips.append({"name": name, "error": str(error)})
        return clips


def work(journal: Path) -> None:
    order = read_json(journal / ORDER_FILE)
    live_only_as_long_as(journal / ORDER_FILE)
    items = ((key, Item(**item)) for key, item in order["items"].items())
    for _ in label_items(order, claim_each(items, journal / "jobs/claims"), journal):
        pass


class Reader:
    """Follows all of a journal's files as they grow."""

    def __init__(self, journal: Path) -> None:
        self._journal = journal
        self._offsets: dict[Path, int] = {}

    def new_records(self) -> Iterator[Record]:
        for path in sorted(self._journal.glob("*.jsonl"), key=lambda path: path.stat().st_mtime):
            with path.open("rb") as stream:
                stream.seek(self._offsets.get(path, 0))
                while (line := stream.readline()).endswith(b"\n"):
                    self._offsets[path] = stream.tell()
                    try:
                        yield json.loads(line)
                    except ValueError:
                        continue  # blank, or cut short by a kill: that file is labelled again
