"""The one way that loops are compiled."""

import fcntl
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from asc.base.progress import log

Function = TypeVar("Function", bound=Callable[..., object])

# Sums may be reordered into vectors, but infinities keep their meaning.
_OPTIONS = {"fastmath": {"reassoc", "contract", "arcp", "nsz"}, "error_model": "numpy"}


@cache
def _say_uncached() -> None:
    log.info("Notice: each job compiles anew. Set NUMBA_CACHE_DIR to a folder that it can write.")


def compiled(function: Function) -> Function:
    """Cached beside the source or, where that is read-only, in the user's cache folder."""
    try:
        dispatcher = numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # as in a container whose user has no home
        _say_uncached()
        return cast(Function, numba.njit(**_OPTIONS)(function))
    load_or_compile = dispatcher.compile

    def in_turn(signature: Any) -> Any:
        """Of many jobs that start together, one compiles and the others load its result."""
        with Path(dispatcher.stats.cache_path, f"{function.__name__}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            return load_or_compile(signature)

    dispatcher.compile = in_turn
    return cast(Function, dispatcher)
