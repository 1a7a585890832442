"""Text as rows of cells, as people type it and spreadsheets save it."""

import csv
import io
import re
from pathlib import Path

from asc.base.errors import AscError
from asc.base.files import read_text, read_users_text
from asc.base.text import from_spreadsheet_cell
from asc.corpora.columns import is_header, roles_in
from asc.corpora.listing import is_audio

Row = tuple[int, list[str]]  # the line's number, and its cells

_SAMPLE = 50_000  # characters from which the delimiter is chosen


def read_rows(path: Path, delimiters: str = ",;\t") -> list[Row]:
    return split_rows(read_users_text(path), path, delimiters)


def read_loosely(path: Path) -> str:
    """Enough of a file in any encoding to tell what it is."""
    return read_text(path).replace("\0", "") if path.is_file() else ""


def names_audio(text: str) -> bool:
    return any(map(is_audio, re.split(r"[\s,;\"]+", text[:_SAMPLE])))


def split_rows(text: str, path: Path, delimiters: str = ",;\t") -> list[Row]:
    """The rows that hold anything, cut where that best sets headings and file names apart."""

    def split(text: str, delimiter: str) -> list[Row]:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [
                (reader.line_num, [from_spreadsheet_cell(cell.strip()) for cell in cells])
                for cells in reader
            ]
        except csv.Error as error:
            raise AscError(f"{path}:{reader.line_num}: {error}") from error
        return [(number, cells) for number, cells in rows if any(cells)]

    def fitness(delimiter: str) -> int:
        rows = [cells for _, cells in split(text[:_SAMPLE], delimiter) if len(cells) > 1]
        headings = len(roles_in(rows[0])) if rows and is_header(rows[0]) else 0
        return headings + sum(any(map(is_audio, cells)) for cells in rows)

    return split(text, max(delimiters, key=fitness))


def find_header(rows: list[Row]) -> int | None:
    """Its place. Titles may come before it, and no file's name does."""
    places = []
    for place, (_, cells) in enumerate(rows[:20]):
        if any(map(is_audio, cells)):
            break
        places += [place] if is_header(cells) else []
    return max(places, key=lambda place: len(roles_in(rows[place][1])), default=None)
