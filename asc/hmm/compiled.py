"""The one way that loops are compiled."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def compiled(function: Function) -> Function:
    """Cached on disk. Sums may be reordered into vectors, but infinities keep their meaning."""
    options = {"fastmath": {"reassoc", "contract", "arcp", "nsz"}, "error_model": "numpy"}
    return cast(Function, numba.njit(cache=True, **options)(function))  # type: ignore[call-overload]
