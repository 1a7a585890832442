"""One run of `asc classify` or `asc timeline`, which a rerun with the same --output resumes."""

import os
import stat
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import IO, Any

from asc.base.files import as_bytes, write_text
from asc.base.ledger import Ledger
from asc.base.progress import log
from asc.base.text import counted, one_line
from asc.features.source import Source
from asc.labelling.contents import identify
from asc.labelling.history import History
from asc.labelling.inputs import InputClip, InputFile, find_inputs
from asc.labelling.journal import Journal, Record
from asc.labelling.progress import Progress
from asc.labelling.rows import RowFormat
from asc.labelling.tasks import Labelled, Task
from asc.labelling.worker import Order, label_here, label_in_jobs
from asc.model.manifest import Manifest
from asc.recipe import jobs


@dataclass(frozen=True)
class Batch:
    task: Task
    model: Path
    inputs: list[Path]
    format: str | None = None
    output: Path | None = None
    replace: bool = False
    nj: int = 1
    cmd: str | None = None
    device: str = "auto"

    def run(self) -> int:
        """The exit status: 1 if any file could not be labelled."""
        source = Source(**self.manifest.source)
        files = find_inputs(self.inputs, source, whole_files=self.task.takes_whole_files)
        self.task.check(files)
        with ExitStack() as stack:
            folder = self._journal_folder(stack)
            lock = stack.enter_context(jobs.exclusive(folder))
            run = _Run(self, Journal(folder), lock)
            return run.into_file(files, self.output) if self.output else run.printing(files)

    @cached_property
    def manifest(self) -> Manifest:
        return Manifest.read(self.model)

    def _journal_folder(self, stack: ExitStack) -> Path:
        if self.output is None:
            # A queue's nodes see the current folder, but not our /tmp.
            temporary = tempfile.TemporaryDirectory(prefix=".asc-", dir="." if self.cmd else None)
            return Path(stack.enter_context(temporary)).absolute()
        folder = self.output.with_name(f"{self.output.name}.journal").absolute()
        Ledger(folder).check(self.output_files)
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    @property
    def output_files(self) -> list[Path]:
        """The rows and, where the task has them, their totals."""
        if self.output is None or not self.task.totals_name:
            return [self.output] if self.output else []
        return [self.output, self.output.with_stem(f"{self.output.stem}.{self.task.totals_name}")]

    def row_format(self) -> RowFormat:
        suffix = self.output.suffix[1:].lower() if self.output else ""
        kind = self.format or (suffix if suffix in ("csv", "jsonl") else "tsv")
        is_saved = self.output or self.format or stat.S_ISREG(os.fstat(1).st_mode)
        columns = self.task.columns(self.manifest.labels)
        return RowFormat(kind, columns, kind in self.task.formats_with_header, not is_saved)


