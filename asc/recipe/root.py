"""The recipe: the folder of scripts and settings, and the user's own code in it."""

import importlib.util
import os
import shutil
import sys
from functools import cache
from pathlib import Path

from asc.base.errors import AscError
from asc.base.files import read_text

_PACKAGE = Path(__file__).parents[1]


@cache
def recipe_root() -> Path:
    """The one whose run.sh was called, else the current folder, else the one that came with us."""
    if named := os.environ.get("ASC_RECIPE"):
        return Path(named).absolute()
    candidates = (Path.cwd(), _PACKAGE / "_recipe", _PACKAGE.parent)
    return next(folder for folder in candidates if (folder / "conf/recipe_files.txt").exists())


def copy_recipe(target: Path) -> None:
    if target.exists() and any(target.iterdir()):
        raise AscError(f"{target} is not empty.")
    root = recipe_root()
    for pattern in read_text(root / "conf/recipe_files.txt").split():
        for source in root.glob(pattern):
            copy = target / source.relative_to(root)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)
            copy.chmod(0o755 if copy.suffix == ".sh" else 0o644)


@cache
def load_own_code() -> None:
    """Run local/systems/*.py and local/corpora/*.py, which register what they define."""
    for kind in "systems", "corpora":
        for path in sorted((recipe_root() / "local" / kind).glob("[!._]*.py")):
            spec = importlib.util.spec_from_file_location(f"local_{kind}_{path.stem}", path)
            assert spec is not None
            module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            try:
                # From the source, since Python's cache misses an edit made within a second.
                exec(compile(path.read_bytes(), path, "exec"), vars(module))
            except Exception as error:
                raise AscError(f"{path} failed to load: {error!r}") from error
