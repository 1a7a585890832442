"""Where a split's streams lie on disk, and opening them as the `Clips` that parts see."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from asc.base.arrays import Array, Floats
from asc.base.errors import AscError
from asc.base.settings import Settings
from asc.corpora.grouping import natural_ranks
from asc.features.clips import Clips, Stream
from asc.features.source import SOURCE_FILE, Source
from asc.features.specs import SPECS, FrontEnd
from asc.kaldi.data_dir import DataDir
from asc.kaldi.tables import IndexedArchive, read_archive, read_table
from asc.systems import store
from asc.systems.catalog import ALIGNERS, Catalog
from asc.systems.part import Part

TRAINING_TABLES = ("utt2label", "utt2spk", "utt2group", "utt2uniq", "utt2dur")
ALIGNMENT_FILES = {"states": "ali", "subclasses": "subclass"}

_PIECE_SECONDS, _MOST_PIECES = 4000, 32


@dataclass(frozen=True)
class Streams:
    """Those of one data directory, with the parts of one split."""

    data_dir: Path
    exp_dir: Path
    settings: Settings

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog.of(self.settings)

    @cached_property
    def front_end(self) -> FrontEnd:
        return FrontEnd(Source.read(self.data_dir), self.settings)

    @cached_property
    def data(self) -> DataDir:
        return DataDir.read(self.data_dir, TRAINING_TABLES)

    @cached_property
    def classes(self) -> list[str]:
        return sorted(set(self.data["utt2label"].values()))

    @cached_property
    def seconds(self) -> float:
        return sum(map(float, self.data["utt2dur"].values()))

    def pieces(self, part: Part) -> int:
        """Into how many pieces applying or aligning with it is cut."""
        clips = len(self.data["utt2spk"])
        if not any(name in SPECS for name in part.reads):
            return 1  # a vector for each clip is little work
        # An even number, so that two jobs finish together.
        return int(min(2 * np.ceil(self.seconds / _PIECE_SECONDS / 2), clips, _MOST_PIECES))

    def keys(self, piece: int, pieces: int) -> list[str]:
        keys = self.data.utterances
        return keys[len(keys) * (piece - 1) // pieces : len(keys) * piece // pieces]

    def archive(self, name: str) -> Path:
        """Of a stream that a part gives."""
        if self.catalog.giver(name).is_system:
            return self.exp_dir / name / "scores.ark"
        return self.exp_dir / name / self.data_dir.name / f"{name}.ark"

    def alignment(self, name: str, piece: int | str) -> Path:
        return self.exp_dir / "ali" / f"{ALIGNMENT_FILES[name]}.{piece}.gz"

    def model_files(self, part: Part) -> list[str]:
        return [str(self.exp_dir / part.name / file) for file in store.model_files(part)]

    def files(self, names: Iterable[str]) -> list[str]:
        """What a task that reads these streams depends on."""
        paths = [self.data_dir / "utt2spk", self.data_dir / SOURCE_FILE]
        for name in names:
            if name in SPECS:
                checksum = "utt2hash" if self.front_end.is_given(name) else f"{name}.sum"
                paths += [self.data_dir / self.front_end.index_name(name), self.data_dir / checksum]
            elif name in ALIGNERS:
                pieces = self.pieces(self.catalog.parts[ALIGNERS[name]])
                paths += [self.alignment(name, piece + 1) for piece in range(pieces)]
            else:
                paths.append(self.archive(name))
        return [str(path) for path in dict.fromkeys(paths)]

    def open(self, name: str) -> Stream:
        if name in SPECS:
            path = self.data_dir / self.front_end.index_name(name)
            stream: Stream = IndexedArchive(read_table(path), np.float32)
        elif name in ALIGNERS:
            path = self.alignment(name, "*")
            stream = self._read_alignments(name)
        elif self.catalog.giver(name).is_system:
            stream = dict(read_archive(path := self.archive(name)))
        else:
            stream = IndexedArchive(read_table(path := self.archive(name).with_suffix(".scp")))
        if missing := next((key for key in self.data.utterances if key not in stream), None):
            raise AscError(f"{path} lacks '{missing}', which {self.data_dir}/utt2spk has.")
        return stream

    def _read_alignments(self, name: str) -> Stream:
        part = self.catalog.parts[ALIGNERS[name]]
        model = store.load_model(self.exp_dir / part.name, part, self.settings)
        convert = model.hmms.pdfs if name == "states" else np.asarray
        kind = np.min_scalar_type(len(model.hmms.gaussians.weights))
        files = sorted((self.exp_dir / "ali").glob(self.alignment(name, "*").name))
        return {key: convert(ids).astype(kind) for file in files for key, ids in read_archive(file)}

    def clips(self, names: Iterable[str]) -> Clips:
        data, keys = self.data, self.data.utterances
        if unlabelled := next((key for key in keys if key not in data["utt2label"]), None):
            raise AscError(f"{self.data_dir}/utt2label lacks '{unlabelled}'.")
        numbers = {name: number for number, name in enumerate(self.classes)}
        return Clips(
            keys,
            np.array([numbers[data["utt2label"][key]] for key in keys]),
            natural_ranks([data.group(key) for key in keys]),
            np.array([float(data["utt2dur"].get(key, 10)) for key in keys]),
            np.array([data["utt2uniq"].get(key, key) != key for key in keys]),
            {name: self.open(name) for name in names},
        )


class SpeakerNormalised(dict[str, Array]):
    """Kaldi's apply-cmvn with each speaker's own statistics, for models that Kaldi trained."""

    def __init__(
        self, features: Stream, data: DataDir, keys: Sequence[str], norm_vars: bool
    ) -> None:
        self._features, self._speakers = features, data["utt2spk"]
        wanted = {self._speakers[key] for key in keys}
        sums: dict[str, Floats] = defaultdict(lambda: np.zeros(1))
        for key, speaker in self._speakers.items():
            if speaker in wanted and data["utt2uniq"].get(key, key) == key:
                rows = features[key].astype(float)
                sums[speaker] = sums[speaker] + np.stack([rows**power for power in range(3)]).sum(
                    axis=1
                )
        self._moments = {speaker: own[1:] / own[0] for speaker, own in sums.items()}
        self._norm_vars = norm_vars

    def __missing__(self, key: str) -> Floats:
        mean, square = self._moments[self._speakers[key]]
        deviation = np.sqrt(np.maximum(square - mean**2, 1e-20)) if self._norm_vars else 1
        return ((self._features[key] - mean) / deviation).astype(np.float32)
