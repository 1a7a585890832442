"""The tasks of stage 0: read every file, and write the data directories."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from natsort import natsorted

from asc.base.errors import AscError
from asc.base.files import read_json, read_text, write_json, write_lines, write_text
from asc.base.layout import FULL, LOG_FOLDER, Layout
from asc.base.progress import track
from asc.base.settings import Settings
from asc.base.text import one_line
from asc.corpora import splits
from asc.corpora.assembly import assemble, choose_source
from asc.corpora.inspection import FileInfo, inspect
from asc.corpora.listing import Clip, Listing
from asc.features.source import SOURCE_FILE, Source
from asc.kaldi.data_dir import UTTERANCE_TABLES, DataDir, quote_name, read_names
from asc.kaldi.tables import write_table
from asc.kaldi.validation import find_problems
from asc.recipe import migration

NOTES_FILE = "notes.txt"
DAMAGE_FILE = "damaged.txt"
PROBLEMS_LOG = LOG_FOLDER / "validate.log"

_CLIP_TABLES = [name for name in UTTERANCE_TABLES if name != "feats.scp"]
TABLES = ("wav.scp", SOURCE_FILE, *_CLIP_TABLES)
_PROBLEMS_SHOWN = 20


def inspect_piece(settings: Settings, listed: str) -> None:
    """Beside what is found go the problems alone, which the next run tries again."""
    piece = read_json(Path(listed))
    output = Path(listed).with_suffix(".found")
    sources = track(piece["sources"], len(piece["sources"]), "files")
    found = {source: inspect(source, piece["kind"]) for source in sources}
    found = migration.with_released_digests(found, piece["sources"], output.parent)
    write_json(output, {source: asdict(file) for source, file in found.items()})
    problems = {source: file.problem for source, file in found.items() if file.problem}
    write_json(output.with_suffix(".failed"), problems)


def has_repairs(output: Path, kind: str) -> bool:
    """A permission, a mount or a missing program can be put right without touching the file."""
    failed = output.with_suffix(".failed")
    problems = read_json(failed) if failed.exists() else {}
    return any(inspect(source, kind).problem != problem for source, problem in problems.items())


def assemble_data_dir(settings: Settings, prefix: str, folder: str, tests: str = "") -> None:
    """An evaluation set `tests` a corpus, and takes its rate and its classes."""
    target = Path(folder)
    corpus = Path(tests) if tests else None
    stored = read_json(Path(f"{prefix}.json"))
    pieces = (read_json(Path(f"{prefix}.{n + 1}.found")) for n in range(stored.pop("pieces")))
    found = {source: FileInfo(**values) for piece in pieces for source, values in piece.items()}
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
        f"{'Evaluation: ' if corpus else ''}{len(data.utterances)} clips, {hours:.2f} hours, "
        f"{len(set(data['utt2spk'].values()))} recordings, {len(classes)} classes, "
    )
    summary += (
        f"at {source.rate} Hz." if source.is_audio else f"as {source.dim} {source.kind} features."
    )
    _write(data, source, target)
    write_table(target / "class2name", {k: quote_name(v) for k, v in result.class_names.items()})
    write_lines(target / NOTES_FILE, map(one_line, [summary, *result.notes]))
    write_lines(target / DAMAGE_FILE, map(one_line, result.damage))


def describe_data_dir(folder: Path) -> Iterator[str]:
    """What stage 0 tells the user: its notes, the damaged files, and the classes."""
    yield from read_text(folder / NOTES_FILE).splitlines()
    damage = read_text(folder / DAMAGE_FILE).splitlines() if (folder / DAMAGE_FILE).exists() else []
    yield from (f"  {line}" for line in damage[:_PROBLEMS_SHOWN])
    if damage[_PROBLEMS_SHOWN:]:
        yield f"  All {len(damage)} are in {(folder / DAMAGE_FILE).absolute()}."
    data = DataDir.read(folder, ("utt2label", "utt2spk", "utt2dur"))
    names = read_names(folder / "class2name")
    members = defaultdict(list)
    for key, token in data["utt2label"].items():
        members[names.get(token, token)].append(key)
    if members:
        yield f"{'clips':>7} {'recordings':>11} {'minutes':>9}  class"
    for name, keys in natsorted(members.items()):
        recordings = len({data["utt2spk"].get(key) for key in keys})
        minutes = sum(float(data["utt2dur"].get(key, 0)) for key in keys) / 60
        yield f"{len(keys):7} {recordings:11} {minutes:9.2f}  {one_line(name)}"


def read_prepared(folder: Path) -> tuple[DataDir, Source]:
    source = Source.read(folder)
    # With audio, feats.scp comes from stage 1.
    return DataDir.read(
        folder, [*_CLIP_TABLES, "wav.scp" if source.is_audio else "feats.scp"]
    ), source


def _write(data: DataDir, source: Source, folder: Path) -> None:
    data.write(folder)
    source.write(folder)
    if not source.is_audio:
        write_lines(folder / "frame_shift", [str(source.frame_shift)])


def for_training(data: DataDir, source: Source, settings: Settings) -> DataDir:
    wanted = settings.corpus.channel_variants
    return splits.with_channel_variants(data, source.rate) if wanted else data


def write_splits(settings: Settings, root: str) -> None:
    layout = Layout(Path(root))
    folder = layout.corpus
    data, source = read_prepared(folder)
    if problems := find_problems(data, needs_labels=True):
        raise AscError(f"{folder}/{problems[0]}")
    skipped = DataDir.read(folder / "skipped") if (folder / "skipped").is_dir() else DataDir({})
    folds = splits.fold_numbers(data)
    for fold in folds:
        train = data.subset(splits.trained_by(data, fold))
        if not train["utt2label"]:
            raise AscError(f"fold {fold} has no clips to train on.")
        _write(for_training(train, source, settings), source, layout.train(f"fold{fold}"))
        _write(data.subset(splits.tested_by(data, fold)), source, layout.test(f"fold{fold}"))
        if lost := splits.tested_by(skipped, fold):
            skipped.subset(lost).write(layout.test(f"fold{fold}") / "skipped")
    _write(for_training(data, source, settings), source, layout.train(FULL))
    write_lines(layout.classes, sorted(set(data["utt2label"].values())))
    write_lines(layout.fold_list, [f"fold{fold}" for fold in folds])
