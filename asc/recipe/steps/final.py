"""The steps that end a run: the report, and the packaged model."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from asc.base.errors import AscError
from asc.base.files import read_json, update_text
from asc.base.layout import Layout
from asc.base.settings import Settings, read_config
from asc.features.specs import family_of
from asc.kaldi.data_dir import read_names
from asc.model.card import training_facts
from asc.model.manifest import MANIFEST
from asc.model.packaging import write_package
from asc.recipe.data_set import DataSet
from asc.recipe.lines import as_path
from asc.recipe.root import recipe_root
from asc.recipe.steps.decode import Decode
from asc.recipe.steps.train import Train
from asc.recipe.task import Step, Task, action_of
from asc.recipe.work_dir import shared_value
from asc.systems import default_settings, store
from asc.systems.chain import Chain
from asc.systems.contract import SYSTEMS
from asc.systems.part import Part, features_behind
from asc.systems.store import ModelInfo

_SCORED_TABLES = (
    *("utt2label", "utt2spk", "utt2group", "utt2hash", "utt2name", "utt2device", "utt2city"),
    *("utt2set", "skipped/utt2label", "notes.txt"),
)


def report_stamp(layout: Layout) -> Path:
    return layout.exp / ".stamps/report.json"


@dataclass(eq=False, kw_only=True)
class Report(Step):
    layout: Layout
    corpus: str
    shown_command: str  # that would make these results afresh
    rows: Mapping[str, Mapping[str, Decode]]  # by split and name

    outdates_results: ClassVar = False

    def rounds(self) -> Iterator[list[Task]]:
        if not self.rows:
            return
        layout = self.layout
        update_text(layout.coverage, json.dumps(self._coverage(), indent=1))
        inputs = [layout.coverage, layout.classes, layout.class_names, layout.corpus / "notes.txt"]
        for split, rows in self.rows.items():
            sets = layout.train(split), layout.test(split)
            inputs += [folder / table for folder in sets for table in _SCORED_TABLES]
            inputs += [row.folder / file for row in rows.values() for file in ("scores.ark", "hyp")]
        arguments = {"data": str(layout.data), "exp": str(layout.exp)}
        name, outputs = report_stamp(layout).stem, [str(layout.results)]
        yield [
            Task(
                str(layout.exp),
                name,
                action_of(report),
                arguments,
                [*map(str, inputs)],
                outputs,
                place="here",
            )
        ]

    def _coverage(self) -> dict[str, Any]:
        parts = {name: row.model.part for rows in self.rows.values() for name, row in rows.items()}
        order = list(SYSTEMS)

        def place(name: str) -> tuple[bool, bool, int, str]:
            part = parts[name]
            return part.combines, bool(part.member), order.index(part.system.name), name

        systems = sorted(parts, key=place)
        behind = {split: [*_steps_behind(rows.values())] for split, rows in self.rows.items()}
        return {
            "corpus": self.corpus,
            "command": self.shown_command,
            "systems": systems,
            "splits": {
                split: {name: str(rows[name].folder) for name in systems if name in rows}
                for split, rows in self.rows.items()
            },
            "parts": {
                split: {
                    step.model.part.name: str(step.model.folder)
                    for step in steps
                    if isinstance(step, Train | Decode)
                }
                for split, steps in behind.items()
            },
            "transcripts": {
                split: str(step.folder / "ctm")
                for split, steps in behind.items()
                for step in steps
                if isinstance(step, Decode) and step.data.folder == self.layout.test(split)
                if (step.folder / "ctm").exists()
            },
            "features": [*map(family_of, features_behind(parts.values(), training=True))],
            "calibrated": [name for name in systems if parts[name].is_calibrated],
            "settings": {
                key: shared_value(key, value)
                for key, value in self.settings.values().items()
                if not key.startswith(("compute.", "run.systems", "run.folds", "model."))
            },
            "own_settings": {name: dict(parts[name].overrides) for name in systems},
            "unlike_papers": _unlike_papers(self.settings, list(parts.values())),
        }


def _steps_behind(steps: Iterable[Step]) -> Iterator[Step]:
    for step in steps:
        yield from _steps_behind(step.needs)
        yield step


def _unlike_papers(settings: Settings, last_parts: Sequence[Part]) -> dict[str, list[object]]:
    """Each setting of the papers' systems that differs from paper.toml: ours, and theirs."""
    path = recipe_root() / "conf/paper.toml"
    paper = default_settings().updated(read_config(path), str(path))
    theirs = [part for part in last_parts if part.name in paper.run.systems]
    parts = [one for part in theirs for one in part.walk(training=True)]
    names = ["features", "corpus.channel_variants"] if parts else []
    names += [
        name for one in parts for name in (*one.system.training_settings, *one.system.use_settings)
    ]
    here, there = settings.values(names), paper.values(names)
    return {key: [here[key], there[key]] for key in here if here[key] != there[key]}


