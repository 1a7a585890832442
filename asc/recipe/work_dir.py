"""A run's options, and the work directory that remembers them."""

import os
import shlex
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from asc.base.errors import AscError
from asc.base.files import read_json, write_json, write_text
from asc.base.layout import MEMORY_FILE, Layout
from asc.base.schema import PATH_SETTINGS
from asc.base.settings import Settings, read_assignments, read_config
from asc.base.text import without_folders
from asc.corpora.catalog import find_corpus
from asc.recipe.jobs import check_path_script
from asc.recipe.root import recipe_root
from asc.systems import default_settings

FORMAT = 2
DOWNLOAD = "download"  # as an --eval-dir

_OWN_FOLDERS = ("data", "data/all", "data/full", "data/fold[0-9]*", "feats", "exp")

_RUN_SCRIPT = """#!/usr/bin/env bash
# Runs the recipe in this work directory, with the corpus and settings that it remembers.
here=$(dirname "$0")
. "$here/path.sh"
exec asc run --work-dir "$here" "$@"
"""


@dataclass(frozen=True)
class Options:
    corpus: str | None = None
    corpus_dir: str | None = None
    eval_dir: list[str] = field(default_factory=list)
    work_dir: str | None = None
    stage: int | None = None
    stop_stage: int | None = None
    nj: int = 1
    cmd: str | None = None
    config: str | None = None
    set: list[str] = field(default_factory=list)
    reset_settings: bool = False
    systems: str | None = None
    folds: str | None = None
    skip_bad: bool = False
    packages: bool = True  # a sweep does not, and so spares training on all the data
    shows_idle_stages: bool = True


@dataclass
class Memory:
    """Paths inside the work directory are relative to it, so that it can move."""

    corpus: str
    origin: str  # where the first run started, which Kaldi's relative paths refer to
    corpus_dir: str = ""
    eval_dirs: list[str] = field(default_factory=list)
    config: str = ""
    config_values: dict[str, Any] = field(default_factory=dict)  # in case that file goes
    overrides: dict[str, str] = field(default_factory=dict)
    format: int = FORMAT


@dataclass(frozen=True)
class WorkDir:
    path: Path
    memory: Memory
    settings: Settings

    @classmethod
    def open(cls, options: Options, default_corpus: str = "demo") -> "WorkDir":
        """Checks everything, and writes nothing."""
        path = locate(options, default_corpus)
        check_path_script(path)
        memory = _recall(path, options)
        if options.reset_settings:
            memory = Memory(memory.corpus, memory.origin, memory.corpus_dir)
        for name in set(options.eval_dir) - {DOWNLOAD}:
            _check_apart(path, _existing(name), "evaluation set")
        memory.eval_dirs = [
            name if name == DOWNLOAD else _portable(_existing(name), path)
            for name in options.eval_dir
        ] or memory.eval_dirs
        if options.config:
            memory.config = str(find_config(options.config))
        if memory.config and Path(memory.config).exists():
            memory.config_values = read_config_with_paths(Path(memory.config))
        skip = ["corpus.skip_bad=true"] if options.skip_bad else []
        memory.overrides |= with_absolute_paths(read_assignments([*options.set, *skip]))

        settings = default_settings()
        if (own := recipe_root() / "egs" / memory.corpus / "settings.toml").exists():
            settings = settings.updated(read_config(own), str(own))
        settings = settings.updated(memory.config_values, memory.config)
        settings = settings.updated(memory.overrides, "--set", typed=False)
        chosen = {"run.systems": options.systems, "run.folds": options.folds}
        given = {key: value for key, value in chosen.items() if value is not None}
        settings = settings.updated(given, "options", typed=False)
        return cls(path, memory, settings)

    def save(self) -> None:
        write_json(self.path / MEMORY_FILE, asdict(self.memory))
        if not (script := self.path / "run.sh").exists():
            write_text(script, _RUN_SCRIPT)
            script.chmod(0o755)

    def command(self) -> str:
        """The command that would make this work directory afresh, given the files that it names."""
        memory = self.memory
        words = ["./run.sh", "--corpus", memory.corpus]
        if memory.corpus_dir:
            words += ["--corpus-dir", without_folders(memory.corpus_dir)]
        for folder in memory.eval_dirs:
            words += ["--eval-dir", without_folders(folder)]
        if memory.config:
            words += ["--config", without_folders(memory.config.removeprefix(f"{recipe_root()}/"))]
        for key, value in memory.overrides.items():
            words += ["--set", f"{key}={shared_value(key, value)}"]
        return shlex.join(words)


