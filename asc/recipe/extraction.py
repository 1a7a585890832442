"""Stage 1: feature archives, written once for all splits, and each data directory's index."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from asc.base.arrays import Floats
from asc.base.errors import AscError
from asc.base.files import value_digest, write_lines
from asc.base.progress import track
from asc.base.settings import Settings
from asc.features.reading import read_matrix, read_samples
from asc.features.source import Source
from asc.features.specs import FrontEnd, family
from asc.kaldi.data_dir import DataDir
from asc.kaldi.tables import ArchiveWriter, read_archive, read_table, write_table


def archive_path(folder: Path | str, name: str, piece: str) -> Path:
    return Path(folder, f"{name}.{piece}.ark")


def extract(root: str, data_dir: Path, folder: Path, piece: str, settings: Settings) -> None:
    """One family of features, each into FOLDER/NAME.PIECE.ark with its scp."""
    data, front_end = DataDir.read(data_dir), FrontEnd(Source.read(data_dir), settings)
    names = [name for name in family(root) if not front_end.is_given(name)]
    with ExitStack() as stack:
        writers = {
            n: stack.enter_context(ArchiveWriter(archive_path(folder, n, piece))) for n in names
        }
        for key, signal in track(_signals(data, front_end.source), len(data.utterances), "clips"):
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


def index(
    name: str, archives: Sequence[Path], data_dirs: Sequence[Path], settings: Settings
) -> None:
    """Write each directory's scp, and a checksum of its own clips' features.

    Tasks depend on that checksum, not on the archives, which mix the clips of all splits.
    """
    entries: dict[str, str] = {}
    checksums: dict[str, int] = {}
    for archive in archives:
        entries |= read_table(archive.with_suffix(".scp"))
        checksums |= dict(_checksums(archive))
    for folder in data_dirs:
        front_end, keys = (
            FrontEnd(Source.read(folder), settings),
            sorted(read_table(folder / "utt2spk")),
        )
        if missing := [key for key in keys if key not in entries or key not in checksums]:
            raise AscError(f"{folder}/utt2spk: '{missing[0]}' has no {name} features.")
        write_table(folder / front_end.index_name(name), {key: entries[key] for key in keys})
        write_lines(folder / f"{name}.sum", [value_digest([checksums[key] for key in keys])])
        if name == "mfcc" and front_end.source.is_audio:
            write_lines(folder / "frame_shift", [f"{front_end.frame_shift(name):g}"])


def _checksums(archive: Path) -> Iterator[tuple[str, int]]:
    return ((key, zlib.crc32(matrix.data)) for key, matrix in read_archive(archive))
