"""What the columns of a list or a label table mean, from their headings."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from asc.base.errors import AscError
from asc.corpora.listing import is_audio, parse_seconds

#: Two of these for one role are ambiguous.
_HEADINGS = {
    "file": "file filename filepath fname path audio audiofile audiopath audiofilename "
    "audiofilepath wav wavfile slicefilename",
    "label": "label labels class classname classlabel scene scenelabel category eventlabel",
    "fold": "fold split",
    "recording": "recording recordingid identifier",
    "device": "device deviceid sourcelabel",
    "city": "city",
}
#: Where a role has none of those, the first of these that the table has serves.
_FALLBACKS = {
    "file": "beginfile beginpath",
    "label": "annotation primarylabel commonname species scientificname speciescode manualid "
    "event eventtype eventclass soundclass tag tags target y classid labelid",
}
_TIMES = {
    "start": "start|begin|onset|from|t(?:start|begin|min)|xmin|(?:start|begin)offset",
    "end": "end|stop|to|t(?:end|stop|max)|xmax|(?:end|stop)offset",
    "duration": "duration|dur|length|deltatime",
    "offset": "offset",
    "file offset": "fileoffset",  # Raven's, where Begin Time runs on through a series of files
}
_SECONDS_IN = {
    **dict.fromkeys(["", "s", "sec", "secs", "second", "seconds", "mmss", "hhmmss"], 1.0),
    **dict.fromkeys(["ms", "msec", "millis", "milliseconds"], 0.001),
    **dict.fromkeys(["min", "mins", "minutes"], 60.0),
}
_TIME_HEADING = "(?:time|segment|event|clip|region)?(?:{})(?:time)?(?:in)?({})"
_TIME_WORDS = frozenset(
    "time times timestamp t start begin onset end stop finish offset duration position "
    "s sec secs seconds ms msec milliseconds minutes".split()
)
_TIME_STEMS = re.compile("^(?:start|begin|onset|offset|end|stop|time)|time$")
_DURATION_TOLERANCE = 0.11  # seconds, for three times that were each rounded to a tenth
_STRUCTURED = re.compile(r"""[\[{]\s*(?:[\[{"'\d].*)?[\]}]""", re.DOTALL)
_PLACEHOLDER = re.compile(r"NA|#?N/A|n/a|NaN|nan|NULL|null|#[A-Z]+[!?]|[-?]")


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def _time_role(heading: str) -> tuple[str, float] | None:
    """Its role, and the seconds in its unit."""
    for role, names in _TIMES.items():
        pattern = _TIME_HEADING.format(names, "|".join(_SECONDS_IN))
        if match := re.fullmatch(pattern, _plain(heading)):
            return role, _SECONDS_IN[match[1]]
    return None


def roles_in(cells: Sequence[str]) -> set[str]:
    """The roles that a row names, if it is taken for a header."""
    plain = {*map(_plain, cells)}
    named = {
        role
        for table in (_HEADINGS, _FALLBACKS)
        for role, names in table.items()
        if plain.intersection(names.split())
    }
    return named | {time[0] for time in map(_time_role, cells) if time}


def is_header(cells: Sequence[str]) -> bool:
    is_data = any(is_audio(cell) or _is_number(cell) for cell in cells[1:] or cells)
    return sum(map(bool, cells)) > 1 and not is_data and bool(roles_in(cells))


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[\d.,:]*\d[\d.,:]*(?:[eE][+-]?\d+)?\s*[a-z]{0,7}", cell))


@dataclass(frozen=True)
class Columns:
    places: Mapping[str, int]  # by role
    header: Sequence[str] = ()
    seconds_in: Mapping[str, float] = field(default_factory=dict)  # each time role's unit

    @classmethod
    def read(cls, header: Sequence[str], rows: Sequence[Sequence[str]]) -> "Columns":
        """The rows settle what a heading alone cannot."""
        values = [
            [row[place] for row in rows if place < len(row) and row[place]]
            for place in range(len(header))
        ]
        places = _name_places(header, values)
        times, seconds_in = _time_places(header, values)
        columns = cls(places | times, header, seconds_in)
        for place in columns._unused_places if not columns.is_raven else ():
            if _looks_like_time(header[place]) and any(map(_is_number, values[place])):
                raise AscError(
                    f"the column '{header[place]}' looks like a time, and is not understood. "
                    "Name it start, end or duration if it holds seconds within the file. "
                    "Otherwise remove it, or give it a name without a word for time."
                )
        return columns

    @property
    def is_raven(self) -> bool:
        """Raven's tables may hold dozens of measurements, many of them times."""
        return {"selection", "begintimes"} <= {*map(_plain, self.header)}

    @property
    def has_rejections(self) -> bool:
        """Whether `unknown` and `no_signal` mean here what they do in our own output."""
        return "probability" in map(_plain, self.header) or {"start", "end"} <= self.places.keys()

    @property
    def _unused_places(self) -> list[int]:
        return [at for at in range(len(self.header)) if at not in self.places.values()]

    @property
    def unused(self) -> list[str]:
        return [self.header[place] for place in self._unused_places if self.header[place]]

    def cell(self, cells: Sequence[str], role: str) -> str:
        place = self.places.get(role, len(cells))
        return cells[place] if place < len(cells) else ""

    def label(self, cells: Sequence[str]) -> str:
        """Raises the rest of a sentence about the row's clip, as `span` does."""
        label = checked_label(self.cell(cells, "label"))
        if _plain(self._label_heading) in ("labels", "tags") and re.search("[,;|]", label):
            raise AscError(f"has several labels, '{label}', and can have only one")
        return label

    @property
    def _label_heading(self) -> str:
        return self.header[self.places["label"]] if self.header and "label" in self.places else ""

    @property
    def why_no_label(self) -> str:
        if self._label_heading:
            return f"its row gives none under '{self._label_heading}'"
        if self.unused:
            return (
                f"none of the columns {quoted(self.unused)} is known to hold labels. "
                "Name the right one 'label'"
            )
        return "its row gives none"

    def span(self, cells: Sequence[str]) -> tuple[float, float | None]:
        times = {}
        for role, unit in self.seconds_in.items():
            if (text := self.cell(cells, role)) and (role, text) != ("end", "-1"):
                try:
                    times[role] = parse_seconds(text) * (
                        1 if ":" in text or text.endswith("s") else unit
                    )
                except ValueError:
                    heading = self.header[self.places[role]]
                    raise AscError(f"has '{text}' under '{heading}', which is no time") from None
        start = times.get("start", 0.0)
        end = times.get("end")
        if (duration := times.get("duration")) is not None:
            if end is None:
                end = start + duration
            elif "start" not in self.places:
                start = max(0.0, end - duration)
            elif abs(end - start - duration) > _DURATION_TOLERANCE:
                raise AscError(f"runs from {start:g} s to {end:g} s, yet lasts {duration:g} s")
        shift = times.get("file offset", start) - start
        return round(start + shift, 9), None if end is None else round(end + shift, 9)


def checked_label(cell: str) -> str:
    """Empty for what a spreadsheet or a script puts in place of nothing."""
    if _STRUCTURED.fullmatch(cell):
        raise AscError(
            "has JSON or a list where its label should be. Give each stretch a row of its own, "
            "with its start, its end and one label"
        )
    return "" if _PLACEHOLDER.fullmatch(cell) else cell


def quoted(names: Sequence[str]) -> str:
    return ", ".join(f"'{name}'" for name in names)


def _only(role: str, places: list[int], header: Sequence[str]) -> int:
    if len(places) > 1:
        both = f"'{header[places[0]]}' and '{header[places[1]]}'"
        raise AscError(f"{both} could both be the {role}. Rename one.")
    return places[0]


def _name_places(header: Sequence[str], values: list[list[str]]) -> dict[str, int]:
    plain, places = [*map(_plain, header)], {}
    for role, names in _HEADINGS.items():
        if named := [at for at, heading in enumerate(plain) if heading in names.split()]:
            places[role] = _only(role, named, header)
    for role, names in _FALLBACKS.items():
        named = [plain.index(name) for name in names.split() if name in plain]
        if named and role not in places:
            places[role] = next((place for place in named if values[place]), named[0])
    with_audio = [at for at, own in enumerate(values) if any(map(is_audio, own))]
    if with_audio and "file" not in places:
        places["file"] = with_audio[0]
    return places


def _time_places(
    header: Sequence[str], values: list[list[str]]
) -> tuple[dict[str, int], dict[str, float]]:
    found = {at: time for at, time in enumerate(map(_time_role, header)) if time}
    places = {}
    for role in _TIMES:
        if named := [at for at, (own, _) in found.items() if own == role]:
            # Beside seconds there may be dates, under much the same heading.
            numeric = [at for at in named if any(map(_is_number, values[at]))]
            places[role] = _only(role, numeric or named, header)
    if (offset := places.pop("offset", None)) is not None:
        # DCASE's offset ends an event. In librosa, NeMo and Lhotse it starts one.
        if ("start" in places) == ("end" in places) and places.keys() != {"duration"}:
            raise AscError(
                f"'{header[offset]}' could be the start or the end. Rename it, or remove it."
            )
        places["end" if "start" in places else "start"] = offset
    return places, {role: found[place][1] for role, place in places.items()}


def _looks_like_time(heading: str) -> bool:
    words = re.findall("[a-z]+", re.sub("([a-z])([A-Z])", r"\1 \2", heading).casefold())
    return any(word in _TIME_WORDS or _TIME_STEMS.search(word) for word in words)
