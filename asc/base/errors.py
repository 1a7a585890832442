"""Errors that a user can act on. The command line prints them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class AscError(Exception):
    """Names the place and the cause and, where there is one, the remedy."""


def unknown(kind: str, name: str, known: Iterable[str]) -> AscError:
    """The error for a misspelt name, with the nearest valid one."""
    choices = list(known)
    if nearest := get_close_matches(name, choices, n=1):
        return AscError(f"unknown {kind} '{name}'. Did you mean '{nearest[0]}'?")
    return AscError(f"unknown {kind} '{name}'. Choose from: {', '.join(choices)}.")


def describe(error: BaseException) -> str:
    """The message for what a user can remedy. Empty for a fault of ours, which gets a traceback."""
    if isinstance(error, AscError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return (f"{error.filename}: " if error.filename else "") + f"{error.strerror}."
    if (
        isinstance(error, MemoryError)
        or "allocate memory" in str(error)
        or "out of memory" in str(error)
    ):
        return "ran out of memory. Run fewer jobs at once with --nj, or ask the queue for more."
    return ""
