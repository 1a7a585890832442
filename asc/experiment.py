"""The recipe from Python. It runs in a process of its own, so the caller's stays as it is."""

import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from asc.base.errors import AscError
from asc.base.files import read_json
from asc.base.layout import PACKAGE_FOLDER, Layout
from asc.base.progress import log

AnyPath: TypeAlias = str | PathLike[str]


@dataclass(frozen=True)
class Figures:
    """Of one system on one set. Shares run from 0 to 1."""

    clips: int
    accuracy: float
    interval: tuple[float, float]  # 95%, by a bootstrap over recordings
    class_mean_accuracy: float
    log_loss: float | None
    calibration_error: float | None
    by_split: dict[str, float]
    by_class: dict[str, float]
    by_device: dict[str, float] = field(default_factory=dict)
    by_city: dict[str, float] = field(default_factory=dict)
    p_value: float | None = None  # against the baseline

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> "Figures":
        values = {one.name: stored[one.name] for one in fields(cls) if one.name in stored}
        values["interval"] = tuple(values["interval"])
        return cls(**values)


@dataclass(frozen=True)
class Results:
    """Empty where a run stopped before its report, or had nothing to test on."""

    systems: dict[str, Figures]  # cross-validated
    evaluation: dict[str, dict[str, Figures]]  # by set, and then by system
    notes: list[str]
    report: Path | None
    model: Path | None

    @classmethod
    def read(cls, work_dir: Path, model: Path) -> "Results":
        layout = Layout.of(work_dir)
        stored = read_json(layout.results) if layout.results.exists() else {}

        def figures(systems: Mapping[str, Any]) -> dict[str, Figures]:
            return {name: Figures.of(own) for name, own in systems.items()}

        return cls(
            figures(stored.get("systems", {})),
            {name: figures(own) for name, own in stored.get("evaluation", {}).items()},
            stored.get("notes", []),
            layout.page if stored else None,
            model if (model / "model.json").exists() else None,
        )


@dataclass(frozen=True)
class Experiment:
    """A work directory. `corpus` is a name, as for --corpus, or the path of your own recordings.

    `settings` maps `section.key` to a value. With `config`, it replaces those that the directory
    remembers. The other fields are the options of `asc run`.
    """

    work_dir: AnyPath
    corpus: AnyPath | None = None
    settings: Mapping[str, Any] | None = None
    corpus_dir: AnyPath | None = None
    eval_dirs: Sequence[AnyPath] = ()
    config: AnyPath | None = None
    systems: Sequence[str] | None = None
    folds: Sequence[int | str] | None = None
    nj: int | None = None
    cmd: str | None = None

    def run(self, stage: int | None = None, stop_stage: int | None = None) -> Results:
        from asc.corpora.catalog import CORPORA
        from asc.corpora.kaldi_dir import is_data_dir

        corpus, folder = self.corpus, self.corpus_dir
        if corpus is not None and not folder and corpus not in CORPORA and Path(corpus).exists():
            corpus, folder = "kaldi" if is_data_dir(Path(corpus)) else "folder", corpus
        options = {
            "work-dir": self.work_dir,
            "corpus": corpus,
            "corpus-dir": folder,
            "config": self.config,
            "systems": self.systems,
            "folds": self.folds,
            "nj": self.nj,
            "cmd": self.cmd,
            "stage": stage,
            "stop-stage": stop_stage,
        }
        words = [f"--eval-dir={one}" for one in self.eval_dirs]
        words += ["--reset-settings"] if self.settings is not None or self.config else []
        _call(["run", *words, *_flags(options, self.settings)])
        work_dir = Path(self.work_dir).absolute()
        return Results.read(work_dir, work_dir / PACKAGE_FOLDER)


def train(
    folder: AnyPath,
    model: AnyPath,
    *,
    system: str | None = None,
    settings: Mapping[str, Any] | None = None,
    config: AnyPath | None = None,
    work_dir: AnyPath | None = None,
    nj: int | None = None,
    cmd: str | None = None,
) -> Results:
    """As `asc train`: cross-validate a system, train it on everything, and write `model`."""
    work = Path(work_dir or f"{Path(model).resolve()}.work").absolute()
    options = {"system": system, "config": config, "work-dir": work, "nj": nj, "cmd": cmd}
    _call(["train", *_flags(options, settings), "--", str(folder), str(model)])
    return Results.read(work, Path(model).absolute())


def _flags(options: Mapping[str, Any], settings: Mapping[str, Any] | None) -> list[str]:
    def word(value: Any) -> str:
        is_list = isinstance(value, Iterable) and not isinstance(value, str)
        return ",".join(map(word, value)) if is_list else str(value)

    flags = [f"--{name}={word(value)}" for name, value in options.items() if value is not None]
    return flags + [f"--set={key}={word(value)}" for key, value in (settings or {}).items()]


def _call(words: list[str]) -> None:
    """What the command would print goes to the logger `asc`, which shows nothing unless asked."""
    with (
        tempfile.TemporaryFile("w+", errors="replace") as errors,
        subprocess.Popen(
            [sys.executable, "-P", "-m", "asc", *words],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
            errors="replace",
        ) as process,
    ):
        try:
            for line in process.stdout or ():
                log.info("%s", line.rstrip())
        except BaseException:
            process.kill()
            raise
        if process.wait():
            errors.seek(0)
            raise AscError(errors.read().strip().removeprefix("error: "))
