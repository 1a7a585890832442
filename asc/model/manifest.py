"""model.json: what a model's folder holds, and the digests that show it is whole."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from asc.base.errors import AscError
from asc.base.files import file_digest, read_json, value_digest, write_json
from asc.base.labels import printed_label

MANIFEST = "model.json"
FORMAT = 2


@dataclass(frozen=True)
class Manifest:
    system: str
    classes: list[str]  # the user's own names, in the order of the scores
    source: dict[str, Any]
    settings: dict[str, Any]  # all that scoring reads
    window: float  # seconds of a typical training clip
    is_calibrated: bool
    files: dict[str, str]  # path to digest
    part: dict[str, Any] | None = None  # what it is made of; format 1 has only `system`

    @property
    def digest(self) -> str:
        return value_digest({key: value for key, value in vars(self).items() if value is not None})

    @property
    def labels(self) -> list[str]:
        """The classes as predictions name them."""
        return [*map(printed_label, self.classes)]

    def write(self, folder: Path) -> None:
        write_json(folder / MANIFEST, {"format": FORMAT, **asdict(self), "digest": self.digest})

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        manifest = cls.read_alone(folder)
        for name, digest in manifest.files.items():
            if not (folder / name).is_file() or file_digest(folder / name) != digest:
                raise AscError(f"{folder} is damaged: {name} is missing or has changed.")
        return manifest

    @classmethod
    def read_alone(cls, folder: Path) -> "Manifest":
        """Without a look at the files that it lists."""
        if not (folder / MANIFEST).is_file():
            raise AscError(f"{folder} is not a model: it has no {MANIFEST}.")
        stored = read_json(folder / MANIFEST)
        try:
            if (version := stored.pop("format")) > FORMAT:
                raise AscError(
                    f"{folder} has model format {version}, which is newer than this version of "
                    f"asc reads ({FORMAT}). Upgrade asc."
                )
            digest = stored.pop("digest")
            manifest = cls(**stored)
            is_whole = digest == manifest.digest
        except (AttributeError, KeyError, TypeError):
            is_whole = False
        if not is_whole:
            raise AscError(f"{folder / MANIFEST} is damaged, or was edited.")
        return manifest
