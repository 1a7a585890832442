"""Training a part into a model's folder."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from asc.base.errors import AscError
from asc.base.files import file_digest, write_json
from asc.base.progress import collect_notes
from asc.base.settings import Settings
from asc.features.clips import Stream
from asc.recipe.data_set import DataSet
from asc.recipe.stamps import is_users
from asc.recipe.steps.align import alignment_files, read_alignments
from asc.recipe.steps.decode import open_outputs, outputs_file
from asc.recipe.task import Step, Task, action_of
from asc.systems import fitting, store
from asc.systems.contract import ALIGNMENTS, Training
from asc.systems.store import ModelInfo


@dataclass(eq=False, kw_only=True)
class Train(Step):
    data: DataSet
    model: ModelInfo
    decoded: Mapping[str, Path]  # by stream: where its inputs have put their outputs for `data`

    def rounds(self) -> Iterator[list[Task]]:
        part, folder = self.model.part, self.model.folder
        features = part.features(training=True)
        require_features(self.data, part.system.name, features)
        made_with = self.data.feature_settings(features)
        info = replace(
            self.model,
            data_dir=self.data.folder,
            source=self.data.source,
            feature_settings=self.data.feature_settings(part.features(training=False)),
        )
        own = part.with_overrides(self.settings).values(part.declared(training=True))
        whole = Task(
            str(folder),
            "train",
            action_of(train),
            {
                "folder": str(folder),
                "info": info.to_json(),
                "decoded": {name: str(path) for name, path in self.decoded.items()},
            },
            self._inputs(),
            self.model.files,
            made_with
            | own
            | {path.name: file_digest(path) for path in part.own_files(training=True)},
            "network" if part.is_network(training=True) else "job",
        )
        count = fitting.piece_count(part, len(self.data.classes), self.settings)
        if not count or is_users(whole):
            yield [replace(whole, place="here") if part.system.is_quick else whole]
            return
        files = [str(folder / store.piece_file(piece)) for piece in range(count)]
        yield [
            replace(
                whole,
                name=f"train.{piece + 1}",
                arguments={**whole.arguments, "piece": piece},
                outputs=[file],
                is_scratch=True,
            )
            for piece, file in enumerate(files)
        ]
        arguments = {**whole.arguments, "pieces": count}
        yield [replace(whole, arguments=arguments, inputs=whole.inputs + files, place="here")]

    def _inputs(self) -> list[str]:
        part, base = self.model.part, self.model.base_folder
        files = [*self.data.label_files(), *self.data.stream_files(part.streams(training=True))]
        files += [
            str(outputs_file(self.decoded[one.stream], one))
            for one in part.inputs
            if one.stream in self.decoded
        ]
        for member, folder in zip(part.inputs, self.model.input_folders, strict=True):
            files += ModelInfo(folder, member).files if part.system.members else []
        if base and part.base:
            files += ModelInfo(base, part.base).files
            files += map(str, alignment_files(base, part.base)) if part.is_aligned else []
        return list(dict.fromkeys(files))


def require_features(data: DataSet, system: str, features: list[str]) -> None:
    if not all(map(data.front_end.can_make, features)):
        raise AscError(f"{system} needs audio, and this corpus has only features.")


def train(
    settings: Settings,
    folder: str,
    info: dict[str, Any],
    decoded: dict[str, str],
    piece: int | None = None,
    pieces: int = 0,
) -> None:
    """The whole model, or one `piece` of it, or the join of so many `pieces`."""
    model = ModelInfo.from_json(Path(folder), info)
    assert model.data_dir is not None
    data, part = DataSet(model.data_dir, settings), model.part

    def load(folder: Path, other: Any) -> Any:
        if store.load_classes(folder) != data.classes:
            raise AscError(f"{folder} was trained on other classes than {data.folder} has.")
        return store.load_model(folder, other, settings)

    base = load(model.base_folder, part.base) if model.base_folder and part.base else None
    members = map(load, model.input_folders, part.inputs) if part.system.members else ()
    streams: dict[str, Stream] = {}
    if not pieces:
        streams = {name: data.open(name) for name in part.streams(training=True)}
        for one in (one for one in part.inputs if one.stream in decoded):
            streams[one.stream] = open_outputs(data, Path(decoded[one.stream]), one)
        if part.is_aligned and model.base_folder and part.base:
            streams[ALIGNMENTS] = read_alignments(data, model.base_folder, part.base, base)
    shifts = {name: data.front_end.frame_shift(name) for name in part.features(training=True)}
    training = Training(data.clips(streams), settings, data.source, shifts, 0, base, list(members))

    with collect_notes() as notes:
        if piece is not None:
            store.save_piece(model.folder, piece, fitting.train_piece(part, training, piece))
        else:
            finished = [store.load_piece(model.folder, part, n, settings) for n in range(pieces)]
            trained = (
                fitting.join(part, finished, training) if pieces else fitting.train(part, training)
            )
            store.save_model(model.folder, part, trained, data.classes)
            model.write()
    name = "training.json" if piece is None else f"pieces/{piece + 1}.json"
    write_json(model.folder / name, notes)
