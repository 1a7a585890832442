"""Applying a model to a set of clips: scores and decisions, or whatever else it gives."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from asc.base.arrays import Array
from asc.base.errors import AscError
from asc.base.files import file_digest, read_text, write_lines
from asc.base.progress import track
from asc.base.settings import Settings
from asc.features.clips import Stream
from asc.kaldi.tables import IndexedArchive, read_archive, read_table, write_archive, write_table
from asc.recipe.data_set import DataSet
from asc.recipe.stamps import is_users, read_stamp
from asc.recipe.task import Step, Task, action_of
from asc.scoring.decision import IMPOSSIBLE
from asc.systems import store
from asc.systems.part import Part
from asc.systems.store import ModelInfo

STAMP = Path(".stamps/decode.json")


def outputs_file(folder: Path, part: Part) -> Path:
    return folder / ("scores.ark" if part.system.gives_scores else f"{part.stream}.ark")


def open_outputs(data: DataSet, folder: Path, part: Part) -> Stream:
    path = outputs_file(folder, part)
    if part.system.gives_scores:
        return data.complete(dict(read_archive(path)), path)
    return data.complete(IndexedArchive(read_table(path.with_suffix(".scp"))), path)


@dataclass(eq=False, kw_only=True)
class Decode(Step):
    data: DataSet
    model: ModelInfo
    folder: Path
    decoded: Mapping[str, Path]  # by stream: where its inputs have put their outputs for `data`
    class_list: Path | None  # the order of the scores, if not the model's own

    is_decoding: ClassVar = True

    def rounds(self) -> Iterator[list[Task]]:
        part, folder = self.model.part, self.folder
        self._check_folder()
        trained = ModelInfo.read(self.model.folder, self.settings)
        self.data.check_fits(trained)
        streams = part.streams(training=False)
        classes = store.load_classes(self.model.folder)
        if self.class_list and set(classes) <= set(listed := read_text(self.class_list).split()):
            classes = listed
        inputs = [*self.data.stream_files(streams), *self.model.files]
        inputs += [str(outputs_file(self.decoded[one.stream], one)) for one in part.inputs]
        own = part.with_overrides(self.settings).values(part.declared(training=False))
        code = {path.name: file_digest(path) for path in part.own_files(training=False)}
        only_combines = all(one.system.gives_scores for one in part.inputs) and not streams
        whole = Task(
            str(folder),
            STAMP.stem,
            action_of(decode),
            {
                "data": str(self.data.folder),
                "model": str(self.model.folder),
                "part": part.to_json(),
                "folder": str(folder),
                "decoded": {name: str(path) for name, path in self.decoded.items()},
                "classes": classes,
            },
            inputs,
            [str(outputs_file(folder, part))],
            self.data.feature_settings(part.features(training=False)) | own | code,
            "network" if part.is_network(training=False) else "here" if only_combines else "job",
        )
        count = self.data.pieces() if streams else 1  # a vector for each clip is little work
        if count == 1 or is_users(whole):
            yield [whole]
            return
        files = [str(_piece_file(folder, piece + 1)) for piece in range(count)]
        yield [
            replace(
                whole,
                name=f"{whole.name}.{piece}",
                arguments={**whole.arguments, "piece": piece, "pieces": count},
                outputs=[file],
                is_scratch=True,
            )
            for piece, file in enumerate(files, 1)
        ]
        arguments = {**whole.arguments, "pieces": count}
        yield [replace(whole, arguments=arguments, inputs=inputs + files, place="here")]

    def _check_folder(self) -> None:
        for stamp in self.folder / STAMP, self.folder / STAMP.with_suffix(".1.json"):
            sets = (Path(path) for path in read_stamp(stamp).get("inputs", ()))
            earlier = next((path.parent for path in sets if path.name == "utt2spk"), None)
            if earlier and earlier.exists() and not earlier.samefile(self.data.folder):
                raise AscError(
                    f"{self.folder} holds the decoding of {earlier}. Give {self.data.folder} a "
                    f"folder of its own, such as {self.folder}/decode_{self.data.folder.name}."
                )


def _piece_file(folder: Path, piece: int) -> Path:
    return folder / "pieces" / f"decode.{piece}.ark"


def decode(
    settings: Settings,
    data: str,
    model: str,
    part: dict[str, Any],
    folder: str,
    decoded: dict[str, str],
    classes: list[str],
    piece: int = 0,
    pieces: int = 0,
) -> None:
    """The whole set, or one `piece` of so many `pieces`, or their join."""
    clips, target = DataSet(Path(data), settings), Path(folder)
    info = ModelInfo(Path(model), Part.from_json(part))
    if pieces and not piece:
        files = (_piece_file(target, number + 1) for number in range(pieces))
        entries = [entry for file in files for entry in read_archive(file)]
    else:
        keys = clips.piece_keys(piece, pieces) if piece else clips.keys
        entries = list(_outputs(clips, keys, info, decoded, classes))
    if piece:
        write_archive(_piece_file(target, piece), entries)
        return
    index = write_archive(archive := outputs_file(target, info.part), entries)
    if info.part.system.gives_scores:
        write_table(target / "hyp", {key: classes[int(row.argmax())] for key, row in entries})
        if target.resolve() != info.folder.resolve():
            write_lines(target / store.CLASSES_FILE, classes)
    else:
        write_table(archive.with_suffix(".scp"), index)
    if save_outputs := getattr(info.part.system.kind, "save_outputs", None):
        save_outputs(target, entries, clips.front_end.frame_shift(info.part.system.reads[0]))


def _outputs(
    data: DataSet,
    keys: Sequence[str],
    info: ModelInfo,
    decoded: Mapping[str, str],
    classes: list[str],
) -> Iterable[tuple[str, Array]]:
    """A model sees only the classes that it was trained on. The files hold all of `classes`."""
    part = info.part
    link = store.load_link(info.folder, part, data.settings)
    columns = [classes.index(name) for name in store.load_classes(info.folder)]
    streams = {name: data.open_for(link.model, name, keys) for name in part.streams(training=False)}
    for one in part.inputs:
        stream = open_outputs(data, Path(decoded[one.stream]), one)
        if one.system.gives_scores:
            stream = {key: stream[key][columns] for key in keys}
        streams[one.stream] = stream
    for key in track(keys, len(keys), "clips"):
        values = link.stream(link.output({name: one[key] for name, one in streams.items()}))
        if not part.system.gives_scores:
            yield key, values
            continue
        if len(values) != len(columns):
            raise AscError(f"{part.name} gave {len(values)} scores for {len(columns)} classes.")
        wide = np.full(len(classes), IMPOSSIBLE, np.float32)
        wide[columns] = values
        yield key, wide
