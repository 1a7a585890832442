"""A part's folder. HMMs are Kaldi models; all else is one file of arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from asc.base.arrays import Array
from asc.base.errors import AscError
from asc.base.files import read_text, write_lines
from asc.base.settings import Settings
from asc.base.state import children, flatten, read_arrays, restore, write_arrays
from asc.systems.catalog import Catalog
from asc.systems.chain import Chain
from asc.systems.committee import Committee, Copy
from asc.systems.part import Part

CLASSES_FILE = "classes.txt"
_ARRAYS_FILE = "model.safetensors"
_KALDI_FILES = ("final.mdl", "delta_opts", "cmvn_opts")


def is_kaldi_model(part: Part) -> bool:
    return part.by_scene or part.name == "units"


def model_files(part: Part) -> tuple[str, ...]:
    """What `load_model` reads, the weights first."""
    return (*(_KALDI_FILES if is_kaldi_model(part) else [_ARRAYS_FILE]), CLASSES_FILE)


def piece_file(piece: int) -> str:
    return f"pieces/{piece + 1}.safetensors"


def save_model(folder: Path, part: Part, model: Any, classes: Sequence[str]) -> None:
    write_lines(folder / CLASSES_FILE, classes)
    if not is_kaldi_model(part):
        write_arrays(folder / _ARRAYS_FILE, _arrays(model))
    if hasattr(model, "write_for_kaldi"):
        model.write_for_kaldi(folder, classes)


def load_model(folder: Path, part: Part, settings: Settings) -> Any:
    if is_kaldi_model(part):
        return part.kind.read_from_kaldi(folder)
    try:
        return _restore(part, read_arrays(folder / _ARRAYS_FILE), settings)
    except (KeyError, IndexError, TypeError) as error:
        raise AscError(f"{folder} does not hold a model of {part.name}.") from error


def load_classes(folder: Path) -> list[str]:
    return read_text(folder / CLASSES_FILE).split()


def save_piece(folder: Path, piece: int, model: Any) -> None:
    write_arrays(folder / piece_file(piece), _arrays(model))


def load_piece(folder: Path, part: Part, piece: int, settings: Settings) -> Any:
    arrays = read_arrays(folder / piece_file(piece))
    if part.member is None:
        return restore(part.kind, arrays)
    model = _restore(part.member, children(arrays).get("model", {}), settings)
    return Copy(model, arrays["held_out"], arrays["scores"])


def _arrays(model: Any) -> dict[str, Array]:
    if isinstance(model, Chain):
        return flatten({part.name: _arrays(link) for part, link in model.links})
    if isinstance(model, Copy):
        return flatten(replace(model, model=_arrays(model.model)))
    if isinstance(model, Committee):
        return flatten(replace(model, copies=[*map(_arrays, model.copies)]))
    return flatten(model)


def _restore(part: Part, arrays: Mapping[str, Array], settings: Settings) -> Any:
    """Type hints cannot say what a chain or a committee holds; the catalog does."""
    groups = children(arrays)
    if part.is_chain:
        links = Catalog.of(settings).needed([part.name], training=False)
        return Chain(part.name, [(p, _restore(p, groups.get(p.name, {}), settings)) for p in links])
    if part.member is None:
        return restore(part.kind, arrays)
    states = children(groups["copies"])
    copies = [_restore(part.member, states[str(index)], settings) for index in range(len(states))]
    return Committee(
        copies, float(arrays["sharpness"]), arrays["held_out"], arrays["held_out_scores"]
    )
