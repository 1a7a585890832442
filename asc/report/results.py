"""Every figure of a run, as exp/results.json holds them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from asc.base.files import read_json, read_text
from asc.base.layout import FULL, Layout
from asc.kaldi.data_dir import DataDir
from asc.kaldi.tables import read_table
from asc.report.scored_set import ScoredSet, overlap
from asc.scoring.metrics import Decisions

Figures = dict[str, Any]


def figures_of(decisions: Decisions, baseline: Decisions | None = None) -> Figures:
    by_class = decisions.accuracy_by(decisions.truth)
    figures: Figures = {
        "clips": len(decisions.truth),
        "accuracy": decisions.accuracy(),
        "interval": decisions.interval(),
        "class_mean_accuracy": float(np.mean(list(by_class.values()))),
        "log_loss": decisions.log_loss(),
        "calibration_error": decisions.calibration_error(),
        "by_split": decisions.accuracy_by(decisions.split),
        "by_class": by_class,
    }
    for name in "device", "city":
        if any(groups := getattr(decisions, name)):
            figures[f"by_{name}"] = decisions.accuracy_by(groups)
    if baseline and (common := set(baseline.split) & set(decisions.split)):
        ours, theirs = decisions.within(common), baseline.within(common)
        figures["p_value"] = ours.p_value(theirs)
        if not theirs.correct.all():
            figures["error_reduction"] = 1 - (1 - ours.accuracy()) / (1 - theirs.accuracy())
    return figures


def _lines(path: Path) -> list[str]:
    return read_text(path).splitlines() if path.exists() else []


@dataclass(frozen=True)
class Results:
    layout: Layout

    @cached_property
    def run(self) -> dict[str, Any]:
        """What the driver says the report covers."""
        return read_json(self.layout.coverage)

    @cached_property
    def classes(self) -> list[str]:
        return read_text(self.layout.classes).split()

    @cached_property
    def sets(self) -> dict[str, ScoredSet]:
        return {name: ScoredSet.read(self.layout.test(name), name) for name in self.run["splits"]}

    @cached_property
    def evaluation_sets(self) -> dict[str, ScoredSet]:
        full = self.sets.get(FULL)
        return (
            {name: full.only(name) for name in sorted(set(full.data["utt2set"].values()))}
            if full
            else {}
        )

    def _decisions(self, split: str, scored: ScoredSet, system: str) -> Decisions:
        folder = Path(self.run["splits"][split][system])
        return scored.decisions(read_table(folder / "hyp"), folder / "scores.ark", self.classes)

    @cached_property
    def cross_validation(self) -> dict[str, Decisions]:
        folds = {name: systems for name, systems in self.run["splits"].items() if name != FULL}
        return {
            system: Decisions.pooled(parts)
            for system in self.run["systems"]
            if (
                parts := [
                    self._decisions(f, self.sets[f], system) for f in folds if system in folds[f]
                ]
            )
        }

    @cached_property
    def evaluation(self) -> dict[str, dict[str, Decisions]]:
        """Of the sets that have labels."""
        return {
            name: {
                system: self._decisions(FULL, scored, system) for system in self.run["splits"][FULL]
            }
            for name, scored in self.evaluation_sets.items()
            if scored.keys
        }

    def training_notes(self, split: str, part: str) -> list[dict[str, list[float]]]:
        """The part's own, then those of each of its pieces."""
        folder = Path(self.run["parts"][split][part])
        paths = [*folder.glob("training.json"), *sorted(folder.glob("pieces/*.json"))]
        return [read_json(path) for path in paths]

    def _facts(self) -> dict[str, dict[str, int]]:
        """The sizes that the second paper reports."""
        facts: dict[str, dict[str, int]] = {}
        for split, parts in self.run["parts"].items():
            for notes in (notes for part in parts for notes in self.training_notes(split, part)):
                for name in notes.keys() & {"units", "vocabulary", "rank"}:
                    facts.setdefault(name, {})[split] = int(notes[name][0])
        return dict(sorted(facts.items()))

    def _figures(self, decisions: Mapping[str, Decisions]) -> dict[str, Figures]:
        baseline = self.run["settings"]["report.baseline"]
        return {
            system: figures_of(own, None if system == baseline else decisions.get(baseline))
            | {"calibrated": system in self.run["calibrated"]}
            for system, own in decisions.items()
        }

    def _cautions(self, split: str, scored: Sequence[ScoredSet]) -> dict[str, dict[str, int]]:
        train = DataDir.read(self.layout.train(split), ("utt2spk", "utt2hash", "utt2label"))
        known = set(train["utt2label"].values())
        notes = (
            one for part in self.run["parts"][split] for one in self.training_notes(split, part)
        )
        imported = max((one.get("test clips", [0])[0] for one in notes), default=0)
        return {
            one.name: overlap(train, one.data)
            | {"imported": int(imported)}
            | {"skipped": one.skipped}
            | {"unseen": sum(label not in known for label in one.data["utt2label"].values())}
            for one in scored
        }

    @cached_property
    def summary(self) -> dict[str, Any]:
        cautions: dict[str, dict[str, int]] = {}
        for split, scored in self.sets.items():
            cautions |= self._cautions(
                split, [*self.evaluation_sets.values()] if split == FULL else [scored]
            )
        corpus, evaluation = self.layout.corpus, self.layout.evaluation
        return {
            **{
                key: self.run[key] for key in ("corpus", "command", "unlike_papers", "own_settings")
            },
            "baseline": self.run["settings"]["report.baseline"],
            "notes": _lines(corpus / "notes.txt")
            + (_lines(evaluation / "notes.txt") if FULL in self.sets else []),
            "damaged_files": len(_lines(corpus / "damaged.txt"))
            + (len(_lines(evaluation / "damaged.txt")) if FULL in self.sets else 0),
            "systems": self._figures(self.cross_validation),
            "evaluation": {name: self._figures(own) for name, own in self.evaluation.items()},
            "unlabelled": [name for name in self.evaluation_sets if name not in self.evaluation],
            "cautions": cautions,
            "facts": self._facts(),
        }
