"""The tables of a run, from its results."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from natsort import natsorted

from asc.report import published
from asc.report.table import Table, percent

Summary = Mapping[str, Any]

_CAUTIONS = {
    "recordings": "{count} recordings are in both its training and its test part",
    "identical files": "{count} identical files are in both its training and its test part",
    "imported": "Kaldi trained its gmm_hmm on {count} of its test clips",
    "skipped": "{count} test clips were skipped, and count as wrong",
    "unseen": "{count} test clips have a label that training never saw, and count as wrong",
}


def main_tables(summary: Summary) -> list[Table]:
    tables = ([_by_fold(summary)] if summary["systems"] else []) + [_overall(summary)]
    if summary["systems"]:
        tables.append(
            quality("quality", "Cross-validation", summary["systems"], summary["baseline"])
        )
    for number, (name, systems) in enumerate(summary["evaluation"].items(), 1):
        tables.append(
            quality(f"quality_eval{number}", f"Evaluation on {name}", systems, summary["baseline"])
        )
    return [table for table in tables if table.rows]


def detail_tables(summary: Summary) -> Iterator[Table]:
    yield from breakdowns(summary["systems"])
    for number, (name, systems) in enumerate(summary["evaluation"].items(), 1):
        yield from breakdowns(systems, f"_eval{number}", f", on {name}")


def _beside(share: float | None, paper: float | None) -> str:
    return percent(share) + (f" ({paper})" if paper and share is not None else "")


def _by_fold(summary: Summary) -> Table:
    systems, corpus = summary["systems"], summary["corpus"]
    folds = natsorted({fold for figures in systems.values() for fold in figures["by_split"]})
    rows = []
    for system, figures in systems.items():
        theirs = published.FOLDS.get(corpus, {}).get(system, ())
        paper = {f"fold{number}": value for number, value in enumerate(theirs, 1)}
        cells = [_beside(figures["by_split"].get(fold), paper.get(fold)) for fold in folds]
        rows.append([system, *cells, percent(figures["accuracy"])])
    notes = ["In brackets: Bao et al.'s table I."] if corpus in published.FOLDS else []
    return Table("folds", "Accuracy by fold (%)", ["system", *folds, "mean"], rows, notes)


def _overall(summary: Summary) -> Table:
    corpus, sets = summary["corpus"], {"development": summary["systems"], **summary["evaluation"]}
    gain = f"error reduction over {summary['baseline']}"
    header = ["system", "development", gain, "paper"]
    header += [title for name in summary["evaluation"] for title in (f"evaluation: {name}", gain)]
    rows = []
    for system in dict.fromkeys(system for systems in sets.values() for system in systems):
        cells = [
            percent(systems.get(system, {}).get(figure))
            for systems in (summary["systems"], *summary["evaluation"].values())
            for figure in ("accuracy", "error_reduction")
        ]
        cells.insert(2, str(published.DEVELOPMENT.get(corpus, {}).get(system, "")))
        rows.append([system, *cells, str(published.EVALUATION.get(corpus, {}).get(system, ""))])
    header.append("paper, evaluation")
    return Table("results", "Results (%)", header, rows, notes_of(summary)).without_empty_columns()


def notes_of(summary: Summary) -> list[str]:
    corpus, notes = summary["corpus"], list(summary["notes"])
    if corpus == "demo":
        notes.insert(
            0,
            "Generated audio shows that the recipe runs. It is no measure of accuracy.",
        )
    for name, counts in summary["cautions"].items():
        notes += [f"{name}: {_CAUTIONS[kind].format(count=n)}." for kind, n in counts.items() if n]
    if len({tuple(figures["by_split"]) for figures in summary["systems"].values()}) > 1:
        notes.append("Not every system has run on every fold, so the means are not comparable.")
    notes += [
        f"{name} has no labels. Its predictions are in exp/submissions."
        for name in summary["unlabelled"]
    ]
    for name, own in summary.get("own_settings", {}).items():
        changes = [f"{key} = {json.dumps(value)}" for key, value in own.items()]
        notes += [f"{name} has {', '.join(changes)}."] if own else []
    if facts := summary["facts"]:
        sizes = (f"{name} {' '.join(map(str, values.values()))}" for name, values in facts.items())
        notes.append(f"Acoustic segment models, by split: {'; '.join(sizes)}.")
    if corpus in published.FEATURES:
        changes = [
            f"{key} = {json.dumps(ours)} (paper: {json.dumps(theirs)})"
            for key, (ours, theirs) in summary["unlike_papers"].items()
        ]
        notes.append(
            f"The paper had {published.FEATURES[corpus]}; this run's data is described above."
        )
        notes.append(f"Settings unlike conf/paper.toml: {', '.join(changes) or 'none'}.")
    return notes


def quality(
    name: str, title: str, systems: Mapping[str, Mapping[str, Any]], baseline: str
) -> Table:
    def number(value: float | None) -> str:
        return "" if value is None else f"{value:.3f}"

    rows = [
        [
            system,
            percent(figures["accuracy"]),
            " to ".join(map(percent, figures["interval"])),
            percent(figures["class_mean_accuracy"]),
            number(figures["log_loss"]),
            percent(figures["calibration_error"]),
            {True: "calibrated", False: "uncalibrated"}.get(figures.get("calibrated", ""), ""),
            number(max(figures["p_value"], 0.001)) if "p_value" in figures else "",
        ]
        for system, figures in systems.items()
    ]
    header = ["system", "accuracy", "95% interval", "class mean", "log loss", "calibration error"]
    header += ["probabilities", f"p against {baseline}"]
    notes = ["Intervals and paired tests resample recordings, not clips."]
    return Table(name, f"{title} in detail", header, rows, notes).without_empty_columns()


def breakdowns(
    systems: Mapping[str, Mapping[str, Any]], suffix: str = "", on: str = ""
) -> Iterator[Table]:
    for kind in "class", "device", "city":
        columns = [figures.get(f"by_{kind}", {}) for figures in systems.values()]
        if groups := natsorted({group for column in columns for group in column}):
            rows = [
                [group, *(percent(column.get(group)) for column in columns)] for group in groups
            ]
            yield Table(f"by_{kind}{suffix}", f"Accuracy by {kind}{on} (%)", [kind, *systems], rows)