def shared_value(key: str, value: Any) -> Any:
    """A setting as reports show it. They get passed on, and a path or a URL can name its owner."""
    if key in PATH_SETTINGS:
        return without_folders(value)
    return "URL" if key == "corpus.mirror" and value else value


def locate(options: Options, default_corpus: str) -> Path:
    here = Path.cwd()
    if options.work_dir:
        return _absolute(options.work_dir)
    if (here / MEMORY_FILE).exists():
        return here
    if (here / "path.sh").exists() and not (here / "conf/recipe_files.txt").exists():
        return here / "exp" / "asc"  # a Kaldi recipe has its own data/, exp/ and path.sh
    base = recipe_root() if "ASC_RECIPE" in os.environ else here
    return base / "egs" / find_corpus(options.corpus or default_corpus).name


def _recall(path: Path, options: Options) -> Memory:
    if (path / MEMORY_FILE).exists():
        stored = read_json(path / MEMORY_FILE)
        if stored.get("format") not in range(1, FORMAT + 1):
            raise AscError(f"{path} was made by a newer version of asc. Upgrade to use it.")
        memory = Memory(**stored)
    else:
        memory = Memory(find_corpus(options.corpus or "demo").name, str(Path.cwd()))
    elsewhere = "Choose another --work-dir."
    if options.corpus not in (None, memory.corpus):
        raise AscError(f"{path} holds work on {memory.corpus}, not {options.corpus}. {elsewhere}")
    if options.corpus_dir:
        if not options.corpus and memory.corpus == "demo":
            raise AscError("--corpus-dir needs --corpus, such as --corpus folder.")
        new, old = _existing(options.corpus_dir), path / memory.corpus_dir
        # A corpus that has moved is still the same one, and so is one that never got through.
        is_bound = (
            memory.corpus_dir and old.exists() and (Layout.of(path).corpus / "utt2spk").exists()
        )
        if is_bound and not old.samefile(new):
            raise AscError(f"{path} holds work on {old}, not {new}. {elsewhere}")
        _check_apart(path, new, "corpus")
        if memory.corpus_dir != _portable(new, path):
            memory.corpus_dir, memory.origin = _portable(new, path), str(Path.cwd())
    return memory


def _check_apart(work_dir: Path, given: Path, what: str) -> None:
    """The user's data may lie in the work directory, but not where the recipe writes."""
    work_dir, given = work_dir.resolve(), given.resolve()
    advice = "which is never written to. Choose another --work-dir."
    if work_dir.is_relative_to(given):
        raise AscError(f"{work_dir} lies inside the {what}, {advice}")
    folder = given.parent if given.is_file() else given
    for name in _OWN_FOLDERS if not (work_dir / MEMORY_FILE).exists() else ():
        for own in (path.resolve() for path in work_dir.glob(name)):
            if folder == own or (name != "data" and folder.is_relative_to(own)):
                raise AscError(f"{work_dir} would keep its files in {own}, the {what}, {advice}")


def _absolute(name: str | Path) -> Path:
    """As the shell means it, where .. follows a link's target."""
    path = Path(name).absolute()
    return path.resolve() if ".." in path.parts else path


def _existing(name: str | Path) -> Path:
    if not Path(name).exists():
        raise AscError(f"{name} does not exist.")
    return _absolute(name)


def _portable(path: Path, work_dir: Path) -> str:
    return str(path.relative_to(work_dir) if path.is_relative_to(work_dir) else path)


def find_config(name: str) -> Path:
    """Such as conf/paper.toml, from the current folder or the recipe's."""
    return _existing(next(filter(Path.exists, (Path(name), recipe_root() / name)), name))


def read_config_with_paths(path: Path) -> dict[str, Any]:
    return with_absolute_paths(read_config(path))


def with_absolute_paths(values: dict[str, Any]) -> dict[str, Any]:
    named = (key for key in PATH_SETTINGS if values.get(key) and Path(str(values[key])).exists())
    return values | {key: str(_absolute(values[key])) for key in named}
