"""A model's folder: what it is, its classes, and its weights."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from asc.base.arrays import Array
from asc.base.errors import AscError
from asc.base.files import read_json, read_text, write_bytes, write_json, write_lines
from asc.base.settings import Settings
from asc.base.state import children, flatten, read_arrays, restore, write_arrays
from asc.features.source import Source
from asc.scoring.decision import Decision
from asc.systems.chain import Chain, Link
from asc.systems.committee import Committee, Copy
from asc.systems.format_1 import upgraded
from asc.systems.part import Part, is_known

CLASSES_FILE = "classes.txt"
INFO_FILE = "part.json"
ARRAYS_FILE = "model.safetensors"


@dataclass(frozen=True)
class ModelInfo:
    """What a folder holds, what that reads, and what it was built on."""

    folder: Path
    part: Part
    input_folders: tuple[Path, ...] = ()  # of `part.inputs`
    base_folder: Path | None = None
    data_dir: Path | None = None  # that it was trained on
    source: Source | None = None
    feature_settings: Mapping[str, Any] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        """Other folders are named from this one, so that they can all move together."""

        def relative(path: Path | None) -> str | None:
            return os.path.relpath(path, self.folder) if path else None

        return {
            "part": self.part.to_json(),
            "input_folders": [*map(relative, self.input_folders)],
            "base_folder": relative(self.base_folder),
            "data_dir": relative(self.data_dir),
            "source": self.source and asdict(self.source),
            "feature_settings": dict(self.feature_settings),
        }

    @classmethod
    def from_json(cls, folder: Path, stored: Mapping[str, Any]) -> "ModelInfo":
        def path(relative: str) -> Path:
            return Path(os.path.normpath(folder / relative))

        return cls(
            folder,
            Part.from_json(stored["part"]),
            tuple(map(path, stored["input_folders"])),
            stored["base_folder"] and path(stored["base_folder"]),
            stored["data_dir"] and path(stored["data_dir"]),
            stored["source"] and Source(**stored["source"]),
            stored["feature_settings"],
        )

    def write(self) -> None:
        write_json(self.folder / INFO_FILE, self.to_json())

    @classmethod
    def read(cls, folder: Path, settings: Settings) -> "ModelInfo":
        """A folder that doesn't say, as those of 0.1.0 don't, holds the system of its name."""
        if (folder / INFO_FILE).exists():
            try:
                return cls.from_json(folder, read_json(folder / INFO_FILE))
            except (KeyError, TypeError) as error:
                raise AscError(f"{folder / INFO_FILE} is damaged.") from error
        if not is_known(folder.name) or not (folder / CLASSES_FILE).exists():
            advice = " For a model of Kaldi's, see `asc import-kaldi`."
            raise AscError(
                f"{folder} holds no trained model: it has no {INFO_FILE}."
                + advice * (folder / "final.mdl").exists()
            )
        part = Part.default(folder.name, settings)
        return cls(folder, part, tuple(folder.with_name(one.name) for one in part.inputs))

    @property
    def files(self) -> list[str]:
        return [str(self.folder / name) for name in model_files(self.part)]


def _has_own_format(part: Part) -> bool:
    return hasattr(part.system.kind, "load") and not part.copies


def model_files(part: Part) -> tuple[str, ...]:
    """What `load_model` reads, the weights first."""
    return (*(part.system.kind.FILES if _has_own_format(part) else [ARRAYS_FILE]), CLASSES_FILE)


def piece_file(piece: int) -> str:
    return f"pieces/{piece + 1}.safetensors"


def save_model(folder: Path, part: Part, model: Any, classes: Sequence[str]) -> None:
    write_lines(folder / CLASSES_FILE, classes)
    if not _has_own_format(part):
        write_arrays(folder / ARRAYS_FILE, _arrays(model))
    if hasattr(model, "save"):
        model.save(folder, classes)


def load_model(folder: Path, part: Part, settings: Settings) -> Any:
    if _has_own_format(part):
        return part.system.kind.load(folder)
    try:
        return _restore(part, upgraded(read_arrays(folder / ARRAYS_FILE)), settings)
    except (KeyError, IndexError, TypeError) as error:
        raise AscError(f"{folder} does not hold a model of {part.system.name}.") from error


def load_link(folder: Path, part: Part, settings: Settings) -> Link:
    return Link.of(part, load_model(folder, part, settings), settings)


def copy_model(link: Link, folder: Path, target: Path) -> None:
    """Of a model that was loaded from `folder`. Arrays of an earlier format come out in today's."""
    for name in model_files(link.part):
        if name == ARRAYS_FILE:
            write_arrays(target / name, _arrays(link.model))
        else:
            write_bytes(target / name, (folder / name).read_bytes())


def load_classes(folder: Path) -> list[str]:
    return read_text(folder / CLASSES_FILE).split()


def save_piece(folder: Path, piece: int, model: Any) -> None:
    write_arrays(folder / piece_file(piece), _arrays(model))


def load_piece(folder: Path, part: Part, piece: int, settings: Settings) -> Any:
    arrays = upgraded(read_arrays(folder / piece_file(piece)))
    if not part.copies:
        return restore(part.system.kind, arrays)
    model = _restore_copy(part, children(arrays).get("model", {}), settings)
    return Copy(model, arrays["held_out"], arrays["scores"])


def _arrays(model: Any) -> dict[str, Array]:
    if isinstance(model, Chain):
        return flatten({link.part.name: _arrays(link.model) for link in model.links})
    if isinstance(model, Copy):
        return flatten(replace(model, model=_arrays(model.model)))
    if isinstance(model, Committee):
        return flatten(replace(model, copies=[*map(_arrays, model.copies)]))
    return flatten(model)


def _restore(part: Part, arrays: Mapping[str, Array], settings: Settings) -> Any:
    """Type hints cannot say what a chain or a committee holds; the part does."""
    if not part.copies:
        return restore(part.system.kind, arrays)
    groups = children(arrays)
    states = children(groups["copies"])
    copies = [_restore_copy(part, states[str(index)], settings) for index in range(len(states))]
    decision = restore(Decision, groups["decision"])
    return Committee(copies, decision, arrays["held_out"], arrays["held_out_scores"])


def _restore_copy(part: Part, arrays: Mapping[str, Array], settings: Settings) -> Any:
    if not part.member:
        return restore(part.system.kind, arrays)
    groups = children(arrays)

    def link(one: Part) -> Link:
        own = groups.get(one.name) or groups.get(one.system.builds_on, {})  # see `format_1`
        return Link.of(one, _restore(one, own, settings), settings)

    return Chain([*map(link, part.member.walk(training=False))])
