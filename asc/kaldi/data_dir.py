"""Kaldi data directories: read leniently, written by Kaldi's strictest rules."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from asc.base.errors import AscError
from asc.base.files import value_digest
from asc.kaldi.tables import read_table, write_table

Identity = TypeVar("Identity", bound=Hashable)

#: Tables with a line for each utterance. wav.scp is one of them unless there are segments.
UTTERANCE_TABLES = (
    *("segments", "feats.scp", "utt2spk", "utt2label", "utt2dur", "utt2uniq", "utt2name"),
    *("utt2fold", "utt2train", "utt2hash", "utt2group", "utt2stereo", "utt2device", "utt2city"),
    "utt2set",
)


@dataclass(frozen=True)
class Segment:
    """A stretch of a wav.scp entry, in seconds. Without an end, it runs to the entry's."""

    entry: str
    start: float = 0.0
    end: float | None = None
    channel: int | None = None  # from 0


@dataclass(frozen=True)
class DataDir:
    """File name to table. spk2utt and text are derived on writing."""

    tables: Mapping[str, dict[str, str]]

    @classmethod
    def read(cls, path: Path, names: Iterable[str] = ("wav.scp", *UTTERANCE_TABLES)) -> "DataDir":
        if not path.is_dir():
            raise AscError(f"{path} is not a directory.")
        return cls({name: read_table(path / name) for name in names if (path / name).exists()})

    def __getitem__(self, name: str) -> dict[str, str]:
        return self.tables.get(name, {})

    @property
    def utterances(self) -> list[str]:
        return sorted(self["utt2spk"] or self["segments"] or self["wav.scp"] or self["feats.scp"])

    def segment(self, utterance: str) -> Segment:
        table = "segments" if self["segments"] else "wav.scp"
        if utterance not in self[table]:
            raise AscError(f"'{utterance}' is missing from {table}")
        if table == "wav.scp":
            return Segment(self[table][utterance])
        line = self[table][utterance]
        try:
            file, start, end, *more = line.split()
            (channel,) = map(int, more or ["-1"])
            stop = None if float(end) == -1 else float(end)
            return Segment(
                self["wav.scp"][file], float(start), stop, channel if channel >= 0 else None
            )
        except ValueError as error:
            raise AscError(f"segments: '{line}' should be RECORDING START END [CHANNEL]") from error
        except KeyError as error:
            raise AscError(f"segments: recording {error} is missing from wav.scp") from error

    def name(self, utterance: str) -> str:
        """The user's own name for it."""
        quoted = self["utt2name"].get(utterance)
        return str(json.loads(quoted)) if quoted else utterance

    def group(self, utterance: str) -> str:
        """Its recording, or the set of recordings that shared speakers or files tie it to."""
        return self["utt2group"].get(utterance) or self["utt2spk"].get(utterance, utterance)

    def subset(self, utterances: Iterable[str], without: Iterable[str] = ()) -> "DataDir":
        kept, dropped = list(utterances), set(without)
        segments = self["segments"]
        files = {segments[key].split()[0] for key in kept if key in segments} if segments else kept
        return DataDir(
            {
                name: {
                    key: table[key]
                    for key in (files if name == "wav.scp" else kept)
                    if key in table
                }
                for name, table in self.tables.items()
                if name not in dropped
            }
        )

    def write(self, path: Path) -> None:
        clips_of = defaultdict(list)
        for utterance, recording in sorted(self["utt2spk"].items()):
            clips_of[recording].append(utterance)
        derived = {"spk2utt": {key: " ".join(clips) for key, clips in clips_of.items()}}
        # Kaldi's own subset and split scripts drop utt2label and keep text.
        if len(self["utt2label"]) == len(self["utt2spk"]):
            derived["text"] = self["utt2label"]
        for name, table in {**derived, **self.tables}.items():
            if table:
                write_table(path / name, table)


def quote_name(name: str) -> str:
    """Any name as one ASCII value of a table."""
    return json.dumps(name)


def read_names(path: Path) -> dict[str, str]:
    """A table from tokens to the user's own names."""
    return (
        {token: json.loads(name) for token, name in read_table(path).items()}
        if path.exists()
        else {}
    )


def make_tokens(
    names: Mapping[Identity, str], also: str = "", longest: int = 100
) -> dict[Identity, str]:
    """A distinct ASCII token for each thing, as close to its name as `[A-Za-z0-9_.]` allows."""
    forbidden = re.compile(f"[^A-Za-z0-9_.{re.escape(also)}]+")
    holders = defaultdict(list)
    for identity, name in names.items():
        plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        token = forbidden.sub("_", plain).strip("_")[:longest]
        # Tokens name folders too, where dots alone would mean this one or the one above.
        holders[token if token.strip(".") else ""].append(identity)
    return {
        identity: token
        if token and (len(identities) == 1 or identity == token)
        else f"{token or 'x'}_{value_digest(identity)[:8]}"
        for token, identities in holders.items()
        for identity in identities
    }
