"""Checking a data directory by Kaldi's rules and, apart from that, repairing one."""

from pathlib import Path

from asc.base.errors import AscError
from asc.base.files import read_text
from asc.kaldi.data_dir import UTTERANCE_TABLES, DataDir
from asc.kaldi.tables import read_table

#: Where one of these exists, it has a line for every utterance.
_COMPLETE = ("segments", "feats.scp", "utt2label", "utt2lang", "utt2dur", "utt2fold", "text")
_OTHERS = ("text", "utt2lang", "utt2num_frames")


def read_whole(folder: Path) -> DataDir:
    """With the tables that Kaldi labs have and we never read."""
    data = DataDir.read(folder)
    present = (name for name in _OTHERS if (folder / name).exists())
    others = {name: read_table(folder / name, allow_empty_values=True) for name in present}
    return DataDir({**data.tables, **others})


def _complete_tables(data: DataDir) -> list[str]:
    names = [*_COMPLETE, *(["wav.scp"] if not data["segments"] else [])]
    return [name for name in names if data[name]]


def find_problems(data: DataDir, *, needs_labels: bool = False) -> list[str]:
    """Of content, each starting with its file's name."""
    utterances, problems = data["utt2spk"].keys(), []
    required = ["utt2spk", *(["utt2label"] if needs_labels else [])]
    problems += [f"{name}: it is missing or empty." for name in required if not data[name]]
    if not data["wav.scp"] and not data["feats.scp"]:
        problems.append("wav.scp: it is missing, and so is feats.scp.")
    for name in _complete_tables(data) if utterances else ():
        problems += [
            f"{name}: '{key}' is missing." for key in sorted(utterances - data[name].keys())
        ]
        problems += [
            f"{name}: '{key}' is not in utt2spk." for key in sorted(data[name].keys() - utterances)
        ]
    for name in "utt2spk", "utt2label":
        problems += [
            f"{name}: '{k}' has more than one word."
            for k, v in data[name].items()
            if len(v.split()) > 1
        ]
    for key, value in data["utt2dur"].items():
        try:
            problems += [] if float(value) > 0 else [f"utt2dur: '{key}' lasts no time."]
        except ValueError:
            problems.append(f"utt2dur: '{key}' has no number.")
    for key in data["segments"] if data["wav.scp"] else ():
        try:
            segment = data.segment(key)
            if not 0 <= segment.start < (float("inf") if segment.end is None else segment.end):
                problems.append(f"segments: '{key}' does not end after it starts.")
        except AscError as error:
            problems.append(f"{error}.")
    return problems


def find_disorder(folder: Path, data: DataDir) -> list[str]:
    """What we accept and Kaldi's scripts do not."""
    problems = []
    for name in "wav.scp", "spk2utt", *UTTERANCE_TABLES, *_OTHERS:
        if (folder / name).exists():
            keys = [
                line.split()[0] for line in read_text(folder / name).split("\n") if line.split()
            ]
            if keys != sorted(set(keys)):
                problems.append(f"{name}: its keys repeat, or are not in C order.")
    speakers = [data["utt2spk"][key] for key in sorted(data["utt2spk"])]
    if speakers != sorted(speakers):
        problems.append("utt2spk: it is not in order by speaker. Start each id with its speaker's.")
    listed = read_table(folder / "spk2utt") if (folder / "spk2utt").exists() else {}
    if {key: own for own, keys in listed.items() for key in keys.split()} != data["utt2spk"]:
        problems.append("spk2utt: it is missing, or does not match utt2spk.")
    used = {line.split()[0] for line in data["segments"].values()}
    unused = sorted(data["wav.scp"].keys() - used) if used else []
    return problems + [f"wav.scp: '{key}' has no segment." for key in unused]


def repaired(data: DataDir) -> DataDir:
    """Only the utterances that every table has."""
    kept = set(data["utt2spk"]).intersection(*(data[name] for name in _complete_tables(data)))
    if data["segments"] and data["wav.scp"]:
        kept = {key for key in kept if data["segments"][key].split()[0] in data["wav.scp"]}
    return data.subset(sorted(kept))
