"""A list of files and labels, as people type it and spreadsheets save it."""

import csv
import io
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from asc.base.errors import AscError
from asc.corpora.listing import Clip, Listing, is_audio, parse_seconds

_HEADINGS = {
    "file": "file filename filepath fname path audio audiofile audiopath wav wavfile slicefilename",
    "label": "label labels class classname classlabel scene scenelabel category",
    "fold": "fold split",
    "recording": "recording recordingid identifier",
    "device": "device deviceid sourcelabel",
    "city": "city",
    "start": "start starttime starts startsec startseconds onset begin",
    "end": "end endtime ends endsec endseconds offset stop",
}
_COLUMN_OF = {word: column for column, words in _HEADINGS.items() for word in words.split()}

Row = tuple[int, list[str]]  # the line's number, and its cells


def read_rows(path: Path, delimiters: str = ",;\t") -> list[Row]:
    """The rows that hold anything, cut at the delimiter that best sets file names apart."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise AscError(f"{path} is not UTF-8 text. Save it again as 'CSV UTF-8'.") from error
    if "\0" in text:
        raise AscError(f"{path} is not UTF-8 text. Save it again as 'CSV UTF-8'.")

    def split(text: str, delimiter: str) -> list[Row]:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error as error:
            raise AscError(f"{path}:{reader.line_num}: {error}") from error
        return [(number, cells) for number, cells in rows if any(cells)]

    def fitness(delimiter: str) -> int:
        rows = split(text[:50_000], delimiter)
        return sum(len(cells) > 1 and any(map(is_audio, cells)) for _, cells in rows)

    return split(text, max(delimiters, key=fitness))


def read_list(path: Path) -> Listing:
    rows = read_rows(path)
    first = next((at for at, (_, cells) in enumerate(rows) if any(map(is_audio, cells))), None)
    if first is None:
        raise AscError(f"{path} names no audio file. Each row needs one, such as bus/01.wav.")
    notes = []
    for at in range(first):
        if (
            "file" in (columns := _named_columns(path, rows[at], rows[first][1]))
            and len(columns) > 1
        ):
            header, rows = rows[at][1], rows[at + 1 :]
            break
    else:
        notes = [f"{path}:{number}: passed over as a title." for number, _ in rows[:first]]
        header, rows = [], rows[first:]
        columns = _unnamed_columns(path, rows)
    width = max(len(header), max(columns.values()) + 1)
    clips = [_clip(path, row, columns, width) for row in rows if row[1] != header]
    grouping = "the list's recording column" if "recording" in columns else ""
    return Listing(clips, grouping, notes=notes)


def _named_columns(path: Path, heading: Row, example: list[str]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for place, cell in enumerate(heading[1]):
        column = _COLUMN_OF.get(re.sub("[^a-z]", "", cell.lower()))
        if column in columns:
            both = f"'{heading[1][columns[column]]}' and '{cell}'"
            raise AscError(f"{path}:{heading[0]}: {both} could both be the {column}. Rename one.")
        columns |= {column: place} if column else {}
    if "label" in columns and sum(map(bool, heading[1])) > 1:
        columns.setdefault("file", next(at for at, cell in enumerate(example) if is_audio(cell)))
    return columns


def _unnamed_columns(path: Path, rows: list[Row]) -> dict[str, int]:
    file = next(place for place, cell in enumerate(rows[0][1]) if is_audio(cell))
    others = {place for _, cells in rows for place, cell in enumerate(cells) if cell} - {file}
    if len(others) > 1:
        number = next(number for number, cells in rows if any(cells[max(others) :]))
        raise AscError(
            f"{path}:{number}: there are more than two columns, and no header says which is the "
            f"label. Add one, from the names {', '.join(_HEADINGS)}."
        )
    return {"file": file, "label": min(others)} if others else {"file": file}


def _clip(path: Path, row: Row, columns: dict[str, int], width: int) -> Clip:
    number, cells = row
    values: dict[str, Any] = {
        name: cells[place] if place < len(cells) else "" for name, place in columns.items()
    }
    name, start, end = values.pop("file"), values.pop("start", ""), values.pop("end", "")
    if "\\" in name and not (path.parent / name).exists():
        name = name.replace("\\", "/")
    clip, problem = Clip(name, path.parent / name, where=f"{path}:{number}"), ""
    if any(cells[width:]):
        problem = "has more cells than the header; put quotes around a cell that holds a comma"
    elif empty := [column for column in ("fold", "recording") if values.get(column) == ""]:
        problem = f"has no {empty[0]}"
    elif not name:
        problem = "names no file"
    try:
        last = None if end in ("", "-1") else parse_seconds(end)
        clip = replace(clip, start=parse_seconds(start or "0"), end=last)
    except ValueError:
        problem = f"should start and end at a number of seconds, not at '{start}' and '{end}'"
    return replace(clip, problem=problem, **values)
