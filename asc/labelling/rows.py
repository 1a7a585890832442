"""Rows as text."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from asc.base.text import one_line, spreadsheet_cell

Row = Sequence[str | float]


@dataclass(frozen=True)
class RowFormat:
    kind: str  # tsv, csv or jsonl
    columns: Sequence[str]
    has_header: bool
    is_for_programs: bool = False  # tabs in a pipe, where a name must stay the file's own

    def header(self) -> str:
        return self.text([self.columns]) if self.has_header and self.kind != "jsonl" else ""

    def text(self, rows: Iterable[Row]) -> str:
        text = io.StringIO()
        for row in rows:
            cells = [str(value) for value in row]
            if self.kind == "jsonl":
                print(json.dumps(dict(zip(self.columns, row, strict=True))), file=text)
            elif self.kind == "csv":
                csv.writer(text, lineterminator="\n").writerow(map(spreadsheet_cell, cells))
            else:
                safe = cells if self.is_for_programs else map(spreadsheet_cell, cells)
                print(*map(one_line, safe), sep="\t", file=text)
        return text.getvalue()
