"""From lines of the recipe to steps. It remembers which step makes which folder."""

import glob
import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from asc.base.errors import AscError, unknown
from asc.base.files import value_digest
from asc.base.layout import Layout
from asc.base.settings import Settings
from asc.corpora.catalog import find_corpus
from asc.features.specs import FEATURES, family_of
from asc.kaldi.data_dir import make_tokens
from asc.recipe.data_set import DataSet
from asc.recipe.lines import MODEL, Line, as_path
from asc.recipe.stamps import read_stamp
from asc.recipe.steps.align import Align
from asc.recipe.steps.decode import STAMP, Decode, outputs_file
from asc.recipe.steps.features import Features
from asc.recipe.steps.final import Package, Report
from asc.recipe.steps.listing import Prepare
from asc.recipe.steps.pieces import Pieces
from asc.recipe.steps.train import Train
from asc.recipe.task import Step
from asc.recipe.work_dir import WorkDir
from asc.systems.contract import ALIGNMENTS, SYSTEMS, System, find_system
from asc.systems.part import Part
from asc.systems.store import INFO_FILE, ModelInfo

_INPUTS = "inputs"  # the folder for what a step has to decode on its way


class Planner:
    def __init__(
        self, settings: Settings, work: WorkDir | None, is_current: Callable[[Step], bool]
    ) -> None:
        self._settings = settings
        self._work = work
        self._is_current = is_current
        self.makers: dict[Path, Train | Align] = {}
        self._decodes: list[Decode] = []
        self._families: dict[tuple[Path, str], Features] = {}
        self._data: dict[str, DataSet] = {}

    def steps(self, line: Line) -> list[Step]:
        """Of a line whose SPLIT has been filled in."""
        return list(getattr(self, f"_{line.verb}")(line))

    def _common(self, line: Line) -> dict[str, Any]:
        return {"settings": self._settings.updated(line.overrides, ""), "command": line.command}

    def _data_set(self, folder: Path, line: Line) -> DataSet:
        """Its tables are read once for all lines, unless a command between them changes one."""
        data = DataSet(folder, self._settings.updated(line.overrides, ""))
        times = [os.stat(name).st_mtime_ns for name in data.label_files() if os.path.exists(name)]
        return self._data.setdefault(json.dumps([str(folder), times, line.overrides]), data)

    def _model(self, folder: Path) -> ModelInfo:
        maker = self.makers.get(folder)
        return maker.model if maker else ModelInfo.read(folder, self._settings)

    def _needs(self, data: Path, features: list[str], *folders: Path | None) -> list[Step]:
        families = (self._families.get((data, family_of(name))) for name in features)
        makers = (self.makers.get(folder) for folder in folders if folder)
        return [step for step in (*families, *makers) if step]

    def _prepare(self, line: Line) -> Iterator[Step]:
        given, memory = line.arguments, self._work and self._work.memory
        if memory and not given["corpus"] and not given["corpus_dir"]:
            name, folder, origin = memory.corpus, memory.corpus_dir, Path(memory.origin)
        else:
            name, folder, origin = given["corpus"] or "folder", given["corpus_dir"], Path.cwd()
        yield Prepare(
            **self._common(line),
            layout=Layout(line.path("data_root")),
            corpus=find_corpus(name),
            corpus_dir=folder,
            eval_dirs=given["eval_dir"] or (memory.eval_dirs if memory else []),
            origin=origin,
        )

    def _features(self, line: Line) -> Iterator[Step]:
        data, folder = line.path("data"), line.path("feature_dir")
        # As in Kaldi, an index names its archives in full, unless both lie in a work directory.
        folder = folder if self._work else folder.absolute()
        name = line.arguments["name"] or _name_of_set(data)
        pieces = Pieces(**self._common(line), data_dir=data, feature_dir=folder, name=name)
        matches = (match for one in line.arguments["subsets"].split() for match in glob.glob(one))
        subsets = [as_path(one) for one in sorted(matches) if Path(one, "utt2spk").exists()]
        named = [name for name in line.arguments["features"].split(",") if name]
        for name in set(named) - FEATURES.keys():
            raise unknown("feature", name, FEATURES)
        for root in dict.fromkeys(map(family_of, named or FEATURES)):
            step = Features(
                **self._common(line), root=root, pieces=pieces, subsets=subsets, needs=[pieces]
            )
            self._families |= {(one, root): step for one in (data, *subsets)}
            yield step

    def _train(self, line: Line) -> Iterator[Step]:
        folder, given = line.path("model_dir"), [*map(as_path, line.arguments["from"])]
        ali = line.path("ali") if line.arguments["ali"] else None
        name = line.arguments["system"]
        system = _learner_of(self._model(ali)) if ali and not name else find_system(name)
        base = None
        if system.builds_on:
            if ALIGNMENTS in system.trains_on and not ali:
                raise AscError(f"{system.name} learns from alignments. Name them with --ali.")
            base = self._model(
                ali or (given.pop(0) if given else folder.with_name(system.builds_on))
            )
        elif ali:
            raise AscError(f"{system.name} takes no alignments.")
        names = system.default_inputs(self._common(line)["settings"])
        inputs = [self._model(one) for one in given or map(folder.with_name, names)]
        if system.members:
            inputs = [self._calibrated(one, line) for one in inputs]
            yield from (self.makers[one.folder] for one in inputs if one.part.member)
        part = Part(
            folder.name, system, {}, tuple(one.part for one in inputs), base.part if base else None
        )
        _check_wiring(part, names)
        folders = tuple(one.folder for one in inputs)
        yield self._add_train(
            ModelInfo(folder, _with_overrides(part, line), folders, base.folder if base else None),
            line.path("data"),
            line,
        )

    def _calibrated(self, model: ModelInfo, line: Line) -> ModelInfo:
        if (part := model.part.calibrated()) is model.part:
            return model
        folder = model.folder.with_name(part.name)
        if folder not in self.makers:
            self._add_train(ModelInfo(folder, _with_overrides(part, line)), line.path("data"), line)
        return self.makers[folder].model

    def _add_train(self, model: ModelInfo, data: Path, line: Line) -> Train:
        if model.folder in self.makers:
            raise AscError(
                f"two lines of the recipe write {model.folder}. Give each its own folder."
            )
        # Scores on the very clips that a model was trained on would mislead, so none are given.
        decodes = {
            part.stream: self._decoded(self._model(folder), data, model.folder, line)
            for part, folder in zip(model.part.inputs, model.input_folders, strict=True)
            if not part.system.gives_scores
        }
        features = model.part.features(training=True)
        needs = self._needs(data, features, model.base_folder, *model.input_folders)
        step = self.makers[model.folder] = Train(
            **self._common(line),
            needs=[*needs, *decodes.values()],
            data=self._data_set(data, line),
            model=model,
            decoded={name: one.folder for name, one in decodes.items()},
        )
        return step

    def _align(self, line: Line) -> Iterator[Step]:
        data, aligner = line.path("data"), self._model(line.path("model_dir"))
        if (folder := line.path("ali_dir")) == aligner.folder:
            raise AscError(f"alignments need a folder of their own, such as {folder}_ali.")
        self.makers[folder] = Align(
            **self._common(line),
            needs=self._needs(data, aligner.part.features(training=False), aligner.folder),
            data=self._data_set(data, line),
            aligner=aligner,
            folder=folder,
        )
        yield self.makers[folder]

    def _decode(self, line: Line) -> Iterator[Step]:
        data, pattern = line.path("data"), line.path("model_dir")
        if pattern.name != MODEL:
            yield self._add_decode(self._model(pattern), data, line.path("decode_dir"), line)
            return
        trained = [folder for folder, step in self.makers.items() if isinstance(step, Train)]
        on_disk = [path.parent for path in sorted(pattern.parent.glob(f"*/{INFO_FILE}"))]
        for folder in trained or [one for one in on_disk if not (one / "num_jobs").exists()]:
            own, model = line.replaced(MODEL, folder.name), self._model(folder)
            is_new = all(one.folder != own.path("decode_dir") for one in self._decodes)
            if folder.parent == pattern.parent and model.part.system.gives_scores and is_new:
                yield self._add_decode(model, data, own.path("decode_dir"), own)

    def _decoded(self, model: ModelInfo, data: Path, reader: Path, line: Line) -> Decode:
        """An earlier line's decoding, or else one inside the folder of the step that reads it."""
        for step in self._decodes:
            if (step.model.folder, step.data.folder) == (model.folder, data):
                return step
        return self._add_decode(model, data, reader / _INPUTS / model.part.name, line)

    def _add_decode(self, model: ModelInfo, data: Path, folder: Path, line: Line) -> Decode:
        if any(one.folder == folder and one.data.folder != data for one in self._decodes):
            raise AscError(
                f"two lines decode different sets into {folder}. Give each its own folder."
            )
        decodes = {
            part.stream: self._decoded(self._model(own), data, folder, line)
            for part, own in zip(model.part.inputs, model.input_folders, strict=True)
        }
        step = Decode(
            **self._common(line),
            needs=[
                *self._needs(data, model.part.features(training=False), model.folder),
                *decodes.values(),
            ],
            data=self._data_set(data, line),
            model=replace(model, part=_with_overrides(model.part, line, training=False)),
            folder=folder,
            decoded={name: one.folder for name, one in decodes.items()},
            class_list=Layout().classes if self._work else None,
        )
        self._decodes.append(step)
        return step

    def _report(self, line: Line) -> Iterator[Step]:
        layout = Layout(line.path("data_root"), line.path("exp_root"))
        has_evaluation = self._work.memory.eval_dirs if self._work else layout.evaluation.exists()
        splits = layout.splits() if has_evaluation else layout.splits()[:-1]
        rows = {split: self._rows(layout, split, line) for split in splits}
        yield Report(
            **self._common(line),
            layout=layout,
            corpus=self._work.memory.corpus if self._work else "kaldi",
            shown_command=self._work.command() if self._work else line.command,
            rows={split: own for split, own in rows.items() if own},
        )

    def _rows(self, layout: Layout, split: str, line: Line) -> dict[str, Decode]:
        """Every decoding of the split's test set that is current, also one that was run by hand."""
        top, test = layout.exp / split, layout.test(split)
        for stamp in sorted([*top.glob(f"*/{STAMP}"), *top.glob(f"*/*/{STAMP}")]):
            _, called = read_stamp(stamp).get("call", ("", {}))
            is_new = all(str(one.folder) != called.get("folder") for one in self._decodes)
            if is_new and (called.get("data"), called.get("folder")) == (
                str(test),
                str(stamp.parents[1]),
            ):
                self._recall(called, line)
        rows: dict[str, Decode] = {}
        for step in self._decodes:
            part = step.model.part
            is_wanted = step.data.folder == test and part.system.gives_scores
            is_there = outputs_file(step.folder, part).exists() and _INPUTS not in step.folder.parts
            if is_wanted and is_there and self._is_current(step):
                inside = step.folder.is_relative_to(top)
                words = step.folder.relative_to(top).parts if inside else (step.folder.name,)
                name = words[0] if words[-1].startswith("decode") else "_".join(words)
                rows["_".join(words) if name in rows else name] = step
        return rows

    def _recall(self, called: dict[str, Any], line: Line) -> None:
        """The steps of a decoding that no line asks for, as its stamp and its model tell them."""
        with suppress(AscError):  # its model, or that model's system, is gone
            model = self._model(Path(called["model"]))
            if model.folder not in self.makers and model.data_dir:
                self._add_train(model, model.data_dir, line)
            model = replace(
                model, part=replace(model.part, overrides=called["part"].get("overrides", {}))
            )
            self._add_decode(model, Path(called["data"]), Path(called["folder"]), line)

    def _package(self, line: Line) -> Iterator[Step]:
        yield Package(
            **self._common(line),
            data=self._data_set(line.path("data"), line),
            model=self._model(line.path("model_dir")),
            target=line.path("package_dir"),
        )


