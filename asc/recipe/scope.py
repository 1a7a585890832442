"""Which of the recipe's steps a run is to cover, by --systems and --folds."""

from dataclasses import dataclass
from functools import cached_property

from asc.base.errors import unknown
from asc.base.layout import FULL, Layout
from asc.base.settings import Settings
from asc.features.specs import family_of
from asc.recipe.steps.align import Align
from asc.recipe.steps.decode import Decode
from asc.recipe.steps.features import Features
from asc.recipe.steps.train import Train
from asc.recipe.task import Step
from asc.systems.part import Part, default_systems, features_behind, is_known


@dataclass(frozen=True)
class Scope:
    """It goes by what systems usually need. The runner adds whatever else a step turns out to."""

    settings: Settings
    has_evaluation: bool = False
    packages: bool = True

    @cached_property
    def systems(self) -> list[str]:
        defaults = [*default_systems(), self.settings.model.system]
        return list(dict.fromkeys(self.settings.run.systems or defaults))

    @cached_property
    def splits(self) -> list[str]:
        known = Layout().splits()
        chosen = [f"fold{name}" if name.isdigit() else name for name in self.settings.run.folds]
        for name in {*chosen, self.settings.model.split} - set(known):
            raise unknown("split", name, known)
        return [name for name in known if name in chosen or not chosen]

    @cached_property
    def _parts(self) -> dict[str, Part]:
        names = filter(is_known, [*self.systems, self.settings.model.system])
        return {name: Part.default(name, self.settings, skips_unknown=True) for name in names}

    def parts(self, systems: list[str], *, training: bool) -> list[Part]:
        lasts = (self._parts[name] for name in systems if name in self._parts)
        return [part for last in lasts for part in last.walk(training=training)]

    def _names(self, systems: list[str], *, training: bool) -> set[str]:
        return {*systems, *(part.name for part in self.parts(systems, training=training))}

    def is_tested(self, split: str) -> bool:
        return split != FULL or self.has_evaluation

    def systems_of(self, split: str) -> list[str]:
        """A split with nothing to test on trains only what is to be packaged from it."""
        if split not in self.splits:
            return []
        if self.is_tested(split):
            return self.systems
        options = self.settings.model
        is_packaged = self.packages and options.system in self._names(self.systems, training=True)
        return [options.system] if is_packaged and options.split == split else []

    def families(self, systems: list[str]) -> set[str]:
        return {*map(family_of, features_behind(self.parts(systems, training=True), training=True))}

    def wants(self, step: Step, split: str) -> bool:
        """A line without SPLIT always runs. So does a model of the user's own name, by default."""
        if isinstance(step, Features):
            systems = [name for one in self.splits for name in self.systems_of(one)]
            return step.root in self.families(systems)
        if not split or not isinstance(step, Train | Align | Decode):
            return not split or split in self.splits
        systems, name = self.systems_of(split), step.model.part.name
        is_tested = split in self.splits and self.is_tested(split)
        if not is_known(name) and not self.settings.run.systems and is_tested:
            return True
        if isinstance(step, Align):
            parts = self.parts(systems, training=True)
            return any(part.is_aligned and part.base and part.base.name == name for part in parts)
        if isinstance(step, Decode) and step.data.folder == Layout().test(split):
            used = self._names(systems, training=False)
            return is_tested and not used.isdisjoint([name, step.folder.name])
        return name in self._names(systems, training=True)
