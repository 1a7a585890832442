"""Telling damage from an edit, in an output that is no longer as we wrote it."""

from pathlib import Path

from asc.base.errors import AscError
from asc.base.files import read_json
from asc.base.state import read_arrays
from asc.kaldi.model import read_model
from asc.kaldi.tables import read_archive

#: A crash or a full disk leaves whole sectors of zeros. Scores and Gaussians never hold so many.
_ZEROS = bytes(256)


def is_damaged(path: Path) -> bool:
    """An editor or another program leaves a file that can be read."""
    content = path.read_bytes()
    try:
        if path.suffix == ".safetensors":
            read_arrays(path)
        elif path.suffix == ".mdl":
            read_model(path)
        elif path.suffix in (".ark", ".gz"):
            for _ in read_archive(path):
                pass
        elif path.suffix == ".json":
            read_json(path)
    except AscError:
        return True
    return not content or (path.suffix != ".safetensors" and _ZEROS in content)
