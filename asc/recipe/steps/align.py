"""Labelling each frame by its own class's model. As in Kaldi, the folder gets that model too."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from asc.base.arrays import Array
from asc.base.errors import AscError
from asc.base.files import read_text, write_bytes, write_lines
from asc.base.progress import track
from asc.base.settings import Settings
from asc.features.clips import Stream
from asc.kaldi.tables import read_archive, write_archive
from asc.recipe.data_set import DataSet
from asc.recipe.task import Step, Task, action_of
from asc.systems import store
from asc.systems.part import Part
from asc.systems.store import ModelInfo

_COUNT_FILE = "num_jobs"


def alignment_file(folder: Path, part: Part, piece: int) -> Path:
    return folder / f"{getattr(part.system.kind, 'ALIGNMENT_FILE', 'ali')}.{piece}.gz"


def alignment_files(folder: Path, part: Part) -> list[Path]:
    """Only as many as were last written: an earlier alignment in more pieces may have left more."""
    if not (folder / _COUNT_FILE).exists():
        raise AscError(f"{folder} holds no alignments. Make them with steps/03_align.sh.")
    count = int(read_text(folder / _COUNT_FILE))
    return [alignment_file(folder, part, piece + 1) for piece in range(count)]


def read_alignments(data: DataSet, folder: Path, part: Part, model: Any) -> Stream:
    restored = getattr(model, "restored_alignment", lambda stored: stored)
    files = alignment_files(folder, part)
    found = {key: restored(stored) for file in files for key, stored in read_archive(file)}
    return data.complete(found, folder)


@dataclass(eq=False, kw_only=True)
class Align(Step):
    data: DataSet
    aligner: ModelInfo
    folder: Path

    @property
    def model(self) -> ModelInfo:
        return replace(self.aligner, folder=self.folder)

    def rounds(self) -> Iterator[list[Task]]:
        part, count = self.aligner.part, self.data.pieces()
        if not hasattr(part.system.kind, "align") or part.copies:
            raise AscError(f"{self.aligner.folder} holds {part.system.name}, which cannot align.")
        self.data.check_fits(ModelInfo.read(self.aligner.folder, self.settings))
        where = {"model": str(self.aligner.folder), "folder": str(self.folder)}
        inputs = [*self.data.label_files(), *self.data.stream_files(part.streams(training=False))]
        files = [alignment_file(self.folder, part, piece + 1) for piece in range(count)]
        yield [
            Task(
                str(self.folder),
                file.stem,
                action_of(align),
                where | {"data": str(self.data.folder), "piece": piece, "pieces": count},
                inputs + self.aligner.files,
                [str(file)],
            )
            for piece, file in enumerate(files, 1)
        ]
        yield [
            Task(
                str(self.folder),
                "model",
                action_of(copy_model),
                where | {"pieces": count},
                self.aligner.files,
                [str(self.folder / _COUNT_FILE), str(self.folder / store.INFO_FILE)],
                place="here",
            )
        ]


def align(settings: Settings, data: str, model: str, folder: str, piece: int, pieces: int) -> None:
    clips = DataSet(Path(data), settings)
    link = store.load_link(Path(model), ModelInfo.read(Path(model), settings).part, settings)
    keys = clips.piece_keys(piece, pieces)
    numbers = {name: number for number, name in enumerate(store.load_classes(Path(model)))}
    features = clips.open_for(link.model, link.reads[0], keys)
    stored = getattr(link.model, "stored_alignment", lambda labels: labels)

    def alignments() -> Iterator[tuple[str, Array]]:
        for key in track(keys, len(keys), "clips"):
            if (number := numbers.get(clips.labels[key])) is None:
                raise AscError(f"{model} has no scene for the label of '{key}'.")
            yield key, stored(link.model.align(features[key], number))

    write_archive(alignment_file(Path(folder), link.part, piece), alignments())


def copy_model(settings: Settings, model: str, folder: str, pieces: int) -> None:
    info = ModelInfo.read(Path(model), settings)
    write_lines(Path(folder, _COUNT_FILE), [str(pieces)])
    replace(info, folder=Path(folder)).write()
    for path in filter(Path.exists, [*map(Path, info.files), Path(model, "tree")]):
        write_bytes(Path(folder, path.name), path.read_bytes())
