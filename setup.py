"""Puts a copy of the recipe inside the wheel. All else is in pyproject.toml."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

ROOT = Path(__file__).parent


class BuildWithRecipe(build_py):
    def run(self) -> None:
        super().run()
        recipe = Path(self.build_lib, "asc", "_recipe")
        shutil.rmtree(recipe, ignore_errors=True)
        for pattern in (ROOT / "conf" / "recipe_files.txt").read_text().split():
            for source in ROOT.glob(pattern):
                copy = recipe / source.relative_to(ROOT)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(source, copy)


setup(cmdclass={"build_py": BuildWithRecipe})
