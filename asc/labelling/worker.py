"""Labelling files, in the caller's process or as one of several jobs."""

import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO, Any

from asc.base.arrays import Floats
from asc.base.claims import claim_each, live_only_as_long_as
from asc.base.errors import AscError
from asc.base.files import read_json, read_text, value_digest, write_json
from asc.features.audio import WavEntry, cut, mix_and_resample
from asc.features.reading import read_matrix, sample_span
from asc.kaldi.data_dir import Segment
from asc.labelling.inputs import InputClip, InputFile
from asc.labelling.journal import Journal, Record
from asc.labelling.tasks import TASKS
from asc.model.classifier import Model, load_model
from asc.recipe import jobs

_ORDER_FILE = "jobs/order.json"


def clip_key(clip: InputClip, task: str, model_digest: str) -> str:
    return value_digest([task, model_digest, clip.content or clip.entry, clip.start, clip.end])


@dataclass(frozen=True)
class Order:
    """All that a job needs to know, but for its files."""

    task: str
    model: str  # its folder
    model_digest: str
    device: str

    def key(self, clip: InputClip) -> str:
        return clip_key(clip, self.task, self.model_digest)


def label_here(
    order: Order,
    files: Iterable[tuple[int, InputFile]],
    journal: Journal,
    heard: Callable[[float], None] = lambda seconds: None,
) -> Iterator[Record]:
    model = None
    for number, file in files:
        model = model or load_model(order.model, device=order.device)
        try:
            record = Record(number, *_label(model, file, order, heard))
        except AscError as error:
            record = Record(number, {}, dict.fromkeys(map(order.key, file.clips), str(error)))
        journal.add(record)
        yield record


def _label(
    model: Model, file: InputFile, order: Order, heard: Callable[[float], None]
) -> tuple[dict[str, Any], dict[str, str], str]:
    """A record's results, errors and note."""
    if file.problem:
        raise AscError(file.problem)
    if not file.is_audio:
        scores = model.scorer.score_features(read_matrix(file.entry)).tolist()
        return dict.fromkeys(map(order.key, file.clips), scores), {}, ""
    entry = WavEntry.parse(file.entry)
    rate = model.scorer.source.rate
    compute = TASKS[order.task].compute

    def mono(blocks: Iterable[Floats]) -> Iterator[Floats]:
        for block in blocks:
            heard(len(block) / rate)
            yield block[:, 0]

    results, errors = {}, {}
    with entry.open() as audio:
        blocks = mix_and_resample(audio, rate, [entry.channel])
        if all((clip.start, clip.end) == (0, None) for clip in file.clips):
            results = dict.fromkeys(map(order.key, file.clips), compute(model, mono(blocks)))
        else:
            ordered = sorted(file.clips, key=lambda clip: clip.start)
            spans = (sample_span(Segment("", clip.start, clip.end), rate) for clip in ordered)
            for clip, samples in zip(ordered, cut(blocks, spans), strict=True):
                try:
                    results[order.key(clip)] = compute(model, mono([samples]))
                except AscError as error:
                    errors[order.key(clip)] = str(error)
    return results, errors, audio.findings.note


def label_in_jobs(
    order: Order,
    files: Mapping[int, InputFile],
    journal: Journal,
    cmd: str,
    nj: int,
    lock: IO[str],
) -> Iterator[Record]:
    """In the order of `files`, whichever job finishes first."""
    folder = journal.folder
    launcher = jobs.resolve_launcher(cmd, Path.cwd(), folder)
    if order.device == "cuda" and "--gpu" not in launcher:
        launcher += ["--gpu", "1"]
    array = [f"JOB=1:{min(nj, len(files))}", "log/label.JOB.log", "asc", "label-job", "."]
    order_file = folder / _ORDER_FILE
    shutil.rmtree(order_file.parent, ignore_errors=True)
    listed = [(number, asdict(file)) for number, file in files.items()]
    write_json(order_file, {"order": asdict(order), "files": listed})
    jobs.write_path_script(folder)
    arrived: dict[int, Record] = {}
    with (
        (folder / "launcher.log").open("wb") as said,
        jobs.supervised([*launcher, *array], folder, order_file.parent, lock, said) as process,
    ):
        for number in files:
            while number not in arrived:
                has_ended = process.poll() is not None
                arrived |= {record.number: record for record in journal.new_records()}
                if has_ended and number not in arrived:
                    logs = [folder / "launcher.log", *sorted(folder.glob("log/*.log"))]
                    tails = (line for path in logs for line in read_text(path).splitlines()[-4:])
                    raise AscError("\n".join(["the jobs stopped early:", *tails]))
                time.sleep(0 if number in arrived else 0.1)
            yield arrived.pop(number)


def work(folder: Path) -> None:
    """One of those jobs."""
    stored = read_json(folder / _ORDER_FILE)
    live_only_as_long_as(folder / _ORDER_FILE)
    files = (
        (number, InputFile(**file | {"clips": [InputClip(**clip) for clip in file["clips"]]}))
        for number, file in claim_each(stored["files"], folder / "jobs/claims")
    )
    for _ in label_here(Order(**stored["order"]), files, Journal(folder)):
        pass
