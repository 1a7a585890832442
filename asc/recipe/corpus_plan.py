"""The tasks of stage 0, from a listing of the corpus."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from asc.base.files import update_text
from asc.corpora.catalog import find_corpus
from asc.corpora.listing import Clip, Listing, file_states
from asc.features.source import SOURCE_FILE, Source
from asc.kaldi.data_dir import make_tokens
from asc.recipe import migration
from asc.recipe.prepare import TABLES, has_repairs
from asc.recipe.stamps import Stamps, Task
from asc.recipe.work_dir import DOWNLOAD, WorkDir

ALL, EVALUATION = "data/all", "data/full/test"

_ASSEMBLY = ("folds", "sample_rate", "clip_seconds", "feature_config", "skip_bad")
_PIECE_BYTES, _MOST_PIECES = 2**24, 256


def plan_stage_0(work: WorkDir, stamps: Stamps) -> list[Task]:
    """Lists the corpus on every run, since nothing else would notice a change in it."""
    memory, settings = work.memory, work.settings
    corpus, origin = find_corpus(memory.corpus), Path(memory.origin)
    folder = Path(memory.corpus_dir) if memory.corpus_dir else corpus.obtain(settings)
    listing = corpus.list_clips(folder, settings, origin)
    if Source.read(Path(ALL)).is_audio and listing.kind != "audio":
        # feats.scp is about to pass from stage 1 to this stage, which would take it for the user's.
        for stamp in Path("feats/.stamps").glob("index_*"):
            stamps.retract(stamp)
    values = settings.values([f"corpus.{key}" for key in _ASSEMBLY])
    values["the shortest clip"] = max(settings.features.frame_length, 40)
    variants = settings.values(["corpus.channel_variants"])
    config = [settings.corpus.feature_config] if settings.corpus.feature_config else []
    tables = [*TABLES, *(["feats.scp"] if listing.kind != "audio" else [])]

    def tasks(name: str, listing: Listing, target: str, *corpus_dir: str) -> Iterator[Task]:
        prefix = f"data/listing/{name}"
        pieces = [f"{prefix}.{number}" for number in _write_listing(Path(prefix), listing)]
        inputs = [f"{prefix}.json", *(f"{piece}.found" for piece in pieces), *config]
        inputs += [f"{ALL}/{file}" for file in (SOURCE_FILE, "class2name") if corpus_dir]
        outputs = [f"{target}/{file}" for file in ("utt2spk", "utt2dur", SOURCE_FILE)]
        command = ["assemble", prefix, target, *corpus_dir]
        assembly = Task(
            "assemble", "data", f"assemble_{name}", command, inputs, outputs, values, is_quick=True
        )
        for piece in pieces:
            files = [f"{piece}.json", f"{piece}.found"]
            outputs = [files[1], f"{piece}.failed"]
            command = ["inspect", *files]
            task = Task("inspect", "data/listing", Path(piece).name, command, files[:1], outputs)
            migration.set_released_inspection_aside(task, assembly, stamps)
            if stamps.is_current(task) and has_repairs(Path(files[1]), listing.kind):
                stamps.expire(task)
            yield task
        yield assembly
        yield Task(
            "assemble",
            "data",
            f"pieces_{name}",
            ["make-pieces", target, f"data/pieces/{name}"],
            [f"{target}/{table}" for table in tables],
            [f"data/pieces/{name}/num_jobs"],
            variants,
        )

    plan = [*tasks("all", listing, ALL)]
    inputs = [f"{ALL}/{table}" for table in (*tables, "skipped/utt2label", "skipped/utt2fold")]
    outputs = ["data/classes.txt", "data/folds.txt"]
    plan.append(
        Task("assemble", "data", "split", ["split", ALL, "data"], inputs, outputs, variants)
    )
    if memory.eval_dirs:
        folders = [
            corpus.obtain_evaluation_set(settings) if name == DOWNLOAD else Path(name)
            for name in memory.eval_dirs
        ]
        names = make_tokens({str(folder): folder.name for folder in folders}, also="-")
        clips = [
            replace(clip, subset=names[str(folder)])
            for folder in folders
            for clip in corpus.list_clips(folder, settings, origin, listing.kind).clips
        ]
        plan += tasks("eval", replace(listing, clips=clips, notes=[]), EVALUATION, "--corpus", ALL)
    return plan


def _write_listing(prefix: Path, listing: Listing) -> range:
    """The clips in one file, and their sources, with sizes and times, in numbered pieces."""
    sources = {clip.entry: file_states(clip.source) for clip in listing.clips if not clip.problem}
    sharing = max(1, len(sources) // max(1, len({s[0][0] for s in sources.values() if s})))
    sizes = [(states[0][1] // sharing if states else 0) + 2**14 for states in sources.values()]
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
