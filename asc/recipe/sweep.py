"""`asc sweep`: the recipe once for each value of one setting, in copies made of hard links."""

import os
import re
import shutil
import statistics
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from typing import Any

from asc.base.errors import AscError
from asc.base.files import read_json, read_text, value_digest, write_text
from asc.base.layout import DOWNLOADS_FOLDER, FEATURES_FOLDER, SWEEPS_FOLDER, Layout
from asc.base.ledger import Ledger
from asc.base.settings import Settings
from asc.features.specs import settings_of
from asc.kaldi.data_dir import make_tokens
from asc.recipe import driver, jobs
from asc.recipe.migration import upgrade_work_dir
from asc.recipe.root import load_own_code
from asc.recipe.work_dir import Options, WorkDir
from asc.report import published
from asc.report.table import Table, percent
from asc.systems.part import Part, default_systems, is_known, scoring_systems

_COPIED = (Layout().data, FEATURES_FOLDER, Layout().exp)
_NOT_COPIED = (SWEEPS_FOLDER.name, "tasks", "log", ".checkpoints", "*.draft")
_ORIGIN = ".copied_from"


def sweep(assignment: str, options: Options) -> str:
    load_own_code()
    key, _, listed = (part.strip() for part in assignment.partition("="))
    words = list(dict.fromkeys(word.strip() for word in re.findall(r"\s*\[.*?\]|[^,]+", listed)))
    if not words:
        raise AscError("a sweep is KEY=V1,V2, such as lsa.share=0.8,0.9. A list goes in brackets.")
    main = WorkDir.open(options)
    values = {word: main.settings.updated({key: word}, "sweep", typed=False)[key] for word in words}
    folder = main.path / SWEEPS_FOLDER / key
    tokens = make_tokens({word: word for word in words}, also="-")
    systems = options.systems or ",".join(_touched_systems(main.settings, key))
    folder.mkdir(parents=True, exist_ok=True)
    results, base = {}, main.path
    with jobs.exclusive(main.path):
        with chdir(main.path):
            upgrade_work_dir(main)
        # Each starts from the one before, so the value that the main run has goes first.
        for word in sorted(words, key=lambda word: values[word] != main.settings[key]):
            copy = folder / tokens[word]
            _copy_work(main, base, copy)
            own = Options(work_dir=str(copy), set=[f"{key}={word}"], systems=systems)
            own = replace(
                own,
                folds=options.folds,
                nj=options.nj,
                cmd=options.cmd,
                stop_stage=9,
                packages=False,
            )
            driver.run(own, resume="the same command")
            if not Layout.of(copy).results.exists():
                raise AscError("a sweep needs a fold or an evaluation set to test on.")
            results[word], base = read_json(Layout.of(copy).results), copy
    table = _table(
        key, {word: results[word] for word in words}, values, systems.split(","), main.settings
    )
    with Ledger(folder).guard(passes_over=True):
        table.write(folder)
        write_text(folder / "RESULTS.md", table.markdown())
    return f"\n{table.markdown(for_terminal=True)}\nAs Markdown, CSV and LaTeX: {folder}"


def _touched_systems(settings: Settings, key: str) -> list[str]:
    """Of those that the run would cover, the ones that read this setting."""

    def reads_it(system: str) -> bool:
        parts = Part.default(system, settings, skips_unknown=True).walk(training=True)
        names = [name for part in parts for name in settings_of(part.features(training=True))]
        names += [
            n for part in parts for when in (True, False) for n in part.declared(training=when)
        ]
        return key in settings.values(names)

    usual = list(settings.run.systems or default_systems())
    touched = [name for name in usual if not is_known(name) or reads_it(name)]
    return touched or [*filter(reads_it, scoring_systems())] or usual


def _copy_work(main: WorkDir, base: Path, copy: Path) -> None:
    """Outputs are replaced and never rewritten, so a hard link is as good as a copy."""
    files = sorted(path for path in Layout.of(main.path).data.rglob("*") if path.is_file())
    edits = value_digest(
        [(str(path.relative_to(main.path)), path.stat().st_mtime_ns) for path in files]
    )
    if not (copy / _ORIGIN).exists() or read_text(copy / _ORIGIN) != edits:
        shutil.rmtree(copy, ignore_errors=True)
        for name in (name for name in _COPIED if (base / name).exists()):
            ignored = shutil.ignore_patterns(*_NOT_COPIED)
            shutil.copytree(base / name, copy / name, ignore=ignored, copy_function=os.link)
        write_text(copy / _ORIGIN, edits)
    # Relative paths to a corpus inside the work directory must hold in the copy too.
    (main.path / DOWNLOADS_FOLDER).mkdir(exist_ok=True)
    own = (
        Path(path)
        for path in (str(DOWNLOADS_FOLDER), main.memory.corpus_dir, *main.memory.eval_dirs)
        if path
    )
    for top in {path.parts[0] for path in own if not path.is_absolute()}:
        if not (copy / top).exists():
            (copy / top).symlink_to(os.path.relpath(main.path / top, copy))
    replace(main, path=copy).save()


def _table(
    key: str,
    results: dict[str, Any],
    values: dict[str, Any],
    systems: list[str],
    settings: Settings,
) -> Table:
    first = next(iter(results.values()))
    parts = [Part.default(name, settings, skips_unknown=True) for name in systems if is_known(name)]
    shown = {*systems, *(one.name for part in parts if part.combines for one in part.inputs)}
    # The sizes of units and concepts matter only to systems that read those.
    has_facts = any(not one.system.gives_scores for part in parts for one in part.inputs)
    columns = {
        f"{system} on {name}" if name else system: [
            (result["evaluation"][name] if name else result["systems"])[system]
            for result in results.values()
        ]
        for name, own in {"": first["systems"], **first["evaluation"]}.items()
        for system in own
        if system in shown
    }
    paper = published.SWEEPS.get((first["corpus"], key), {})
    facts = list(first["facts"]) if has_facts else []
    rows = [
        [
            word,
            *(f"{statistics.mean(result['facts'][name].values()):.0f}" for name in facts),
            *(percent(column[place]["accuracy"]) for column in columns.values()),
            str(paper.get(values[word], "") if paper else ""),
        ]
        for place, (word, result) in enumerate(results.items())
    ]
    notes = ["The best row was chosen on the test folds, so its figure flatters."]
    if key == "run.seed" and len(rows) > 1:
        notes = [
            "Report the mean. The best seed is chosen on the test folds, so its figure flatters."
        ]
        for name, summarise in ("mean", statistics.mean), ("deviation", statistics.stdev):
            shares = (summarise([one["accuracy"] for one in column]) for column in columns.values())
            rows.append([name, *[""] * len(facts), *map(percent, shares), ""])
    if first["corpus"] == "demo":
        notes.append("This audio is generated, and is no measure of accuracy.")
    header = [key, *facts, *columns, "paper, asm_dnn"]
    return Table("sweep", f"Accuracy by {key} (%)", header, rows, notes).without_empty_columns()
