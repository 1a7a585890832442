"""What a finished run tells its user, and `asc train`, which is a run for one model."""

import shlex
from dataclasses import replace
from pathlib import Path

from asc.base.errors import AscError
from asc.base.files import read_json
from asc.base.layout import PACKAGE_FOLDER, Layout
from asc.base.text import one_line
from asc.corpora.kaldi_dir import is_data_dir
from asc.model.packaging import check_packageable, check_replaceable, copy_package
from asc.recipe import driver
from asc.recipe.root import load_own_code
from asc.recipe.work_dir import Options, WorkDir
from asc.report.tables import main_tables, notes_of
from asc.systems.part import Part, is_known

_WEAKEST = 3


def of_run(work_dir: Path) -> str:
    layout = Layout.of(work_dir)
    if not layout.results.exists():
        return "No split was tested, so there are no results."
    tables = [table.markdown(for_terminal=True) for table in main_tables(read_json(layout.results))]
    places = f"Tables: {layout.tables}\nReport: {layout.page}"
    return "\n".join(["", *tables, places])


def train(folder: Path, model: Path, system: str | None, options: Options) -> str:
    check_replaceable(model)
    if model.resolve().is_relative_to(folder.resolve()):
        raise AscError(
            f"{model} lies inside {folder}, which is never written to. Put it elsewhere."
        )
    options = replace(
        options,
        corpus="kaldi" if is_data_dir(folder) else "folder",
        corpus_dir=str(folder),
        work_dir=options.work_dir or f"{model.resolve()}.work",
        set=[*options.set, *([f"model.system={system}"] if system else [])],
        shows_idle_stages=False,
    )
    load_own_code()
    work = WorkDir.open(options)
    system, split = work.settings.model.system, work.settings.model.split
    if is_known(system):
        check_packageable(Part.default(system, work.settings, skips_unknown=True))
    folds = options.folds.split(",") if options.folds else work.settings.run.folds
    folds_with_model = ",".join([*folds, split]) if folds else None
    driver.run(replace(options, systems=system, folds=folds_with_model), resume="the same command")
    copy_package(work.path / PACKAGE_FOLDER, model)

    lines, layout = [""], Layout.of(work.path)
    summary = read_json(layout.results) if layout.results.exists() else {"systems": {}}
    if figures := summary["systems"].get(system):
        accuracy, (low, high) = figures["accuracy"], figures["interval"]
        weakest = sorted(figures["by_class"].items(), key=lambda pair: pair[1])[:_WEAKEST]
        lines += [*map(one_line, notes_of(summary)), ""]
        lines += [
            f"Cross-validated accuracy: {accuracy:.1%} (95% interval {low:.1%} to {high:.1%})",
            "Weakest classes: " + ", ".join(f"{one_line(k)} {v:.0%}" for k, v in weakest),
            f"Report: {layout.page}",
        ]
    else:
        lines.append("The model was not cross-validated, so its accuracy is unknown.")
    return "\n".join(
        [*lines, f"Label new audio with: asc classify {shlex.quote(str(model))} FILE_OR_FOLDER"]
    )
