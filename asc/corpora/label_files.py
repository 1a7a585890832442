"""Label files that lie beside their recordings: Audacity's labels, and tables such as Raven's."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from asc.base.errors import AscError, describe
from asc.base.files import read_users_text
from asc.base.text import counted
from asc.corpora.columns import Columns, checked_label, quoted, roles_in
from asc.corpora.file_names import composed
from asc.corpora.list_file import (
    is_point,
    labelled_by_row,
    read_columns,
    without_points,
    without_rejections,
)
from asc.corpora.listing import Clip, parse_seconds, some
from asc.corpora.rows import Row, find_header, names_audio, read_loosely, split_rows

#: day.txt, day.wav.txt, day.csv, day.Table.1.selections.txt, day.BirdNET.selection.table.txt
_NAME = re.compile(
    r"(?P<owner>.+?)(?P<raven>(?:\.table\.\d+)?\.selections|(?:\.birdnet)?\.selection\.table)?"
    r"\.(?:txt|csv|tsv|lab|ann)",
    re.IGNORECASE | re.DOTALL,
)
_TIME = r"\"?-?[\d.,:]*\d(?:[eE][+-]?\d+| ?m?s| ?sec)?\"?"
#: Two times that start a line, or that are cells of it. A line of notes has neither.
_TWO_TIMES = re.compile(
    rf"^ *{_TIME}[ ,;\t-]+{_TIME}(?:[\s,;]|$)|[\t,;]{_TIME}[\t,;]{_TIME}(?:[\t,;]|$)", re.MULTILINE
)
_TWO_TIMES_AND_WORD = re.compile(rf"^{_TIME}[\t,;]{_TIME}[\t,;] *\"?[^\W\d]", re.MULTILINE)
_FRACTION = re.compile(r"\d*[.,]\d+")
_TRAILING_FRACTION = re.compile(r"\t|\s+(?=\d*[.,]\d+$)")


def may_be_label_file(path: Path) -> bool:
    return bool(_NAME.fullmatch(path.name))


def read_label_files(
    wholes: Sequence[Clip], paths: Iterable[Path], notes: list[str]
) -> dict[str | Path, list[Clip]]:
    """The regions that are marked in each of these audio files that has any."""
    reader = _Reader(wholes)
    regions: dict[str | Path, list[Clip]] = defaultdict(list)
    for region in reader.read_all(paths):
        regions[region.source].append(region)
    labelled = {source for source, own in regions.items() if not all(map(is_point, own))}
    if labelled:
        notes.append(f"{counted(len(labelled), 'recording has', 'recordings have')} label files.")
    listed = [region for own in regions.values() for region in own]
    kept: dict[str | Path, list[Clip]] = {source: [] for source in regions if source in labelled}
    for region in without_points(without_rejections(listed, notes), notes):
        kept[region.source].append(region)
    notes += reader.notes()
    return kept


def with_label_files(clips: list[Clip], notes: list[str]) -> list[Clip]:
    """For a lab's data, where a text file beside labelled audio is more likely a transcript."""
    wanting = {
        clip: replace(clip, is_named_part=False)
        for clip in clips
        if isinstance(clip.source, Path) and not (clip.label or clip.start or clip.end)
    }
    folders = sorted({Path(clip.source).parent for clip in wanting})
    paths = (path for folder in folders for path in sorted(folder.glob("[!.]*")))
    regions = read_label_files([*wanting.values()], paths, notes)
    return [
        part
        for clip in clips
        for part in (regions.get(clip.source, [clip]) if clip in wanting else [clip])
    ]


