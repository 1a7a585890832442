"""The TUT and TAU corpora of the DCASE challenges, as audio or as a directory of features."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from asc.base.errors import AscError
from asc.base.settings import Settings
from asc.corpora.kaldi_dir import read_data_dir
from asc.corpora.listing import NO_FOLD, Clip, Listing
from asc.corpora.rows import read_rows

_LIST = re.compile(r"(?:fold(?P<fold>\d+)_)?(?P<role>meta|train|test|evaluate)\.(?:txt|csv)")
#: Where lists disagree about a label, the later one holds: the challenge scores against it.
_ROLES = ("meta", "test", "train", "evaluate")
_URBAN_NAME = re.compile(r"[a-z_]+-(?P<place>[a-z]+-\d+)-[\d-]+-(?P<device>\w+)")


def read_dcase(folder: Path, settings: Settings) -> Listing:
    paths = [*folder.glob("*"), *folder.glob("evaluation_setup/*")]
    lists = [(match, path) for path in sorted(paths) if (match := _LIST.fullmatch(path.name))]
    if not lists:
        raise AscError(f"{folder} is no DCASE corpus: it has no meta list and no evaluation_setup.")
    clips: dict[str, Clip] = {}
    tests: dict[str, set[str]] = defaultdict(set)
    trains: dict[str, set[str]] = defaultdict(set)
    relabelled = set()
    for match, path in sorted(lists, key=lambda pair: _ROLES.index(pair[0]["role"])):
        for number, (name, label, place, device) in _rows(path):
            clip = clips.get(name) or _clip(folder, name, place, device, f"{path}:{number}")
            if label and label != clip.label:
                relabelled |= {name} if clip.label else set()
                clip = replace(clip, label=label)
            clips[name] = clip
            if match["fold"]:
                (trains if match["role"] == "train" else tests)[name].add(match["fold"])

    def folds(members: set[str]) -> str:
        return (" ".join(sorted(members)) or NO_FOLD) if tests else ""

    listed = [
        replace(c, fold=folds(tests.get(n, set())), trains=folds(trains[n]))
        for n, c in clips.items()
    ]
    notes = (
        [f"Lists disagree on {len(relabelled)} labels; the folds' lists hold."]
        if relabelled
        else []
    )
    listing = Listing(listed, notes=notes)
    has_audio = (folder / "audio").is_dir() or not (folder / "feats.scp").exists()
    return listing if has_audio else _with_features(listing, folder, settings)


def _rows(path: Path) -> list[tuple[int, list[str]]]:
    rows = read_rows(path, "\t,")
    return [(number, [*cells, "", "", ""][:4]) for number, cells in rows if cells[0] != "filename"]


def _clip(folder: Path, name: str, place: str, device: str, where: str) -> Clip:
    stem, city = name.rpartition("/")[2].rpartition(".")[0], ""
    if urban := _URBAN_NAME.fullmatch(stem):
        place, device = place or urban["place"], device or urban["device"]
        city = place.rpartition("-")[0]
    elif early := re.fullmatch(r"([a-z]\d+)_\d+_\d+", stem):
        place = place or early[1]
    return Clip(name, folder / name, recording=place, device=device, city=city, where=where)


def _with_features(listing: Listing, folder: Path, settings: Settings) -> Listing:
    kind = "fbank" if settings.corpus.features == "audio" else settings.corpus.features
    given = read_data_dir(folder, kind, folder)
    by_key = {clip.name: clip for clip in given.clips}
    for place, clip in enumerate(listing.clips):
        key = Path(clip.name).stem
        own = by_key.get(key, Clip(key, "", problem="is missing from feats.scp"))
        listing.clips[place] = replace(
            clip,
            name=key,
            source=own.source,
            recording=own.recording or clip.recording,
            problem=own.problem,
        )
    return replace(listing, kind=kind, frame_shift=given.frame_shift)