def report(settings: Settings, data: str, exp: str) -> None:
    from asc.report.results import Results
    from asc.report.writing import write_report

    write_report(Results(Layout(Path(data), Path(exp))))


@dataclass(eq=False, kw_only=True)
class Package(Step):
    data: DataSet
    model: ModelInfo
    target: Path

    outdates_results: ClassVar = False

    def rounds(self) -> Iterator[list[Task]]:
        models = _models_behind(self.model.folder, self.settings)
        layout = Layout.around(self.data.folder, self.model.folder)
        inputs = [file for model in models for file in model.files]
        inputs += [*self.data.label_files(), *self.data.stream_files([])]
        inputs += [str(as_path(path)) for path in (layout.class_names, layout.results)]
        keys = [key for model in models for key in model.part.declared(training=False)]
        features = features_behind([self.model.part], training=False)
        arguments = {"data": self.data.folder, "model": self.model.folder, "target": self.target}
        yield [
            Task(
                str(self.target.parent),
                "package" if self.target.name == "model" else f"package_{self.target.name}",
                action_of(package),
                {name: str(path) for name, path in arguments.items()},
                inputs,
                [str(self.target / MANIFEST)],
                self.data.feature_settings(features) | self.settings.values(keys),
                place="here",
            )
        ]


def _models_behind(folder: Path, settings: Settings) -> list[ModelInfo]:
    """As their folders describe them today, each after those that it reads."""
    info = ModelInfo.read(folder, settings)
    inputs = [_models_behind(one, settings) for one in info.input_folders]
    info = replace(info, part=replace(info.part, inputs=tuple(own[-1].part for own in inputs)))
    models = {model.part.name: model for own in (*inputs, [info]) for model in own}
    return list(models.values())


def package(settings: Settings, data: str, model: str, target: str) -> None:
    """Class names and accuracy come from the work directory around these folders, if any."""
    clips = DataSet(Path(data), settings)
    models = _models_behind(Path(model), settings)
    last = models[-1].part
    if not last.system.gives_scores:
        raise AscError(f"{model} holds {last.system.name}, which gives no scores to package.")
    settings = settings.updated(
        clips.feature_settings(features_behind([last], training=False)), data
    )
    for one in models:
        clips.check_fits(one)
    chain = Chain([store.load_link(one.folder, one.part, settings) for one in models])
    layout = Layout.around(Path(data), Path(model))
    names = read_names(layout.class_names) | read_names(Path(data, "class2name"))
    classes = [names.get(token, token) for token in store.load_classes(Path(model))]

    accuracy = ""
    results = read_json(layout.results).get("systems", {}) if layout.results.exists() else {}
    if figures := results.get(last.name):
        low, high = figures["interval"]
        accuracy = f"{figures['accuracy']:.1%} (95% interval {low:.1%} to {high:.1%})"
    originals = clips.clips({}).originals
    recordings = len({clips.tables["utt2spk"].get(key, key) for key in originals.keys})
    facts = training_facts(len(originals), originals.seconds.sum(), recordings, accuracy)
    folders = {one.part.name: one.folder for one in models}
    window = float(np.median(originals.seconds))
    write_package(Path(target), chain, folders, classes, clips.source, settings, window, facts)
