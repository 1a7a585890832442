"""Feature archives, written once for a set and all its subsets, and each directory's index."""

import os
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from asc.base.arrays import Floats
from asc.base.errors import AscError
from asc.base.files import file_digest, read_text, value_digest, write_json, write_lines
from asc.base.progress import track
from asc.base.schema import PATH_SETTINGS
from asc.base.settings import Settings
from asc.features.reading import read_matrix, read_samples
from asc.features.source import SOURCE_FILE, Source
from asc.features.specs import FEATURES, FrontEnd, family, settings_of
from asc.kaldi.data_dir import DataDir
from asc.kaldi.tables import ArchiveWriter, IndexedArchive, read_table, write_table
from asc.recipe.data_set import DataSet
from asc.recipe.stamps import read_stamp
from asc.recipe.steps.pieces import PIECE_TABLES, Pieces
from asc.recipe.task import Step, Task, action_of

_LIGHT_BYTES = 2**28  # that are read sooner than a job starts


@dataclass(eq=False, kw_only=True)
class Features(Step):
    """One family of them."""

    root: str
    pieces: Pieces
    subsets: Sequence[Path]

    def rounds(self) -> Iterator[list[Task]]:
        folder, group = self.pieces.feature_dir, self.pieces.name
        data = DataSet(self.pieces.data_dir, self.settings)
        if not data.front_end.can_make(self.root):
            return
        names = [name for name in family(self.root) if not data.front_end.is_given(name)]
        count = int(read_text(self.pieces.folder / "num_jobs")) if names else 0
        pieces = {f"{group}.{n + 1}": self.pieces.folder / str(n + 1) for n in range(count)}
        values = self.settings.values(settings_of(names))
        code = {path.name: file_digest(path) for name in names if (path := FEATURES[name].own_file)}
        yield [
            Task(
                str(folder),
                f"{self.root}_{piece}",
                action_of(extract),
                {"names": names, "data": str(tables), "folder": str(folder), "piece": piece},
                [str(tables / table) for table in (*PIECE_TABLES, SOURCE_FILE)]
                + _named_files(values),
                [str(_archive(folder, name, piece)) for name in names],
                values | code,
                "network" if any(FEATURES[name].is_network for name in names) else "job",
                is_scratch=True,
            )
            for piece, tables in pieces.items()
        ]
        archives = {
            name: [str(_archive(folder, name, piece)) for piece in pieces] for name in names
        }
        indexes = {name: self._index_file(data, name) for name in names}
        yield [
            Task(
                str(folder),
                f"index_{name}_{group}",
                action_of(index),
                {"name": name, "archives": archives[name], "target": str(indexes[name])},
                [*archives[name], str(data.folder / "utt2spk")],
                [str(indexes[name])],
                self.settings.values(settings_of([name])),
                place="here",
            )
            for name in names
        ]
        folders = [data.folder, *self.subsets]
        yield [
            Task(
                str(folder),
                f"subsets_{name}_{group}",
                action_of(index_subsets),
                {
                    "name": name,
                    "archives": archives[name],
                    "whole": str(indexes[name]),
                    "subsets": [*map(str, self.subsets)],
                },
                [
                    *dict.fromkeys([*archives[name], *map(str, data.archives(indexes[name]))]),
                    str(indexes[name]),
                    *(str(one / "utt2spk") for one in folders),
                ],
                [str(one / f"{name}.sum") for one in folders]
                + [str(one / indexes[name].name) for one in self.subsets],
                self.settings.values(settings_of([name])),
                "here" if sum(map(os.path.getsize, archives[name])) < _LIGHT_BYTES else "job",
            )
            for name in names
        ]

    def _index_file(self, data: DataSet, name: str) -> Path:
        """A feats.scp that the directory came with stays its own."""
        usual = data.index_file(name)
        stamp = self.pieces.feature_dir / f".stamps/index_{name}_{self.pieces.name}.json"
        is_theirs = usual.exists() and self.pieces.is_plain and not read_stamp(stamp)
        return data.folder / f"{name}.scp" if is_theirs else usual


def _archive(folder: Path, name: str, piece: str) -> Path:
    return folder / f"{name}.{piece}.ark"


def _named_files(values: dict[str, str]) -> list[str]:
    """Of a local folder that a setting names, such as a pretrained model's."""
    folders = [Path(values[key]) for key in PATH_SETTINGS if key in values]
    files = (path for one in folders if one.is_absolute() for path in sorted(one.glob("*")))
    return [str(path) for path in files if path.is_file()]


def extract(settings: Settings, names: list[str], data: str, folder: str, piece: str) -> None:
    """Each into FOLDER/NAME.PIECE.ark, with its scp."""
    tables = DataDir.read(Path(data))
    front_end = FrontEnd(Source.read(Path(data)), settings)
    with ExitStack() as stack:
        paths = {name: _archive(Path(folder), name, piece) for name in names}
        writers = {name: stack.enter_context(ArchiveWriter(path)) for name, path in paths.items()}
        signals = _signals(tables, front_end.source)
        for key, signal in track(signals, len(tables.utterances), "clips"):
            try:
                matrices = front_end(names, signal)
            except AscError as error:
                raise AscError(f"clip '{key}': {error}") from error
            for name, matrix in matrices.items():
                writers[name].write(key, matrix)
    for writer in writers.values():
        write_table(writer.path.with_suffix(".scp"), writer.index)


def _signals(data: DataDir, source: Source) -> Iterable[tuple[str, Floats]]:
    if source.is_audio:
        return read_samples(data, source.rate)
    return ((key, read_matrix(entry)) for key, entry in data["feats.scp"].items())


def _entries(archives: Iterable[str]) -> dict[str, str]:
    tables = (read_table(Path(archive).with_suffix(".scp")) for archive in archives)
    return {key: entry for table in tables for key, entry in table.items()}


def _own(entries: dict[str, str], data: DataSet, name: str) -> dict[str, str]:
    if missing := next((key for key in data.keys if key not in entries), None):
        raise AscError(f"{data.folder}: '{missing}' has no {name} features.")
    return {key: entries[key] for key in data.keys}


def index(settings: Settings, name: str, archives: list[str], target: str) -> None:
    write_table(
        Path(target), _own(_entries(archives), DataSet(Path(target).parent, settings), name)
    )


def index_subsets(
    settings: Settings, name: str, archives: list[str], whole: str, subsets: list[str]
) -> None:
    """From the whole set's index, which the user may have edited, and with checksums.

    Where a clip's entry was changed, its left and right channels follow it.
    """
    computed, given = _entries(archives), read_table(Path(whole))
    _own(given, main := DataSet(Path(whole).parent, settings), name)
    edited = {key: entry for key, entry in given.items() if entry != computed.get(key)}
    entries = {key: edited.get(key.partition("+")[0], entry) for key, entry in computed.items()}
    matrices = IndexedArchive(entries)
    checksums = {key: zlib.crc32(matrices[key].tobytes()) for key in entries}
    for data in main, *(DataSet(Path(folder), settings) for folder in subsets):
        own = _own(entries, data, name)
        if data is not main:
            write_table(data.folder / Path(whole).name, own)
        write_lines(data.folder / f"{name}.sum", [value_digest([checksums[key] for key in own])])
        write_json(data.folder / f"{name}.conf.json", settings.values(settings_of([name])))
        if Path(whole).name == "feats.scp":
            write_lines(data.folder / "frame_shift", [f"{data.front_end.frame_shift(name):g}"])
