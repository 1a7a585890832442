"""Audacity's label files, which lie beside their recordings."""

from dataclasses import replace
from pathlib import Path

from asc.base.files import read_text
from asc.corpora.listing import Clip, parse_seconds

#: What `asc timeline` writes where it names no scene.
UNKNOWN, NO_SIGNAL = "unknown", "no_signal"


def labelled_regions(whole: Clip) -> list[Clip] | None:
    """The clips that its label file marks, or None where it has no such file."""
    audio = Path(whole.source)
    for path in audio.with_name(f"{audio.name}.txt"), audio.with_suffix(".txt"):
        if path.is_file():
            # A line that starts with a backslash holds the frequencies of the label before it.
            lines = enumerate(read_text(path).split("\n"), 1)
            regions = [
                _region(replace(whole, where=f"{path}:{number}"), line)
                for number, line in lines
                if line.strip() and not line.startswith("\\")
            ]
            if not all(region.problem for region in regions):  # else it is somebody's notes
                return [region for region in regions if region.label not in (UNKNOWN, NO_SIGNAL)]
    return None


def with_label_file(clip: Clip) -> list[Clip]:
    """For a lab's data, where a text file beside labelled audio is more likely a transcript."""
    if clip.label or clip.start or clip.end or not isinstance(clip.source, Path):
        return [clip]
    return labelled_regions(replace(clip, is_named_part=False)) or [clip]


def _region(whole: Clip, line: str) -> Clip:
    try:
        start, end, *label = line.split(None, 2)
        span = {"start": parse_seconds(start), "end": parse_seconds(end)}
    except ValueError:
        return replace(whole, problem="should be a start, an end and a label, between tabs")
    return replace(whole, label="".join(label).strip(), start=span["start"], end=span["end"])