class _Reader:
    """Matches label files with their recordings, and remembers what it has passed over."""

    def __init__(self, wholes: Sequence[Clip]) -> None:
        self._by_name: dict[str, list[Clip]] = defaultdict(list)
        self._by_stem: dict[tuple[Path, str], list[Clip]] = defaultdict(list)
        for whole in wholes:
            audio = Path(whole.source)
            self._by_name[composed(audio.name)].append(whole)
            for name in audio.name, audio.stem:
                self._by_stem[audio.parent, composed(name)].append(whole)
        self._strays: list[str] = []
        self._without_labels: list[str] = []
        self._unused_columns: dict[str, None] = {}

    def read_all(self, paths: Iterable[Path]) -> Iterator[Clip]:
        named = {path: match for path in paths if (match := _NAME.fullmatch(path.name))}
        owners = {(path.parent, composed(match["owner"])) for path, match in named.items()}
        for path, match in named.items():
            owner = composed(match["owner"])
            # day.txt is not about day.wav where that has a day.wav.txt.
            wholes = [
                whole
                for whole in self._by_stem.get((path.parent, owner), [])
                if (own := composed(Path(whole.source).name)) == owner
                or (path.parent, own) not in owners
            ]
            for whole in wholes:
                yield from self._read(path, whole)
            text = "" if wholes else read_loosely(path)
            if match["raven"] and re.search("Begin (File|Path)", text):
                yield from self._read(path, Clip(path.name, path))
            elif _TWO_TIMES.search(text) and not names_audio(text):
                self._strays.append(path.name)

    def notes(self) -> Iterator[str]:
        if self._unused_columns:
            yield f"Not used in label files: {some([*self._unused_columns], 12)}."
        if self._without_labels:
            yield f"Passed over, since they hold no labels: {some(self._without_labels)}."
        if self._strays:
            yield (
                "Warning: these look like label files, but belong to no recording beside them "
                f"by their names, and are not used: {some(self._strays)}."
            )

    def _read(self, path: Path, whole: Clip) -> list[Clip]:
        whole = replace(whole, label="", why_no_label="")
        try:
            text = read_users_text(path)
            rows = split_rows(text, path, "\t,;")
            place = find_header(rows)
            roles = set() if place is None else roles_in(rows[place][1])
            # A table of numbers beside a recording is more likely a meter's log, unless it's .txt.
            is_text = path.suffix.lower() not in (".csv", ".tsv")
            if place is not None and ("label" in roles or (is_text and roles & {"start", "end"})):
                regions = self._table_regions(path, whole, *read_columns(path, rows, place))
            elif (_TWO_TIMES if is_text else _TWO_TIMES_AND_WORD).search(text):
                regions = self._audacity_regions(path, whole, text)
            else:
                regions = []
        except (AscError, OSError) as error:
            cause = describe(error).removesuffix(".")
            return [replace(whole, problem=f"has a label file that cannot be used: {cause}")]
        if not regions:
            self._without_labels.append(path.name)
        return regions

    def _table_regions(
        self, path: Path, whole: Clip, columns: Columns, rows: list[Row]
    ) -> list[Clip]:
        self._unused_columns |= dict.fromkeys(quoted([name]) for name in columns.unused)
        names = [PureWindowsPath(columns.cell(cells, "file")).name for _, cells in rows]
        # Raven names the table of a series of files after the first.
        is_series = len({*filter(None, names)}) > 1 or whole.source == path
        regions = []
        for name, (number, cells) in zip(names, rows, strict=True):
            clip = self._named(name, path) if is_series else whole
            clip = replace(clip, label="", where=f"{path}:{number}")
            regions.append(labelled_by_row(clip, cells, columns))
        return regions

    def _named(self, name: str, table: Path) -> Clip:
        matches = self._by_stem.get((table.parent, composed(name))) or self._by_name[composed(name)]
        if len(matches) == 1:
            return matches[0]
        problem = "could be several files" if matches else "is not among the corpus's files"
        return Clip(name, table.parent / name, problem=problem)

    def _audacity_regions(self, path: Path, whole: Clip, text: str) -> list[Clip]:
        regions = []
        for number, line in enumerate(text.split("\n"), 1):
            # A line that starts with a backslash holds the frequencies of the label before it.
            if not line.strip(' \t,;"') or line.lstrip(' "').startswith("\\"):
                continue
            clip = replace(whole, where=f"{path}:{number}")
            try:
                start, end, (label, *others) = _audacity_cells(line.strip())
                regions.append(replace(clip, label=checked_label(label), start=start, end=end))
                if any(others):
                    self._unused_columns["the columns after the third"] = None
            except (AscError, csv.Error) as error:
                regions.append(replace(clip, problem=str(error)))
        return regions


def _audacity_cells(line: str) -> tuple[float, float, list[str]]:
    """Audacity writes tabs. People and spreadsheets also use semicolons, commas and spaces."""
    words = line.split(None, 2)
    splits = [next(csv.reader([line], delimiter=mark, skipinitialspace=True)) for mark in "\t;,"]
    for cells in *splits, words[:2] + _TRAILING_FRACTION.split("".join(words[2:])):
        try:
            start, end = map(parse_seconds, cells[:2])
        except ValueError:
            continue
        rest = [cell.strip() for cell in cells[2:]] or [""]
        # Between commas, a number in third place may be the rest of a time with a decimal comma.
        is_number = _FRACTION.fullmatch(rest[0]) or (cells is splits[2] and rest[0].isdecimal())
        if not (is_number and any(rest[1:])):
            return start, end, rest
    raise AscError("should be a start, an end and a label, between tabs")
