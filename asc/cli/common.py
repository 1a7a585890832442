"""What several commands share."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
Arguments = argparse.Namespace

_MOST_DEFAULT_JOBS = 16


def add_command(
    commands: Commands, name: str, handler: Callable[[Arguments], int | None], *paths: str
) -> argparse.ArgumentParser:
    """Its help is its handler's docstring, and `paths` are its first arguments."""
    doc = handler.__doc__ or ""
    parser = commands.add_parser(name, description=doc)
    parser.set_defaults(handler=handler)
    for path in paths:
        parser.add_argument(path, type=Path, metavar=path.upper())
    return parser


def positive(word: str) -> int:
    if not word.isdecimal() or not int(word):
        raise argparse.ArgumentTypeError(f"'{word}' is not a whole number from 1 up")
    return int(word)


def probability(word: str) -> float:
    if not 0 <= float(word) <= 1:
        raise argparse.ArgumentTypeError(f"{word} is not between 0 and 1")
    return float(word)


def cores() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, _MOST_DEFAULT_JOBS)