class _Run:
    def __init__(self, batch: Batch, journal: Journal, lock: IO[str]) -> None:
        self._batch = batch
        self._journal = journal
        self._lock = lock
        self._manifest = batch.manifest
        self._format = batch.row_format()
        model = str(batch.model.absolute())
        self._order = Order(batch.task.name, model, self._manifest.digest, batch.device)
        self._results: dict[str, Any] = {}
        self._notes: dict[str, str] = {}
        self._has_failed = False
        for record in journal.new_records():
            self._take(record)

    def printing(self, files: Sequence[InputFile]) -> int:
        print(self._format.header(), end="", flush=True)
        self._label(files, lambda text: print(text, end="", flush=True))
        self._finish([], _clips_of(files))
        return int(self._has_failed)

    def into_file(self, files: Sequence[InputFile], output: Path) -> int:
        folder, order = self._journal.folder, self._order
        files = identify(files, folder / "contents", self._batch.nj)
        clips = _clips_of(files)
        earlier, gives_way = History.read(folder, order, self._results).beside(
            clips, order, output, may_drop=self._batch.replace or not output.exists()
        )
        history = History(order.task, order.model_digest, [*earlier, *clips])
        ledger = Ledger(folder)

        def save(shown: Iterable[InputClip]) -> None:
            history.write(folder)
            with ledger.guard():
                write_text(output, self._format.header() + self._text(shown))

        pending = [file for file in files if len(self._labelled(file.clips)) < len(file.clips)]
        if done := len(files) - len(pending):
            log.info("%d files are finished already, and %d are to do.", done, len(pending))
        if gives_way:  # so a run that is stopped must leave the old rows as they are
            log.info("Earlier rows of %s will be replaced once all files are labelled.", output)
            self._label(pending, lambda text: None)
        elif pending:
            waiting = set(_clips_of(pending))
            save(clip for clip in history.clips if clip not in waiting)
            append = ledger.appender(output)
            self._label(pending, lambda text: append(as_bytes(text)))
        save(history.clips)
        ledger.forget_earlier_versions()
        totals = self._finish(earlier, clips)
        for path in self._batch.output_files[1:]:
            table = RowFormat(self._format.kind, ["label", self._batch.task.totals_name], True)
            rows = [(label, round(total, 5)) for label, total in totals.items()]
            with ledger.guard():
                write_text(path, table.header() + table.text(rows))
        return int(self._has_failed)

    def _take(self, record: Record) -> None:
        self._results |= record.results
        self._notes |= dict.fromkeys(record.results, record.note) if record.note else {}

    def _labelled(self, clips: Iterable[InputClip]) -> list[Labelled]:
        keyed = ((clip, self._order.key(clip)) for clip in clips)
        return [(clip, self._results[key]) for clip, key in keyed if key in self._results]

    def _text(self, clips: Iterable[InputClip]) -> str:
        task, labels = self._batch.task, self._manifest.labels
        return self._format.text(
            row
            for clip, result in self._labelled(clips)
            for row in task.rows(clip.name, result, labels)
        )

    def _label(self, files: Sequence[InputFile], write: Callable[[str], None]) -> None:
        for record in self._records(files):
            self._take(record)
            clips = files[record.number].clips
            write(self._text(clips))
            if record.note:
                log.warning("warning: %s %s.", one_line(clips[0].name), record.note)
            for clip in clips:
                if error := record.errors.get(self._order.key(clip)):
                    log.error("error: %s: %s", one_line(clip.name), error)
                    self._has_failed = True

    def _records(self, files: Sequence[InputFile]) -> Iterator[Record]:
        batch, here = self._batch, dict(enumerate(files))
        for_jobs = {number: file for number, file in here.items() if not file.is_stream}
        records: Iterable[Record] = ()
        if for_jobs and (batch.cmd or min(batch.nj, len(for_jobs)) > 1):
            here = {number: file for number, file in here.items() if number not in for_jobs}
            cmd = batch.cmd or "local"
            records = label_in_jobs(self._order, for_jobs, self._journal, cmd, batch.nj, self._lock)
        progress = Progress(len(files))
        for record in chain(
            records, label_here(self._order, here.items(), self._journal, progress.heard)
        ):
            progress.bar.clear()
            yield record
            progress.finished()
        progress.bar.close()

    def _finish(self, earlier: list[InputClip], clips: list[InputClip]) -> dict[str, float]:
        task, inputs = self._batch.task, self._batch.inputs
        totals = task.finish(self._labelled(earlier), self._labelled(clips), inputs, self._manifest)
        if totals:
            log.info("%s per class:", task.totals_name.capitalize())
        for label, total in totals.items():
            log.info("%10.3f  %s", total, one_line(label))
        noted = {clip.entry for clip in (*earlier, *clips) if self._order.key(clip) in self._notes}
        if noted:
            log.info("%s labelled with a warning.", counted(len(noted), "file was", "files were"))
        return totals


def _clips_of(files: Iterable[InputFile]) -> list[InputClip]:
    return [clip for file in files for clip in file.clips]
