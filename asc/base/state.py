"""A dataclass of arrays as one flat mapping, and that mapping as a file that holds no code."""

import zlib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from asc.base.arrays import Array
from asc.base.errors import AscError
from asc.base.files import write_bytes

_CHECKSUM = ".checksum"


def flatten(value: Any, path: str = "") -> dict[str, Array]:
    """Fields may be arrays, numbers, text, dataclasses, and lists or dicts of these."""
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    elif isinstance(value, list | tuple):
        value = {str(index): item for index, item in enumerate(value)}
    elif isinstance(value, str):
        value = np.frombuffer(value.encode(), np.uint8)
    if isinstance(value, Mapping):
        parts = (flatten(item, f"{path}{name}/") for name, item in value.items())
        return {key: array for part in parts for key, array in part.items()}
    array = np.asarray(value, order="C")
    if array.dtype.kind not in "biuf":
        raise AscError(
            f"the field '{path[:-1]}' cannot be stored: only numbers, text and arrays can."
        )
    return {path[:-1]: array}


def children(arrays: Mapping[str, Array]) -> dict[str, dict[str, Array]]:
    """Split a flat mapping by the first name in each key."""
    groups: dict[str, dict[str, Array]] = {}
    for key, array in arrays.items():
        name, _, rest = key.partition("/")
        groups.setdefault(name, {})[rest] = array
    return groups


def restore(kind: Any, arrays: Mapping[str, Array]) -> Any:
    """The inverse of `flatten`, led by the type hints of `kind`."""
    if kind is str:
        return arrays[""].tobytes().decode()
    if "" in arrays:
        return kind(arrays[""].item()) if kind in (int, float, bool) else arrays[""]
    groups = children(arrays)
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind)
        names = [field.name for field in fields(kind)]
        return kind(**{name: restore(hints[name], groups.get(name, {})) for name in names})
    if get_origin(kind) in (dict, Mapping):
        return {name: restore(get_args(kind)[1], group) for name, group in groups.items()}
    return [restore(get_args(kind)[0], groups[str(index)]) for index in range(len(groups))]


def write_arrays(path: Path, arrays: dict[str, Array], *, at_once: bool = False) -> None:
    write_bytes(path, save(arrays | {_CHECKSUM: _checksum(arrays)}), at_once=at_once)


def read_arrays(path: Path) -> dict[str, Array]:
    try:
        arrays = load(path.read_bytes())
    except (SafetensorError, KeyError) as error:
        raise AscError(f"{path} is damaged: {error}") from error
    if _CHECKSUM in arrays and arrays.pop(_CHECKSUM) != _checksum(arrays):
        raise AscError(f"{path} is damaged: its numbers have changed since it was written.")
    return arrays


def _checksum(arrays: Mapping[str, Array]) -> Array:
    return np.array(sum(zlib.crc32(array.tobytes()) for array in arrays.values()), np.int64)
