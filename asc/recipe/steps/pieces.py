"""Cutting a data directory into pieces for feature jobs."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from asc.base.errors import AscError
from asc.base.files import value_digest, write_lines
from asc.base.settings import Settings
from asc.corpora import splits
from asc.corpora.assembly import choose_source
from asc.corpora.inspection import inspect
from asc.corpora.kaldi_dir import Locator, is_data_dir, read_data_dir
from asc.corpora.listing import Clip, file_states
from asc.features.source import SOURCE_FILE, Source
from asc.kaldi.data_dir import UTTERANCE_TABLES, DataDir, Segment
from asc.recipe.steps.prepare import for_training, read_prepared
from asc.recipe.task import Step, Task, action_of

PIECE_TABLES = ("wav.scp", "segments", "feats.scp", "utt2hash")

_SAMPLED_FILES = 20  # from which a plain directory's rate is chosen


@dataclass(eq=False, kw_only=True)
class Pieces(Step):
    data_dir: Path
    feature_dir: Path
    name: str  # of the set, in the names of its archives

    @property
    def folder(self) -> Path:
        return self.feature_dir / "pieces" / self.name

    @property
    def is_plain(self) -> bool:
        """Whether it is anybody's, where stage 0's have a digest for every clip."""
        return not (self.data_dir / "utt2hash").exists()

    def rounds(self) -> Iterator[list[Task]]:
        data, here = str(self.data_dir), str(self.feature_dir)
        if not is_data_dir(self.data_dir):
            raise AscError(f"{data} is no data directory: it has no wav.scp or feats.scp.")
        arguments = {"data": data, "folder": str(self.folder)}
        if self.is_plain:
            values = self.settings.values(["corpus.features", "corpus.sample_rate"])
            values |= self.settings.values(["corpus.feature_config"])
            inputs = [f"{data}/wav.scp"]
            outputs = [f"{data}/{SOURCE_FILE}"]
            name, action = f"source_{self.name}", action_of(describe_source)
            yield [Task(here, name, action, {"data": data}, inputs, outputs, values, "here")]
            arguments["state"] = value_digest(_with_states(self.data_dir)["utt2hash"])
        signals = "wav.scp" if Source.read(self.data_dir).is_audio else "feats.scp"
        tables = {SOURCE_FILE, *UTTERANCE_TABLES} - {"feats.scp"} | {signals}
        yield [
            Task(
                here,
                f"pieces_{self.name}",
                action_of(write_pieces),
                arguments,
                [f"{data}/{table}" for table in sorted(tables)],
                [str(self.folder / "num_jobs")],
                self.settings.values(["corpus.channel_variants"]),
                place="here",
                is_scratch=True,
            )
        ]


def describe_source(settings: Settings, data: str) -> None:
    kind = settings.corpus.features
    kind = "other" if kind == "audio" and not Path(data, "wav.scp").exists() else kind
    listing = read_data_dir(Path(data), kind, Path.cwd())
    entries = list(dict.fromkeys(clip.entry for clip in listing.clips if not clip.problem))
    found = {one: inspect(one, kind) for one in entries[:: len(entries) // _SAMPLED_FILES + 1]}
    for clip in listing.clips:
        if problem := clip.problem or (clip.entry in found and found[clip.entry].problem):
            raise AscError(f"{clip.where}: clip '{clip.name}' {problem}.")
    choose_source(listing, found, settings).write(Path(data))


def _with_states(folder: Path) -> DataDir:
    """A plain directory with paths that hold anywhere, and each file's state as its digest."""
    data, source = read_prepared(folder)
    locator = Locator(folder, Path.cwd())
    table = "wav.scp" if source.is_audio else "feats.scp"
    sources = {
        key: locator.audio(Segment(entry)) if source.is_audio else locator.features(entry)
        for key, entry in data[table].items()
    }
    states = {key: value_digest(file_states(one)) for key, one in sources.items()}
    segments = data["segments"] if source.is_audio else {}
    tables = {
        table: {key: Clip(key, one).entry for key, one in sources.items()},
        "segments": segments,
        "utt2hash": {k: states.get(segments.get(k, k).split()[0], "-") for k in data.utterances},
    }
    return DataDir({**data.tables, **tables})


def write_pieces(settings: Settings, data: str, folder: str, state: str = "") -> None:
    """A plain directory comes with the `state` of its files, so that a change to one is noticed."""
    tables, source = read_prepared(Path(data))
    tables = _with_states(Path(data)) if state else tables
    pieces = list(splits.cut_into_pieces(tables))
    for number, keys in enumerate(pieces, 1):
        piece = tables.subset(keys)
        piece = piece if tables["utt2set"] else for_training(piece, source, settings)
        # No labels, so that correcting one leaves the features alone.
        DataDir({name: piece[name] for name in PIECE_TABLES}).write(Path(folder, str(number)))
        source.write(Path(folder, str(number)))
    write_lines(Path(folder, "num_jobs"), [str(len(pieces))])
