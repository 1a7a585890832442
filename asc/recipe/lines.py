"""`asc step ...`: the command that the scripts in steps/ call, as a line of the recipe."""

import argparse
import os
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NoReturn

from asc.base.errors import AscError
from asc.base.layout import MEMORY_FILE
from asc.base.settings import Settings, read_assignments
from asc.recipe.work_dir import find_config, read_config_with_paths, with_absolute_paths

SPLIT = "SPLIT"  # stands for each split, as Kaldi's JOB stands for each job
MODEL = "MODEL"  # stands for each model that is trained and not yet decoded

_ARGUMENTS = {
    "prepare": (["data_root"], ["--corpus", "--corpus-dir", "--eval-dir*"]),
    "features": (["data", "feature_dir"], ["--features", "--subsets", "--name"]),
    "train": (["data", "model_dir"], ["--system", "--ali", "--from*"]),
    "align": (["data", "model_dir", "ali_dir"], []),
    "decode": (["data", "model_dir", "decode_dir"], []),
    "report": (["data_root", "exp_root"], []),
    "package": (["data", "model_dir", "package_dir"], []),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise AscError(f"{self.prog}: {message}")


@dataclass(frozen=True)
class Line:
    words: list[str]
    verb: str
    arguments: dict[str, Any]
    overrides: dict[str, Any] = field(default_factory=dict)  # of its --config and --set
    split: str = ""

    @classmethod
    def parse(cls, words: list[str], settings: Settings) -> "Line":
        if not words or words[0] not in _ARGUMENTS:
            raise AscError(f"a step is one of: {', '.join(_ARGUMENTS)}.")
        parser = _Parser(f"asc step {words[0]}", add_help=False)
        folders, options = _ARGUMENTS[words[0]]
        for name in folders:
            parser.add_argument(name, metavar=name.upper())
        for name in *options, "--cmd", "--nj", "--config", "--set*":
            is_list = name.endswith("*")
            action = "append" if is_list else "store"
            parser.add_argument(name.rstrip("*"), action=action, default=[] if is_list else "")
        arguments = vars(parser.parse_args(words[1:]))
        if (nj := arguments["nj"]) and not (nj.isdecimal() and int(nj)):
            raise AscError(f"--nj takes a whole number from 1 up, not '{nj}'.")
        config = arguments["config"]
        from_file = read_config_with_paths(find_config(config)) if config else {}
        assigned = with_absolute_paths(read_assignments(arguments["set"]))
        own = settings.updated(from_file, config).updated(assigned, "--set", typed=False)
        # An option that a script leaves empty is not worth showing.
        following = [*words[1:], "end"]
        words = [word for word, then in zip(words, following, strict=True) if word and then]
        return cls(words, words[0], arguments, own.values([*from_file, *assigned]))

    @property
    def command(self) -> str:
        return shlex.join(["asc", "step", *self.words])

    def path(self, name: str) -> Path:
        return as_path(self.arguments[name])

    def replaced(self, placeholder: str, value: str) -> "Line":
        def put(given: Any) -> Any:
            return (
                [*map(put, given)] if isinstance(given, list) else given.replace(placeholder, value)
            )

        arguments = {name: put(given) for name, given in self.arguments.items()}
        return replace(self, words=put(self.words), arguments=arguments)

    def for_each_split(self, splits: Callable[[], list[str]]) -> Iterator["Line"]:
        """`splits` is a function that lists them, since there are none before stage 0."""
        if not any(SPLIT in word.split("/") for word in self.words):
            yield self
            return
        for split in splits():
            yield replace(self.replaced(SPLIT, split), split=split)


def as_path(word: str | Path) -> Path:
    """One spelling for each folder. Within a work directory it is relative, so that can move."""
    path = Path(os.path.normpath(word))
    if path.is_absolute() and Path(MEMORY_FILE).exists() and path.is_relative_to(Path.cwd()):
        return path.relative_to(Path.cwd())
    return path
