"""The tasks of stages 1 to 10, derived from the catalog."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path

from asc.base.errors import AscError, unknown
from asc.base.files import file_digest, read_text
from asc.base.settings import Settings
from asc.features.source import SOURCE_FILE
from asc.features.specs import SPECS, family, family_of
from asc.recipe.extraction import archive_path
from asc.recipe.part_tasks import piece_archive
from asc.recipe.stamps import Stamps, Task
from asc.recipe.streams import ALIGNMENT_FILES, TRAINING_TABLES, Streams
from asc.systems import store
from asc.systems.catalog import ALIGNERS, Catalog
from asc.systems.part import Part

CLASSES = "data/classes.txt"
FULL = "full"


@dataclass(frozen=True)
class Plan:
    """Made once stage 0 is done, since it reads the data directories."""

    settings: Settings
    has_evaluation: bool
    stamps: Stamps
    packages: bool = True
    _streams: dict[tuple[str, str], Streams] = field(default_factory=dict)
    _current: dict[Path, bool] = field(default_factory=dict)

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog.of(self.settings)

    @cached_property
    def folds(self) -> list[str]:
        return read_text(Path("data/folds.txt")).split()

    @cached_property
    def systems(self) -> list[str]:
        defaults = [*self.catalog.default_systems, self.settings.model.system]
        return list(dict.fromkeys(self.settings.run.systems or defaults))

    @cached_property
    def splits(self) -> list[str]:
        known = [*self.folds, FULL]
        chosen = [f"fold{name}" if name.isdigit() else name for name in self.settings.run.folds]
        for name in {*chosen, self.settings.model.split} - set(known):
            raise unknown("split", name, known)
        return [name for name in known if name in chosen or not chosen]

    @property
    def packaged(self) -> str | None:
        """The system that stage 10 packages, if this run trains it."""
        options = self.settings.model
        is_trained = self.catalog.system(options.system) in self.catalog.needed(self.systems)
        return (
            options.system
            if self.packages and is_trained and options.split in self.splits
            else None
        )

    def is_tested(self, split: str) -> bool:
        return split != FULL or self.has_evaluation

    def systems_of(self, split: str) -> list[str]:
        if self.is_tested(split):
            return self.systems
        return [self.packaged] if self.packaged and self.settings.model.split == FULL else []

    def streams(self, split: str, role: str) -> Streams:
        if (split, role) not in self._streams:
            folders = Path("data", split, role), Path("exp", split)
            self._streams[split, role] = Streams(*folders, self.settings)
        return self._streams[split, role]

    def stage(self, number: int) -> list[Task]:
        if number == 1:
            systems = [system for split in self.splits for system in self.systems_of(split)]
            return list(self.feature_tasks(self.catalog.features(systems)))
        return [
            task
            for split in self.splits
            for stage, task in self.part_tasks(split, self.systems_of(split))
            if stage == number
        ]

    def feature_tasks(self, names: Sequence[str]) -> Iterator[Task]:
        front_end = self.streams(FULL, "train").front_end
        roots = dict.fromkeys(family_of(name) for name in names if not front_end.is_given(name))
        families = {root: [n for n in family(root) if not front_end.is_given(n)] for root in roots}
        tested = [f"data/{fold}/{role}" for fold in self.folds for role in ("train", "test")]
        indexed = {"all": ["data/all", "data/full/train", *tested]}
        indexed |= {"eval": ["data/full/test"]} if self.has_evaluation else {}
        for group, data_dirs in indexed.items():
            count = int(read_text(Path(f"data/pieces/{group}/num_jobs")))
            pieces = [f"{group}.{number + 1}" for number in range(count)]
            for root, made in families.items():
                values = self.settings.values(key for name in made for key in SPECS[name].settings)
                for piece in pieces:
                    folder = f"data/pieces/{piece.replace('.', '/')}"
                    tables = ("wav.scp", "segments", "feats.scp", "utt2hash", SOURCE_FILE)
                    yield Task(
                        "features_nnet" if root == "embedding" else "features",
                        "feats",
                        f"{root}_{piece}",
                        ["extract", root, folder, "feats", piece],
                        [f"{folder}/{table}" for table in tables] + self._model_folder(root),
                        [str(archive_path("feats", name, piece)) for name in made],
                        values,
                    )
            for name in chain(*families.values()):
                archives = [str(archive_path("feats", name, piece)) for piece in pieces]
                files = (front_end.index_name(name), f"{name}.sum")
                yield Task(
                    "index",
                    "feats",
                    f"index_{name}_{group}",
                    ["index", name, *archives, "--data", *data_dirs],
                    [*archives, *(f"{folder}/utt2spk" for folder in data_dirs)],
                    [f"{folder}/{file}" for folder in data_dirs for file in files],
                )

    def _model_folder(self, root: str) -> list[str]:
        folder = Path(self.settings.embed.model)
        is_local = root == "embedding" and folder.is_absolute() and folder.is_dir()
        return (
            [str(path) for path in sorted(folder.iterdir()) if path.is_file()] if is_local else []
        )

    def part_tasks(self, split: str, systems: Sequence[str]) -> Iterator[tuple[int, Task]]:
        """Each task with its stage, after all that it depends on."""
        train = self.streams(split, "train")
        parts = self.catalog.needed(systems)
        trained_on = {name for part in parts for name in part.training_streams}
        used = self.catalog.needed(systems, training=False) if self.is_tested(split) else []
        for part in parts:
            yield from ((part.stage, task) for task in self._train(train, part))
            for name in (
                name for name in ALIGNERS if ALIGNERS[name] == part.name and name in trained_on
            ):
                yield from ((3, task) for task in self._align(train, part, name))
            roles = ["train"] if part.name in trained_on else []
            if part in used:
                roles.append("test")
            for role in roles:
                yield from (
                    (part.use_stage, t) for t in self._apply(self.streams(split, role), part)
                )

    def _values(self, part: Part, names: Sequence[str]) -> dict[str, object]:
        own = {str(part.own_file.name): file_digest(part.own_file)} if part.own_file else {}
        return self.settings.values(filter(None, names)) | own

    def _train(self, train: Streams, part: Part) -> Iterator[Task]:
        folder = train.exp_dir / part.name
        command = ["train-part", part.name, str(train.data_dir), str(train.exp_dir)]
        inputs = [str(train.data_dir / table) for table in TRAINING_TABLES]
        inputs += train.files(part.training_streams)
        inputs += [
            file for name in part.builds_on for file in train.model_files(self.catalog.parts[name])
        ]
        values = self._values(part, ["run.seed", *part.settings, part.variants])
        count, cost = part.pieces(len(train.classes), self.settings), part.cost * train.seconds
        queue, outputs = _queue("train", part), train.model_files(part)
        whole = Task(queue, str(folder), "train", command, inputs, outputs, values, cost)
        if not count or self.stamps.is_users(whole):
            yield whole
            return
        pieces = [str(folder / store.piece_file(piece)) for piece in range(count)]
        for number, file in enumerate(pieces, 1):
            words = [*command, "--piece", str(number)]
            yield Task(
                queue, str(folder), f"train.{number}", words, inputs, [file], values, cost / count
            )
        join = f"join_{part.step}"
        yield Task(
            join, str(folder), "train", [*command, "--join"], inputs + pieces, outputs, values
        )

    def _align(self, train: Streams, part: Part, name: str) -> Iterator[Task]:
        folder, count = str(train.exp_dir / "ali"), train.pieces(part)
        command = ["align", str(train.data_dir), str(train.exp_dir / part.name), folder]
        if name == "subclasses":
            command.append("--subclasses")
        inputs = [
            str(train.data_dir / "utt2label"),
            *train.files(part.reads),
            *train.model_files(part),
        ]
        for piece in range(1, count + 1):
            yield Task(
                "align",
                folder,
                f"{ALIGNMENT_FILES[name]}.{piece}",
                [*command, "--piece", f"{piece}/{count}"],
                inputs,
                [str(train.alignment(name, piece))],
                cost=part.cost,
            )

    def _apply(self, streams: Streams, part: Part) -> Iterator[Task]:
        folder, role, count = (
            str(streams.exp_dir / part.name),
            streams.data_dir.name,
            streams.pieces(part),
        )
        command = ["apply-part", part.name, str(streams.data_dir), str(streams.exp_dir)]
        inputs = [CLASSES, *streams.files(part.reads), *streams.model_files(part)]
        values, queue = self._values(part, part.use_settings), _queue("apply", part)
        outputs = [str(streams.archive(name)) for name in part.gives]
        whole = Task(queue, folder, f"apply_{role}", command, inputs, outputs, values, part.cost)
        if count == 1 or self.stamps.is_users(whole):
            yield whole
            return
        pieces = []
        for piece in range(1, count + 1):
            files = [str(piece_archive(streams, part, name, piece)) for name in part.gives]
            words = [*command, "--piece", f"{piece}/{count}"]
            yield Task(
                queue, folder, f"apply_{role}.{piece}", words, inputs, files, values, part.cost
            )
            pieces += files
        words = [*command, "--join", str(count)]
        yield Task("collect", folder, whole.name, words, [CLASSES, *pieces], outputs)

    def finished_systems(self, split: str) -> list[str]:
        """Those of this run, and any other whose scores are current with everything behind them."""
        chosen = self.catalog.needed(
            self.systems_of(split) if split in self.splits else [], training=False
        )
        return [
            name
            for name in self.catalog.systems
            if self.catalog.giver(name) in chosen or self._is_current(split, name)
        ]

    def _is_current(self, split: str, system: str) -> bool:
        if not self.streams(split, "test").archive(system).exists():
            return False
        try:
            tasks = [*self.feature_tasks(self.catalog.features([system]))]
        except AscError:  # it needs audio, and the corpus is now features
            return False
        tasks += [task for _, task in self.part_tasks(split, [system])]
        for task in (task for task in tasks if task.stamp not in self._current):
            self._current[task.stamp] = self.stamps.is_current(task)
        return all(self._current[task.stamp] for task in tasks)


def _queue(verb: str, part: Part) -> str:
    """Networks have lists of their own, which go to a GPU queue where there is one."""
    if part.step in ("vote", "fusion"):
        return part.step
    return f"{verb}_{part.step}" + ("_nnet" if part.is_network else "")
