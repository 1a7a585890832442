"""A test directory, and anyone's decisions on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from asc.base.errors import AscError
from asc.base.files import read_users_text
from asc.base.labels import class_of, label_key
from asc.base.layout import Layout
from asc.base.text import from_spreadsheet_cell
from asc.corpora.kaldi_dir import read_labels
from asc.kaldi.data_dir import DataDir, read_names
from asc.kaldi.tables import read_archive
from asc.scoring.metrics import Decisions


@dataclass(frozen=True)
class ScoredSet:
    """Its labelled clips, with those that were skipped, which count as wrong."""

    name: str
    folder: Path
    data: DataDir
    skipped: int
    class_names: Mapping[str, str]  # by token

    @classmethod
    def read(cls, folder: Path, name: str = "") -> "ScoredSet":
        tables = {**DataDir.read(folder).tables, "utt2label": read_labels(folder)}
        lost = DataDir.read(folder / "skipped") if (folder / "skipped").is_dir() else DataDir({})
        for table, rows in lost.tables.items():
            tables[table] = tables.get(table, {}) | rows
        names: dict[str, str] = {}
        for owner in Layout.around(folder).corpus, folder:
            names |= read_names(owner / "class2name")
        return cls(name, folder, DataDir(tables), len(lost["utt2spk"]), names)

    def only(self, subset: str) -> "ScoredSet":
        data = self.data.subset(key for key, own in self.data["utt2set"].items() if own == subset)
        skipped = len(data["utt2spk"].keys() - data["utt2dur"].keys())
        return ScoredSet(subset, self.folder, data, skipped, self.class_names)

    @cached_property
    def keys(self) -> list[str]:
        return sorted(key for key, label in self.data["utt2label"].items() if label)

    def class_name(self, token: str) -> str:
        return self.class_names.get(token, token)

    @cached_property
    def _columns(self) -> dict[str, np.ndarray]:
        data, keys = self.data, self.keys
        columns = {
            "truth": [self.class_name(data["utt2label"][key]) for key in keys],
            "recording": [data.group(key) for key in keys],
            "split": [self.name] * len(keys),
            "key": keys,
            "device": [data["utt2device"].get(key, "") for key in keys],
            "city": [data["utt2city"].get(key, "") for key in keys],
        }
        return {name: np.array(values, object) for name, values in columns.items()}

    def decisions(
        self, hyp: Mapping[str, str], scores: Path | None, classes: Sequence[str]
    ) -> Decisions:
        """`scores` is an archive of log-probabilities in the order of `classes`."""
        rows = dict(read_archive(scores)) if scores else {}
        place = {token: number for number, token in enumerate(classes)}
        confidence, log_probability = np.full((2, len(self.keys)), np.nan)
        for number, key in enumerate(self.keys):
            if key in rows:
                if len(rows[key]) != len(classes):
                    raise AscError(f"{scores}: '{key}' has no score for each of the classes.")
                truth = place.get(self.data["utt2label"][key])
                confidence[number] = np.exp(rows[key].max())
                log_probability[number] = -np.inf if truth is None else rows[key][truth]
        decided = np.array([self.class_name(hyp.get(key, "")) for key in self.keys], object)
        return Decisions(
            decided=decided, confidence=confidence, log_probability=log_probability, **self._columns
        )

    def read_hyp(self, path: Path) -> dict[str, str]:
        """Clips and classes may go by their tokens or by the user's own names."""
        key_of = {self.data.name(key): key for key in self.data["utt2name"]}
        key_of |= {key: key for key in (*self.data.utterances, *self.keys)}
        tokens = {*self.data["utt2label"].values(), *self.class_names}
        token_of = {
            label_key(name): token for token in tokens for name in (self.class_name(token), token)
        }
        hyp = {}
        for number, line in enumerate(read_users_text(path).split("\n"), 1):
            name, label, *_ = [
                *(line.split("\t") if "\t" in line.strip() else line.split(None, 1)),
                "",
                "",
            ]
            name, label = (from_spreadsheet_cell(cell.strip()) for cell in (name, label))
            if not name:
                continue
            if name not in key_of or not label.strip() or key_of[name] in hyp:
                raise AscError(
                    f"{path}:{number}: expected a clip of {self.folder}, once, and its class."
                )
            hyp[key_of[name]] = (
                label.strip()
                if label.strip() in tokens
                else token_of.get(label_key(class_of(label.strip())), label.strip())
            )
        return hyp


def overlap(train: DataDir, test: DataDir) -> dict[str, int]:
    """What a split has on both of its sides."""

    def shared(table: str) -> set[str]:
        return set(train[table].values()) & set(test[table].values())

    files = {digest for digest in shared("utt2hash") if not digest.startswith("flat")}
    return {"recordings": len(shared("utt2spk")), "identical files": len(files)}
