"""Stage 9's files."""

import csv
import io
import re
from pathlib import Path

import numpy as np

from asc.base.files import write_json, write_text
from asc.base.layout import FULL
from asc.base.text import spreadsheet_cell
from asc.kaldi.tables import read_archive
from asc.report.page import render_page
from asc.report.results import Results
from asc.report.scored_set import ScoredSet
from asc.report.tables import detail_tables, main_tables

_WITH_PROBABILITIES = ("tau2020", "tau2022")  # those challenges ranked by log loss too


def write_report(results: Results) -> None:
    summary, layout = results.summary, results.layout
    exp = layout.exp
    write_json(layout.results, summary)
    tables = [*main_tables(summary), *detail_tables(summary)]
    for table in tables:
        table.write(exp / "tables")
    fence = "`" * max(3, 1 + max(map(len, re.findall("`*", summary["command"]))))
    head = f"# Results on {summary['corpus']}\n\n{fence}\n{summary['command']}\n{fence}\n"
    write_text(layout.tables, "\n".join([head, *(table.markdown() for table in tables)]))
    write_text(layout.page, render_page(results))
    for name, scored in results.evaluation_sets.items():
        for system in results.run["splits"][FULL]:
            _write_submission(exp / "submissions" / name / f"{system}.txt", results, scored, system)


def _write_submission(path: Path, results: Results, scored: ScoredSet, system: str) -> None:
    """DCASE's format: a file and its scene, between tabs."""
    corpus, text = results.run["corpus"], io.StringIO()
    classes = [spreadsheet_cell(scored.class_name(token)) for token in results.classes]
    is_wide = corpus in _WITH_PROBABILITIES
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    if is_wide:
        writer.writerow(["filename", "scene_label", *classes])
    for key, scores in read_archive(Path(results.run["splits"][FULL][system], "scores.ark")):
        if key in scored.data["utt2spk"]:
            name = scored.data.name(key)
            if corpus.startswith(("dcase", "tau")) and not name.endswith(".wav"):
                name = f"audio/{name}.wav"  # a directory of features has only the file's stem
            chances = [f"{chance:.6f}" for chance in np.exp(scores)] if is_wide else []
            writer.writerow([spreadsheet_cell(name), classes[scores.argmax()], *chances])
    write_text(path, text.getvalue())
