"""Labels as lines of text."""

import csv
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from asc.base.text import one_line, spreadsheet_cell
from asc.model.classifier import Prediction

Row = dict[str, str | float]

TIMELINE_COLUMNS = ("file", "start", "end", "label", "probability")


def classify_columns(top: int) -> list[str]:
    ranks = ["", *map(str, range(2, top + 1))]
    return ["name", *(f"{column}{rank}" for rank in ranks for column in ("label", "probability"))]


def classify_row(
    name: str, scores: list[float], classes: Sequence[str], top: int, least: float
) -> Row:
    prediction = Prediction.of(np.array(scores), classes, least)
    ranked = [
        (prediction.label, prediction.probability),
        *list(prediction.probabilities.items())[1:top],
    ]
    values = [name, *(value for label, chance in ranked for value in (label, round(chance, 4)))]
    return dict(zip(classify_columns(top), values, strict=True))


def timeline_rows(name: str, segments: Iterable[Sequence[Any]]) -> Iterator[Row]:
    for start, end, label, chance in segments:
        values = name, round(start, 3), round(end, 3), label, round(chance, 4)
        yield dict(zip(TIMELINE_COLUMNS, values, strict=True))


@dataclass(frozen=True)
class RowWriter:
    stream: IO[str]
    format: str  # tsv, csv or jsonl

    def header(self, columns: Sequence[str]) -> None:
        if self.format != "jsonl":
            self.write([{column: column for column in columns}])

    def write(self, rows: Iterable[Row]) -> None:
        for row in rows:
            cells = [str(value) for value in row.values()]
            if self.format == "jsonl":
                print(json.dumps(row), file=self.stream)
            elif self.format == "csv":
                csv.writer(self.stream, lineterminator="\n").writerow(map(spreadsheet_cell, cells))
            else:
                print(*map(one_line, cells), sep="\t", file=self.stream)
        self.stream.flush()
