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
