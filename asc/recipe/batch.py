"""`asc classify` and `asc timeline` over many files: in this process or in jobs, and resumable."""

import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from tqdm import tqdm

from asc.base.errors import AscError
from asc.base.files import draft_of, read_text, value_digest, write_json
from asc.base.progress import SECONDS_BETWEEN_LINES, log
from asc.base.text import one_line
from asc.features.source import Source
from asc.model import journal, rows
from asc.model.inputs import Item, find_items
from asc.model.journal import Record
from asc.model.manifest import Manifest
from asc.model.smoothing import Segment
from asc.recipe import jobs, timeline_files
from asc.recipe.timeline_files import Timeline


@dataclass(frozen=True)
class Batch:
    task: str  # classify or timeline
    model: Path
    inputs: list[Path]
    format: str | None
    min_confidence: float
    output: Path | None
    nj: int
    cmd: str | None
    device: str
    top: int = 1
    audacity: Path | None = None
    data_dir: Path | None = None
    pictures: Path | None = None

    @cached_property
    def _manifest(self) -> Manifest:
        return Manifest.read(self.model)

    @cached_property
    def _order(self) -> dict[str, Any]:
        # classify keeps all scores, so its threshold can change without new work.
        least = self.min_confidence if self.task == "timeline" else 0
        order = {"task": self.task, "min_confidence": least}
        digest = value_digest([order, self._manifest.digest])
        return order | {
            "digest": digest,
            "model": str(self.model.absolute()),
            "device": self.device,
        }

    def run(self) -> int:
        """The exit status: 1 if any file could not be labelled."""
        found = find_items(
            self.inputs, Source(**self._manifest.source), whole_files=self.task == "timeline"
        )
        items = {value_digest([self._order["digest"], vars(item)]): item for item in found}
        if self.data_dir:
            timeline_files.check_data_dir(self.data_dir)
        with ExitStack() as stack:
            folder = self._journal_folder(stack)
            lock, reader = stack.enter_context(jobs.exclusive(folder)), journal.Reader(folder)
            records = self._finished(reader.new_records(), items)
            pending = {key: item for key, item in items.items() if key not in records}
            if records:
                log.info(
                    "%d files are finished already, and %d are to do.", len(records), len(pending)
                )
            with ExitStack() as output:
                writer = self._start(output, self.output, records.values())
                for record in self._label(pending, folder, reader, lock) if pending else ():
                    records[record["key"]] = record
                    self._show(writer, record)
            ordered = [records.pop(key) for key in items]
            ordered = [*records.values(), *ordered]
            if self.output:
                with ExitStack() as output:
                    self._start(output, draft_of(self.output), ordered)
                draft_of(self.output).replace(self.output)
            if self.task == "timeline":
                self._finish_timelines(ordered)
        return int(any("error" in clip for record in ordered for clip in record["clips"]))

    def _journal_folder(self, stack: ExitStack) -> Path:
        if self.output is None:
            # A queue's nodes see the current folder, but not our /tmp.
            temporary = tempfile.TemporaryDirectory(prefix=".asc-", dir="." if self.cmd else None)
            return Path(stack.enter_context(temporary)).absolute()
        folder = self.output.with_name(f"{self.output.name}.journal").absolute()
        if (
            self.output.exists()
            and not folder.exists()
            and (not self.output.is_file() or self.output.stat().st_size)
        ):
            raise AscError(f"{self.output} exists and is not from an earlier run. Name a new file.")
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def _finished(self, records: Iterable[Record], items: dict[str, Item]) -> dict[str, Record]:
        """With those of files that are no longer among the inputs, whose rows must not be lost."""
        entries, kept = {item.entry for item in items.values()}, {}
        for record in records:
            is_sound = record["by"] == self._order["digest"] and all(
                "result" in c for c in record["clips"]
            )
            if is_sound and (record["key"] in items or record["entry"] not in entries):
                kept[record["entry"]] = record
        return {record["key"]: record for record in kept.values()}

    def _writer(self, stack: ExitStack, path: Path | None) -> rows.RowWriter:
        suffix = self.output.suffix[1:].lower() if self.output else ""
        stream = (
            stack.enter_context(path.open("w", encoding="utf-8", errors="surrogateescape"))
            if path
            else sys.stdout
        )
        return rows.RowWriter(
            stream, self.format or (suffix if suffix in ("csv", "jsonl") else "tsv")
        )

    def _start(
        self, stack: ExitStack, path: Path | None, records: Iterable[Record]
    ) -> rows.RowWriter:
        writer = self._writer(stack, path)
        if self.task == "timeline":
            writer.header(rows.TIMELINE_COLUMNS)
        elif writer.format == "csv":
            writer.header(rows.classify_columns(self._top))
        writer.write(row for record in records for row in self._rows(record))
        return writer

    @property
    def _top(self) -> int:
        return min(self.top, len(self._manifest.classes))

    def _rows(self, record: Record) -> Iterator[rows.Row]:
        for name, result in ((c["name"], c["result"]) for c in record["clips"] if "result" in c):
            if self.task == "timeline":
                yield from rows.timeline_rows(name, result)
            else:
                yield rows.classify_row(
                    name, result, self._manifest.classes, self._top, self.min_confidence
                )

    def _show(self, writer: rows.RowWriter, record: Record) -> None:
        writer.write(self._rows(record))
        for clip in (clip for clip in record["clips"] if "error" in clip):
            print(f"error: {one_line(clip['name'])}: {clip['error']}", file=sys.stderr)

    def _label(
        self, pending: dict[str, Item], folder: Path, reader: journal.Reader, lock: IO[str]
    ) -> Iterator[Record]:
        # Rows on a terminal are their own progress, but an hour of audio gives none for a while.
        is_hidden = self.task == "classify" and not self.output and sys.stdout.isatty()
        progress = _Progress(len(pending), is_hidden)
        if self.cmd or min(self.nj, len(pending)) > 1:
            records = self._label_in_jobs(pending, folder, reader, lock)
        else:
            records = journal.label_items(self._order, pending.items(), folder, progress.heard)
        for record in records:
            progress.bar.clear()
            yield record
            progress.finished()
        progress.bar.close()

    def _label_in_jobs(
        self, pending: dict[str, Item], folder: Path, reader: journal.Reader, lock: IO[str]
    ) -> Iterator[Record]:
        launcher = jobs.resolve_launcher(self.cmd or "local", Path.cwd(), folder)
        if self.device == "cuda" and "--gpu" not in launcher:
            launcher += ["--gpu", "1"]
        array = [
            f"JOB=1:{min(self.nj, len(pending))}",
            "log/label.JOB.log",
            "asc",
            "label-job",
            ".",
        ]
        order = folder / journal.ORDER_FILE
        shutil.rmtree(order.parent, ignore_errors=True)
        write_json(
            order, self._order | {"items": {key: vars(item) for key, item in pending.items()}}
        )
        jobs.write_path_script(folder)
        arrived: dict[str, Record] = {}
        with (
            (folder / "launcher.log").open("wb") as said,
            jobs.supervised([*launcher, *array], folder, order.parent, lock, said) as process,
        ):
            for key in pending:
                while key not in arrived:
                    has_ended = process.poll() is not None
                    arrived |= {record["key"]: record for record in reader.new_records()}
                    if has_ended and key not in arrived:
                        logs = [folder / "launcher.log", *sorted(folder.glob("log/*.log"))]
                        tails = (
                            line for path in logs for line in read_text(path).splitlines()[-4:]
                        )
                        raise AscError("\n".join(["the jobs stopped early:", *tails]))
                    time.sleep(0 if key in arrived else 0.1)
                yield arrived.pop(key)

    def _finish_timelines(self, records: list[Record]) -> None:
        timelines = [
            Timeline(clip["name"], record["entry"], [Segment(*values) for values in clip["result"]])
            for record in records
            for clip in record["clips"]
            if "result" in clip
        ]
        classes, hours = self._manifest.classes, Counter[str]()
        for timeline, stem in zip(
            timelines, timeline_files.file_stems(timelines, self.inputs), strict=True
        ):
            for segment in timeline.segments:
                hours[segment.label] += (segment.end - segment.start) / 3600  # type: ignore[assignment]
            if self.audacity:
                timeline_files.write_audacity(timeline, self.audacity / f"{stem}.txt")
            if self.pictures:
                timeline_files.write_picture(timeline, self.pictures / f"{stem}.png", classes)
        if self.data_dir:
            timeline_files.write_data_dir(
                timelines, self.data_dir, classes, self._manifest.source["rate"]
            )
        log.info("Hours per class:")
        for label, total in hours.most_common():
            log.info("%10.3f  %s", total, one_line(label))
        if self.output:
            with ExitStack() as stack:
                writer = self._writer(stack, self.output.with_stem(f"{self.output.stem}.hours"))
                writer.header(["label", "hours"])
                writer.write({"label": k, "hours": round(v, 5)} for k, v in hours.most_common())


class _Progress:
    def __init__(self, files: int, is_hidden: bool) -> None:
        self.bar = tqdm(total=files, unit=" files", leave=False, delay=2, disable=is_hidden or None)
        self._files, self._done, self._seconds, self._told = files, 0, 0.0, time.monotonic()

    def heard(self, seconds: float) -> None:
        self._seconds += seconds
        self.bar.set_postfix_str(f"{self._seconds / 3600:.2f} hours", refresh=False)
        self.bar.update(0)
        if not sys.stderr.isatty() and time.monotonic() - self._told > SECONDS_BETWEEN_LINES:
            hours = f", {self._seconds / 3600:.1f} hours" if self._seconds else ""
            log.info("%d of %d files%s", self._done, self._files, hours)
            self._told = time.monotonic()

    def finished(self) -> None:
        self._done += 1
        self.bar.update()
        self.heard(0)
