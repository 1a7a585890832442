"""A list of files and their labels."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

from asc.base.errors import AscError
from asc.base.labels import class_of, is_rejection, label_key
from asc.base.text import counted
from asc.corpora.columns import Columns, quoted
from asc.corpora.file_names import FileFinder
from asc.corpora.listing import SUBFOLDERS, Clip, Listing, is_audio, some
from asc.corpora.rows import Row, find_header, read_rows


def read_list(path: Path) -> Listing:
    notes: list[str] = []
    columns, rows = _columns_and_rows(path, read_rows(path), notes)
    finder = FileFinder()
    clips = [_clip(path, row, columns, finder) for row in rows]
    if columns.unused:
        notes.append(f"Columns of {path.name} that are not used: {quoted(columns.unused)}.")
    if columns.has_rejections:
        clips = without_rejections(clips, notes)
    if columns.is_raven:
        clips = without_points(clips, notes)
    if "recording" in columns.places:
        return Listing(clips, "the list's recording column", notes=notes)
    classes = {label_key(clip.label) for clip in clips} - {""}
    clips = [replace(c, recording=own) if (own := _subfolder(c, classes)) else c for c in clips]
    return Listing(clips, SUBFOLDERS if any(c.recording for c in clips) else "", notes=notes)


def without_rejections(clips: list[Clip], notes: list[str]) -> list[Clip]:
    counts = Counter(clip.label for clip in clips if is_rejection(clip.label))
    notes += [
        f"Not used: {counted(count, 'stretch', 'stretches')} labelled '{label}', which is no "
        f"scene. For a class of that name, write '{label} (class)'."
        for label, count in counts.items()
    ]
    return [
        clip if class_of(clip.label) == clip.label else replace(clip, label=class_of(clip.label))
        for clip in clips
        if clip.label not in counts
    ]


def is_point(clip: Clip) -> bool:
    return clip.start == clip.end


def without_points(clips: list[Clip], notes: list[str]) -> list[Clip]:
    if points := [*filter(is_point, clips)]:
        labels = sorted({f"'{clip.label}'" for clip in points})
        subject = counted(len(points), "point label", "point labels")
        notes.append(f"Not used: {subject}, of no length: {some(labels, 20)}.")
    return [clip for clip in clips if not is_point(clip)]


def labelled_by_row(clip: Clip, cells: list[str], columns: Columns) -> Clip:
    """With the row's label and times, or with what is wrong with them."""
    try:
        start, end = columns.span(cells)
        clip = replace(clip, start=start, end=end)
        if columns.header and any(cells[len(columns.header) :]):
            raise AscError(
                "has more cells than the header; put quotes around a cell that holds a comma"
            )
        label = columns.label(cells)
        return replace(clip, label=label, why_no_label="" if label else columns.why_no_label)
    except AscError as error:
        return replace(clip, problem=clip.problem or str(error))


def read_columns(path: Path, rows: list[Row], place: int) -> tuple[Columns, list[Row]]:
    """From the header at `place`, with the rows below it. Lists that were joined repeat it."""
    number, header = rows[place]
    rows = [row for row in rows[place + 1 :] if row[1] != header]
    try:
        return Columns.read(header, [cells for _, cells in rows]), rows
    except AscError as error:
        raise AscError(f"{path}:{number}: {error}") from error


def _columns_and_rows(path: Path, rows: list[Row], notes: list[str]) -> tuple[Columns, list[Row]]:
    if (place := find_header(rows)) is not None:
        columns, body = read_columns(path, rows, place)
        if "label" not in columns.places and len(columns.unused) == len(columns.places) == 1:
            notes.append(f"{path.name}: the column {quoted(columns.unused)} is taken as the label.")
            label = {"label": columns.header.index(columns.unused[0])}
            columns = replace(columns, places={**columns.places, **label})
    else:
        with_audio = (at for at, (_, cells) in enumerate(rows) if any(map(is_audio, cells)))
        place = next(with_audio, len(rows))
        body = rows[place:]
        columns = _unnamed_columns(path, body) if body else Columns({})
    if "file" not in columns.places or not body:
        raise AscError(f"{path} names no audio file. Each row needs one, such as bus/01.wav.")
    notes += [f"{path.name}:{number}: passed over as a title." for number, _ in rows[:place]]
    return columns, body


def _unnamed_columns(path: Path, rows: list[Row]) -> Columns:
    file = next(place for place, cell in enumerate(rows[0][1]) if is_audio(cell))
    others = {place for _, cells in rows for place, cell in enumerate(cells) if cell} - {file}
    if len(others) > 1:
        number = next(number for number, cells in rows if any(cells[max(others) :]))
        raise AscError(
            f"{path}:{number}: there are more than two columns, and no header says which is the "
            "label. Add one, from the names file, label, fold, recording, device, city, start "
            "and end."
        )
    return Columns({"file": file, "label": min(others)} if others else {"file": file})


def _clip(path: Path, row: Row, columns: Columns, finder: FileFinder) -> Clip:
    number, cells = row
    name, problem = columns.cell(cells, "file"), ""
    if "\\" in name and not os.path.exists(path.parent / name):
        name = name.replace("\\", "/")
    source = path.parent / name
    try:
        source = finder.find(source)
    except AscError as error:
        problem = str(error)
    for role in "fold", "recording":
        if role in columns.places and not columns.cell(cells, role):
            problem = f"has no {role}"
    clip = Clip(
        name,
        source,
        recording=columns.cell(cells, "recording"),
        fold=columns.cell(cells, "fold"),
        device=columns.cell(cells, "device"),
        city=columns.cell(cells, "city"),
        where=f"{path}:{number}",
        problem=problem if name else "names no file",
    )
    return labelled_by_row(clip, cells, columns)


def _subfolder(clip: Clip, classes: set[str]) -> str:
    """Its recording, where it lies in CLASS/RECORDING/ as it would in a corpus without a list."""
    folders = os.path.normpath(clip.name).split("/")[:-1]
    for place in reversed(range(len(folders) - 1)):
        if label_key(folders[place]) in classes:
            return "/".join(folders[place : place + 2])
    return ""
