"""A data directory, ours or anyone's, as steps plan with it and systems see it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from asc.base.arrays import Array, Floats
from asc.base.errors import AscError
from asc.base.files import read_json
from asc.base.settings import Settings
from asc.corpora.grouping import natural_ranks
from asc.corpora.kaldi_dir import LABEL_TABLES, Locator, is_data_dir, read_labels
from asc.corpora.splits import USUAL_SECONDS
from asc.features.clips import Clips, Stream
from asc.features.reading import read_matrix
from asc.features.source import SOURCE_FILE, Source
from asc.features.specs import FEATURES, FrontEnd, settings_of
from asc.kaldi.data_dir import DataDir
from asc.kaldi.tables import IndexedArchive, read_table, split_entry
from asc.systems.contract import DEVICE
from asc.systems.store import ModelInfo

_TABLES = ("utt2spk", "utt2group", "utt2uniq", "utt2dur")
#: A piece is long enough to outweigh starting a job, and a set has few enough to list.
_PIECE_SECONDS, _MOST_PIECES = 4000, 32


@dataclass(frozen=True)
class DataSet:
    folder: Path
    settings: Settings

    @cached_property
    def tables(self) -> DataDir:
        if not is_data_dir(self.folder):
            raise AscError(f"{self.folder} is no data directory: it has no wav.scp or feats.scp.")
        keyed_by = (
            () if (self.folder / "utt2spk").exists() else ("segments", "wav.scp", "feats.scp")
        )
        return DataDir.read(self.folder, (*_TABLES, *keyed_by))

    @cached_property
    def keys(self) -> list[str]:
        if not (keys := self.tables.utterances):
            raise AscError(f"{self.folder} holds no utterances.")
        return keys

    @cached_property
    def labels(self) -> dict[str, str]:
        """Each is one word, since Kaldi's models and tables name classes so."""
        given = read_labels(self.folder)
        if unlabelled := next((key for key in self.keys if not given.get(key)), None):
            raise AscError(
                f"{self.folder} has no label for '{unlabelled}' in {' or '.join(LABEL_TABLES)}."
            )
        return {key: "_".join(given[key].split()) for key in self.keys}

    @cached_property
    def classes(self) -> list[str]:
        return sorted(set(self.labels.values()))

    @cached_property
    def source(self) -> Source:
        source = Source.read(self.folder)
        if (self.folder / SOURCE_FILE).exists():
            return source
        if not (self.folder / "feats.scp").exists():
            raise AscError(f"{self.folder} has no features. Run steps/01_features.sh on it first.")
        first = next(iter(self._entries(self.folder / "feats.scp").values()), "")
        return replace(source, dim=read_matrix(first).shape[1])

    @cached_property
    def front_end(self) -> FrontEnd:
        return FrontEnd(self.source, self.settings)

    def pieces(self) -> int:
        """Into how many pieces decoding or aligning is cut: an even number, to suit two jobs."""
        durations = self.tables["utt2dur"]
        seconds = sum(float(durations.get(key, USUAL_SECONDS)) for key in self.keys)
        return int(min(2 * np.ceil(seconds / _PIECE_SECONDS / 2), len(self.keys), _MOST_PIECES))

    def piece_keys(self, piece: int, pieces: int) -> list[str]:
        """`piece` counts from 1."""
        count = len(self.keys)
        return self.keys[count * (piece - 1) // pieces : count * piece // pieces]

    def index_file(self, name: str) -> Path:
        """Kaldi's scripts look for their MFCC in feats.scp."""
        own = self.folder / f"{name}.scp"
        is_main = self.source.is_audio and name == "mfcc" and not own.exists()
        return self.folder / "feats.scp" if is_main or self.front_end.is_given(name) else own

    def feature_settings(self, names: Sequence[str]) -> dict[str, Any]:
        """Those that made these features, as far as the directory records them."""
        made = [name for name in names if not self.front_end.is_given(name)]
        values = self.settings.values(settings_of(made))
        for path in (self.folder / f"{name}.conf.json" for name in made):
            values |= read_json(path) if path.exists() else {}
        return values

    def label_files(self) -> list[str]:
        return [str(self.folder / name) for name in (*LABEL_TABLES, *_TABLES)]

    def stream_files(self, names: Iterable[str]) -> list[str]:
        """What a task that reads these streams depends on.

        A checksum of the directory's own clips stands for archives that mix those of all splits.
        """
        paths = [self.folder / "utt2spk", self.folder / SOURCE_FILE]
        for name in names:
            if name == DEVICE:
                paths.append(self.folder / "utt2device")
                continue
            if not (index := self.index_file(name)).exists():
                raise AscError(
                    f"{self.folder} has no {name} features. Run steps/01_features.sh on it, with "
                    f"--features {name}."
                )
            checksum = self.folder / (
                "utt2hash" if self.front_end.is_given(name) else f"{name}.sum"
            )
            paths += [index, *([checksum] if checksum.exists() else self.archives(index))]
        return [str(path) for path in dict.fromkeys(paths)]

    def archives(self, index: Path) -> list[Path]:
        entries = self._entries(index).values()
        names = dict.fromkeys(split_entry(one)[0] for one in entries if not one.endswith("|"))
        return [*map(Path, names)]

    def _entries(self, index: Path) -> dict[str, str]:
        """Kaldi's relative paths are from wherever it was started, which may not be here."""
        entries = read_table(index)
        first = next(iter(entries.values()), "")
        if (self.folder / SOURCE_FILE).exists() and (
            first.endswith("|") or Path(split_entry(first)[0]).exists()
        ):
            return entries
        locator = Locator(self.folder, Path.cwd())
        return {key: locator.features(entry) for key, entry in entries.items()}

    def open(self, name: str) -> Stream:
        if name == DEVICE:
            devices = DataDir.read(self.folder, ["utt2device"])["utt2device"]
            return {key: np.array(devices.get(key, "")) for key in self.keys}
        index = self.index_file(name)
        return self.complete(IndexedArchive(self._entries(index), np.float32), index)

    def open_for(self, model: Any, name: str, keys: Sequence[str]) -> Stream:
        """As this model wants them: one that Kaldi trained may normalise by speaker."""
        stream = self.open(name)
        if getattr(model, "norm_means", False):
            return _SpeakerNormalised(stream, self.tables, keys, model.norm_vars)
        return stream

    def complete(self, stream: Stream, origin: Path) -> Stream:
        if missing := next((key for key in self.keys if key not in stream), None):
            raise AscError(f"{origin} lacks '{missing}', which {self.folder} has.")
        return stream

    @cached_property
    def seconds(self) -> Floats:
        """Of each clip: by utt2dur, or else by its frames."""
        durations = self.tables["utt2dur"]
        if all(key in durations for key in self.keys):
            return np.array([float(durations[key]) for key in self.keys])
        for name in (name for name, feature in FEATURES.items() if not feature.parent):
            made_with = self.settings.updated(self.feature_settings([name]), str(self.folder))
            shift = FrontEnd(self.source, made_with).frame_shift(name)
            if shift and self.index_file(name).exists():
                frames = self.open(name)
                return np.array([len(frames[key]) * shift for key in self.keys])
        return np.full(len(self.keys), USUAL_SECONDS)

    def check_fits(self, model: ModelInfo) -> None:
        """Features that were made in another way would decode wrongly, with no error."""
        if model.source is None:
            return
        ours = self.feature_settings(model.part.features(training=False))
        theirs = dict(model.feature_settings)
        for values, source in (ours, self.source), (theirs, model.source):
            values["input"] = f"{source.rate} Hz" if source.is_audio else f"{source.dim} features"
        for key in (key for key in theirs if ours.get(key) != theirs[key]):
            raise AscError(
                f"{model.folder} was trained with {key} = {theirs[key]}, and the features of "
                f"{self.folder} were made with {ours.get(key)}."
            )

    def clips(self, streams: Mapping[str, Stream]) -> Clips:
        numbers = {name: number for number, name in enumerate(self.classes)}
        originals = self.tables["utt2uniq"]
        return Clips(
            self.keys,
            np.array([numbers[self.labels[key]] for key in self.keys]),
            natural_ranks([self.tables.group(originals.get(key, key)) for key in self.keys]),
            self.seconds,
            np.array([originals.get(key, key) != key for key in self.keys]),
            streams,
        )


class _SpeakerNormalised(dict[str, Array]):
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
