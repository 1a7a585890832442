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
_FILE_LIST = "conf/recipe_files.txt"
_SCRIPTS = ("run.sh", "steps")


@cache
def recipe_root() -> Path:
    """The one whose run.sh was called, else the current folder, else the one that came with us."""
    if named := os.environ.get("ASC_RECIPE"):
        return Path(named).absolute()
    return Path.cwd() if Path(_FILE_LIST).exists() else _installed_root()


def _installed_root() -> Path:
    candidates = _PACKAGE / "_recipe", _PACKAGE.parent
    return next(folder for folder in candidates if (folder / _FILE_LIST).exists())


def copy_recipe(target: Path) -> None:
    if target.exists() and any(target.iterdir()):
        raise AscError(f"{target} is not empty.")
    is_outdated = (recipe_root() / "steps/common.sh").exists()
    _copy_missing(_installed_root() if is_outdated else recipe_root(), target)


def upgrade_recipe(target: Path) -> Path:
    """Today's scripts, in a copy of the recipe. Gives the folder that the old ones are moved to."""
    if not (target / _FILE_LIST).exists() or target.samefile(_installed_root()):
        raise AscError(f"{target} is no copy of the recipe.")
    if (backup := target / "old_scripts").exists():
        raise AscError(f"{backup} is from an earlier upgrade. Move it away first.")
    backup.mkdir()
    for name in _SCRIPTS:
        (target / name).rename(backup / name)
    _copy_missing(_installed_root(), target)
    return backup


def _copy_missing(root: Path, target: Path) -> None:
    for pattern in read_text(root / _FILE_LIST).split():
        for source in root.glob(pattern):
            if not (copy := target / source.relative_to(root)).exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, copy)
                copy.chmod(0o755 if copy.suffix == ".sh" else 0o644)


@cache
def load_own_code() -> None:
    """Run the files in local/{features,systems,corpora}, which register what they define."""
    import asc.systems  # noqa: F401  (ours first, so that their names are taken)

    for kind in "features", "systems", "corpora":
        for path in sorted((recipe_root() / "local" / kind).glob("[!._]*.py")):
            spec = importlib.util.spec_from_file_location(f"local_{kind}_{path.stem}", path)
            assert spec is not None
            module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            try:
                # From the source, since Python's cache misses an edit made within a second.
                exec(compile(path.read_bytes(), path, "exec"), vars(module))
            except Exception as error:
                raise AscError(f"{path} failed to load: {error!r}") from error
