"""The step of stage 0, which lists the corpus on every run: nothing else would notice a change."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from asc.base.files import update_text
from asc.base.layout import FEATURES_FOLDER, Layout
from asc.base.progress import log
from asc.corpora.assembly import FINE_FRAME_MS
from asc.corpora.catalog import Corpus
from asc.corpora.listing import Clip, Listing, sampled_states
from asc.features.source import SOURCE_FILE, Source
from asc.kaldi.data_dir import make_tokens
from asc.recipe.stamps import Stamps
from asc.recipe.steps import prepare
from asc.recipe.task import Step, Task, action_of
from asc.recipe.work_dir import DOWNLOAD

_ASSEMBLY = ("folds", "sample_rate", "clip_seconds", "feature_config", "skip_bad")
_PIECE_BYTES, _MOST_PIECES = 2**24, 256
_OPENING_BYTES = 2**14  # that could be read in the time that opening a file takes


@dataclass(eq=False, kw_only=True)
class Prepare(Step):
    layout: Layout
    corpus: Corpus
    corpus_dir: str
    eval_dirs: Sequence[str]
    origin: Path  # where Kaldi's relative paths start

    def rounds(self) -> Iterator[list[Task]]:
        layout, settings = self.layout, self.settings
        folder = Path(self.corpus_dir) if self.corpus_dir else self.corpus.obtain(settings)
        listing = self.corpus.list_clips(folder, settings, self.origin)
        if Source.read(layout.corpus).is_audio and listing.kind != "audio":
            # feats.scp passes from stage 1 to this stage, which would take it for the user's.
            for stamp in (
                *FEATURES_FOLDER.glob(".stamps/index_*"),
                *FEATURES_FOLDER.glob(".stamps/subsets_*"),
            ):
                Stamps().retract(stamp)
        listings = {"all": listing}
        if self.eval_dirs:
            listings["eval"] = replace(
                listing, clips=self._evaluation_clips(listing.kind), notes=[]
            )
        inspections = {name: self._inspections(name, own) for name, own in listings.items()}
        yield [task for tasks in inspections.values() for task in tasks]
        for name, tasks in inspections.items():
            yield [self._assembly(name, tasks)]
        tables = [*prepare.TABLES, "skipped/utt2label", "skipped/utt2fold"]
        tables += ["feats.scp"] if listing.kind != "audio" else []
        yield [
            Task(
                str(layout.data),
                "split",
                action_of(prepare.write_splits),
                {"root": str(layout.data)},
                [str(layout.corpus / table) for table in tables],
                [str(layout.classes), str(layout.fold_list)],
                settings.values(["corpus.channel_variants"]),
                place="here",
            )
        ]

    def finish(self) -> None:
        for folder in self.layout.corpus, *([self.layout.evaluation] if self.eval_dirs else []):
            for line in prepare.describe_data_dir(folder):
                log.info("  %s", line)

    def _evaluation_clips(self, kind: str) -> list[Clip]:
        folders = [
            self.corpus.obtain_evaluation_set(self.settings) if name == DOWNLOAD else Path(name)
            for name in self.eval_dirs
        ]
        names = make_tokens({str(folder): folder.name for folder in folders}, also="-")
        return [
            replace(clip, subset=names[str(folder)])
            for folder in folders
            for clip in self.corpus.list_clips(folder, self.settings, self.origin, kind).clips
        ]

    def _inspections(self, name: str, listing: Listing) -> list[Task]:
        folder, stamps, tasks = self.layout.listing, Stamps(), []
        for number in _write_listing(folder / name, listing):
            listed, found, failed = (
                f"{folder}/{name}.{number}.{kind}" for kind in ("json", "found", "failed")
            )
            action = action_of(prepare.inspect_piece)
            task = Task(
                str(folder),
                f"{name}.{number}",
                action,
                {"listed": listed},
                [listed],
                [found, failed],
                is_scratch=True,
            )
            if prepare.has_repairs(Path(found), listing.kind) and stamps.is_current(task):
                stamps.expire(task)
            tasks.append(task)
        return tasks

    def _assembly(self, name: str, inspections: list[Task]) -> Task:
        layout, settings = self.layout, self.settings
        target = layout.corpus if name == "all" else layout.evaluation
        arguments = {"prefix": str(layout.listing / name), "folder": str(target)}
        inputs = [f"{layout.listing / name}.json", *(task.outputs[0] for task in inspections)]
        inputs += [settings.corpus.feature_config] if settings.corpus.feature_config else []
        if target != layout.corpus:
            arguments["tests"] = str(layout.corpus)
            inputs += [str(layout.corpus / SOURCE_FILE), str(layout.class_names)]
        values = settings.values([f"corpus.{key}" for key in _ASSEMBLY])
        # Only the longest frame matters here, so a shorter one leaves the clips as they are.
        values["features.frame_length"] = max(settings.features.frame_length, FINE_FRAME_MS)
        return Task(
            str(layout.data),
            f"assemble_{name}",
            action_of(prepare.assemble_data_dir),
            arguments,
            inputs,
            [str(target / file) for file in ("utt2spk", "utt2dur", SOURCE_FILE)],
            values,
            place="here",
            is_tried_out=True,
        )


def _write_listing(prefix: Path, listing: Listing) -> range:
    """The clips in one file, and their sources, with sizes and times, in numbered pieces."""
    readable = {clip.entry: clip.source for clip in listing.clips if not clip.problem}
    sources = sampled_states(readable, prefix.with_name(f"{prefix.name}_samples"))
    sharing = max(1, len(sources) // max(1, len({s[0][0] for s in sources.values() if s})))
    sizes = [
        (states[0][1] // sharing if states else 0) + _OPENING_BYTES for states in sources.values()
    ]
    limit, filled = _PIECE_BYTES, 0
    while limit * _MOST_PIECES < sum(sizes):
        limit *= 2
    pieces: list[dict[str, object]] = [{}]
    for (source, states), size in zip(sources.items(), sizes, strict=True):
        if filled >= limit:
            pieces, filled = [*pieces, {}], 0
        pieces[-1][source], filled = states, filled + size
    for number, piece in enumerate(pieces, 1):
        update_text(
            Path(f"{prefix}.{number}.json"), json.dumps({"kind": listing.kind, "sources": piece})
        )
    whole = vars(listing) | {
        "clips": [*map(_without_defaults, listing.clips)],
        "pieces": len(pieces),
    }
    update_text(Path(f"{prefix}.json"), json.dumps(whole))
    return range(1, len(pieces) + 1)


def _without_defaults(clip: Clip) -> dict[str, object]:
    differing = {
        key: value for key, value in vars(clip).items() if value != getattr(Clip, key, ...)
    }
    return differing | {"source": clip.entry}
