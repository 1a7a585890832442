"""A table of text, as Markdown, CSV or LaTeX."""

import csv
import io
from dataclasses import dataclass, field
from pathlib import Path

from asc.base.files import write_text
from asc.base.text import markdown, one_line, spreadsheet_cell

_LATEX = {ord(sign): f"\\{sign}" for sign in "&%$#_{}"} | {
    ord(sign): f"\\text{name}{{}}"
    for sign, name in zip(
        "\\~^<>|", "backslash asciitilde asciicircum less greater bar".split(), strict=True
    )
}


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)

    def without_empty_columns(self) -> "Table":
        kept = [at for at in range(len(self.header)) if any(row[at] for row in self.rows)]
        header, *rows = ([row[at] for at in kept] for row in (self.header, *self.rows))
        return Table(self.name, self.title, header, rows, self.notes)

    def markdown(self, *, for_terminal: bool = False) -> str:
        safe = one_line if for_terminal else markdown
        rows = [[safe(cell) for cell in row] for row in (self.header, *self.rows)]
        first, *others = (max(3, *map(len, column)) for column in zip(*rows, strict=True))
        rows.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in others)])
        lines = [
            " | ".join([row[0].ljust(first), *map(str.rjust, row[1:], others)]) for row in rows
        ]
        body = "\n".join(f"| {line} |" for line in lines)
        notes = "\n".join(f"- {safe(note)}" for note in self.notes)
        return "\n\n".join(filter(None, [f"## {safe(self.title)}", body, notes])) + "\n"

    def csv(self) -> str:
        text = io.StringIO()
        csv.writer(text).writerows(map(spreadsheet_cell, row) for row in (self.header, *self.rows))
        return text.getvalue()

    def latex(self) -> str:
        # The braces keep a cell that starts with [ or * from joining the \\ before it.
        header, *rows = (
            "{}" + " & ".join(one_line(cell).translate(_LATEX) for cell in row) + r" \\"
            for row in (self.header, *self.rows)
        )
        opening = rf"\begin{{tabular}}{{l{'r' * (len(self.header) - 1)}}}"
        comments = [f"% {one_line(text)}" for text in (self.title, *self.notes)]
        lines = [
            *comments,
            opening,
            r"\hline",
            header,
            r"\hline",
            *rows,
            r"\hline",
            r"\end{tabular}",
        ]
        return "\n".join(lines) + "\n"

    def write(self, folder: Path) -> None:
        write_text(folder / f"{self.name}.csv", self.csv())
        write_text(folder / f"{self.name}.tex", self.latex())


def percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.1f}"
