"""Stage 0: list the corpus, read every file, and write the data directories."""

import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

from asc.base.errors import AscError
from asc.base.files import read_json, update_text, write_json, write_lines, write_text
from asc.base.progress import track
from asc.base.settings import Settings
from asc.corpora import splits
from asc.corpora.assembly import assemble, choose_source
from asc.corpora.catalog import find_corpus
from asc.corpora.inspection import Found, inspect
from asc.corpora.listing import Clip, Listing, file_states
from asc.features.source import SOURCE_FILE, Source
from asc.kaldi.data_dir import UTTERANCE_TABLES, DataDir, make_tokens, quote_name, read_names
from asc.kaldi.tables import write_table
from asc.kaldi.validation import find_problems
from asc.recipe.stamps import Stamps, Task
from asc.recipe.work_dir import DOWNLOAD, WorkDir

ALL, EVALUATION = "data/all", "data/full/test"
NOTES_FILE, PROBLEMS_LOG = "notes.txt", Path("exp/log/validate.log")

_TABLES = ("wav.scp", SOURCE_FILE, *(name for name in UTTERANCE_TABLES if name != "feats.scp"))
_PIECE_TABLES = ("wav.scp", "segments", "feats.scp", "utt2hash")
_ASSEMBLY = ("folds", "sample_rate", "clip_seconds", "feature_config", "skip_bad")
_PIECE_BYTES, _MOST_PIECES = 2**24, 256
_PROBLEMS_SHOWN = 20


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
    config = [settings.corpus.feature_config] * bool(settings.corpus.feature_config)
    tables = [*_TABLES, *["feats.scp"] * (listing.kind != "audio")]

    def tasks(name: str, listing: Listing, target: str, *corpus_dir: str) -> Iterator[Task]:
        prefix = f"data/listing/{name}"
        pieces = [f"{prefix}.{number}" for number in _write_listing(Path(prefix), listing)]
        for piece in pieces:
            files = [f"{piece}.json", f"{piece}.found"]
            yield Task(
                "inspect",
                "data/listing",
                Path(piece).name,
                ["inspect", *files],
                files[:1],
                files[1:],
            )
        inputs = [f"{prefix}.json", *(f"{piece}.found" for piece in pieces), *config]
        inputs += [f"{ALL}/{file}" for file in (SOURCE_FILE, "class2name") if corpus_dir]
        outputs = [f"{target}/{file}" for file in ("utt2spk", "utt2dur", SOURCE_FILE)]
        command = ["assemble", prefix, target, *corpus_dir]
        yield Task("assemble", "data", f"assemble_{name}", command, inputs, outputs, values)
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
    sources = {
        str(clip.source): file_states(clip.source) for clip in listing.clips if not clip.problem
    }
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
    return differing | {"source": str(clip.source)}


def inspect_piece(listed: Path, output: Path) -> None:
    piece = read_json(listed)
    sources = track(piece["sources"], len(piece["sources"]), "files")
    write_json(output, {source: asdict(inspect(source, piece["kind"])) for source in sources})


def assemble_data_dir(prefix: Path, target: Path, corpus: Path | None, settings: Settings) -> None:
    stored = read_json(Path(f"{prefix}.json"))
    pieces = (read_json(Path(f"{prefix}.{n + 1}.found")) for n in range(stored.pop("pieces")))
    found = {source: Found(**values) for piece in pieces for source, values in piece.items()}
    listing = Listing(**stored | {"clips": [Clip(**values) for values in stored["clips"]]})
    source = Source.read(corpus) if corpus else choose_source(listing, found, settings)
    known = read_names(corpus / "class2name") if corpus else None
    result = assemble(listing, found, settings, source, known)

    problems, data = result.problems, result.data
    if problems:
        report = PROBLEMS_LOG.with_stem("validate_eval") if corpus else PROBLEMS_LOG
        write_text(report, "\n".join(problems) + "\n", at_once=True)
        count = f"{len(problems)} clips have problems" if problems[1:] else "1 clip has a problem"
        if not settings.corpus.skip_bad or not data.utterances:
            advice = f"{count}: see {report}. Repair them"
            advice += ", or pass --skip-bad to go on without them." if data.utterances else "."
            raise AscError("\n       ".join([*problems[:_PROBLEMS_SHOWN], advice]))
        result.notes.append(f"{count}: skipped, and counted as wrong where tested. See {report}.")
        result.skipped.write(target / "skipped")
    classes = set(data["utt2label"].values())
    if not corpus and len(classes) < 2:
        name = result.class_names[classes.pop()]
        raise AscError(f"every usable clip is labelled '{name}'. A classifier needs two classes.")
    hours = sum(map(float, data["utt2dur"].values())) / 3600
    summary = (
        f"{'Evaluation: ' * bool(corpus)}{len(data.utterances)} clips, {hours:.2f} hours, "
        f"{len(set(data['utt2spk'].values()))} recordings, {len(classes)} classes, "
    )
    summary += (
        f"at {source.rate} Hz." if source.is_audio else f"as {source.dim} {source.kind} features."
    )
    _write(data, source, target)
    write_table(target / "class2name", {k: quote_name(v) for k, v in result.class_names.items()})
    write_lines(target / NOTES_FILE, [summary, *result.notes])


def _read(folder: Path) -> tuple[DataDir, Source]:
    source = Source.read(folder)
    # With audio, feats.scp comes from stage 1.
    return DataDir.read(
        folder, [*_TABLES[2:], "wav.scp" if source.is_audio else "feats.scp"]
    ), source


def _write(data: DataDir, source: Source, folder: Path) -> None:
    data.write(folder)
    source.write(folder)
    if not source.is_audio:
        write_lines(folder / "frame_shift", [str(source.frame_shift)])


def _for_training(data: DataDir, source: Source, settings: Settings) -> DataDir:
    wanted = settings.corpus.channel_variants
    return splits.with_channel_variants(data, source.rate) if wanted else data


def write_splits(folder: Path, target: Path, settings: Settings) -> None:
    data, source = _read(folder)
    if problems := find_problems(data, needs_labels=True):
        raise AscError(f"{folder}/{problems[0]}")
    skipped = DataDir.read(folder / "skipped") if (folder / "skipped").is_dir() else DataDir({})
    folds = splits.fold_numbers(data)
    for fold in folds:
        train = data.subset(splits.trained_by(data, fold))
        if not train["utt2label"]:
            raise AscError(f"fold {fold} has no clips to train on.")
        _write(_for_training(train, source, settings), source, target / f"fold{fold}/train")
        _write(data.subset(splits.tested_by(data, fold)), source, target / f"fold{fold}/test")
        if lost := splits.tested_by(skipped, fold):
            skipped.subset(lost).write(target / f"fold{fold}/test/skipped")
    _write(_for_training(data, source, settings), source, target / "full/train")
    write_lines(target / "classes.txt", sorted(set(data["utt2label"].values())))
    write_lines(target / "folds.txt", [f"fold{fold}" for fold in folds])


def write_pieces(folder: Path, target: Path, settings: Settings) -> None:
    data, source = _read(folder)
    pieces = list(splits.cut_into_pieces(data))
    for number, keys in enumerate(pieces, 1):
        piece = data.subset(keys)
        piece = piece if data["utt2set"] else _for_training(piece, source, settings)
        # No labels, so that correcting one leaves the features alone.
        DataDir({name: piece[name] for name in _PIECE_TABLES}).write(target / str(number))
        source.write(target / str(number))
    write_lines(target / "num_jobs", [str(len(pieces))])