def _name_of_set(data: Path) -> str:
    """data/fold1/test and data/fold2/test may share one folder of archives."""
    if data.is_absolute() or ".." in data.parts:
        name = f"{data.name}_{value_digest(str(data.resolve()))[:8]}"
    else:
        name = "_".join(data.parts[data.parts[:1] == ("data",) :])
    return make_tokens({name: name.replace(".", "_")})[name]


def _learner_of(aligner: ModelInfo) -> System:
    """The alignments decide the targets, and so the system."""
    kind = aligner.part.system.name
    for system in SYSTEMS.values():
        if system.builds_on == kind and ALIGNMENTS in system.trains_on:
            return system
    raise AscError(f"no system learns from the alignments of {kind}. Name one with --system.")


def _check_wiring(part: Part, usual_inputs: list[str]) -> None:
    def shape(systems: Iterable[System]) -> set[str]:
        return {"scores" if system.gives_scores else system.name for system in systems}

    system = part.system
    wanted = {"scores"} if system.members else shape(SYSTEMS[name] for name in usual_inputs)
    if shape(one.system for one in part.inputs) != wanted:
        raise AscError(
            f"{system.name} reads the outputs of: {', '.join(usual_inputs) or 'no model'}."
        )
    if part.base and part.base.system.name != system.builds_on:
        raise AscError(
            f"{system.name} builds on {system.builds_on}, not on {part.base.system.name}."
        )
    parts: dict[str, Part] = {}
    for one in (one for reader in part.inputs for one in reader.walk(training=False)):
        if parts.setdefault(one.name, one) != one or one.name == part.name:
            raise AscError(f"{part.name} stands on two models named {one.name}. Rename one folder.")


def _with_overrides(part: Part, line: Line, *, training: bool = True) -> Part:
    """Of the line's settings, a part keeps those that it reads."""
    declared = part.declared(training=False) + (part.declared(training=True) if training else [])
    own = {
        key: value
        for key, value in line.overrides.items()
        if key in declared or key.partition(".")[0] in declared
    }
    return replace(part, overrides={**part.overrides, **own})
