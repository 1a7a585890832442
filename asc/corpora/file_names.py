"""Finding the file that a list means, where its name is spelt a little differently on disk."""

import os
import unicodedata
from collections import defaultdict
from pathlib import Path

from asc.base.errors import AscError
from asc.corpora.listing import is_audio


def composed(name: str) -> str:
    """macOS stores an é as an e and an accent. Nearly everything else has one character."""
    return unicodedata.normalize("NFC", name)


class FileFinder:
    """Lists each folder once."""

    def __init__(self) -> None:
        self._folders: dict[Path, dict[str, list[str]]] = {}

    def find(self, path: Path) -> Path:
        """The path as it is on disk, which may add an audio suffix. Else it comes back as given."""
        if os.path.lexists(path) or path == path.parent:
            return path
        folder = self.find(path.parent)
        matches = self._names_in(folder).get(composed(path.name), [path.name])
        if len(matches) > 1:
            raise AscError(f"could be {' or '.join(sorted(matches))}")
        return folder / matches[0]

    def _names_in(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._folders:
            names = self._folders[folder] = defaultdict(list)
            for name in os.listdir(folder) if os.path.isdir(folder) else ():
                names[composed(name)].append(name)
                if is_audio(name):
                    names[composed(os.path.splitext(name)[0])].append(name)
        return self._folders[folder]
