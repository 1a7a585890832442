"""A listing, and what its files were found to hold, as a Kaldi data directory."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from asc.base.errors import AscError
from asc.base.settings import Settings
from asc.base.text import counted
from asc.corpora import checks, grouping
from asc.corpora.copies import find_copies
from asc.corpora.inspection import FileInfo
from asc.corpora.listing import SUBFOLDERS, Clip, Listing, is_audio, some
from asc.features.audio import WavEntry
from asc.features.kaldi_options import option_types, parse_options, read_option_file
from asc.features.source import Source
from asc.features.ultrasound import choose_rate
from asc.kaldi.data_dir import DataDir, make_tokens, quote_name

FINE_FRAME_MS = 40  # of stats and cnn, whatever features.frame_length is


@dataclass(frozen=True)
class Assembly:
    data: DataDir
    skipped: DataDir  # the clips with problems, which count as wrong where they would be tested
    source: Source
    class_names: dict[str, str]  # by token
    problems: list[str]
    damage: list[str]  # a line for each file that is used in spite of it
    notes: list[str]


def choose_source(listing: Listing, found: Mapping[str, FileInfo], settings: Settings) -> Source:
    sound = [one for one in found.values() if not one.problem]
    options = settings.corpus
    if listing.kind == "audio":
        files = {(clip.label, clip.entry): None for clip in listing.clips if clip.entry in found}
        rate = options.sample_rate or choose_rate(
            (label, found[entry].rate, found[entry].is_ultrasonic)
            for label, entry in files
            if not found[entry].problem
        )
        return Source("audio", rate)
    dim = (Counter(one.width for one in sound).most_common(1) or [(0, 0)])[0][0]
    source = Source(listing.kind, 0, dim, listing.frame_shift)
    if not options.feature_config:
        return source
    if listing.kind == "other":
        raise AscError("corpus.feature_config needs corpus.features to be fbank or mfcc.")
    words = read_option_file(Path(options.feature_config))
    values = parse_options(words, option_types(listing.kind))
    bands = values.get("num_mel_bins", 23) + values.get("use_energy", False)
    if (made := bands if listing.kind == "fbank" else values.get("num_ceps", 13)) != dim:
        raise AscError(
            f"{options.feature_config} makes {made} dimensions; the features have {dim}."
        )
    rate, shift = values.get("sample_frequency", 16_000), values.get("frame_shift", 10) / 1000
    return replace(source, rate=int(rate), frame_shift=shift, options=" ".join(words))


def assemble(
    listing: Listing,
    found: Mapping[str, FileInfo],
    settings: Settings,
    source: Source,
    known_classes: Mapping[str, str] | None = None,
) -> Assembly:
    """With `known_classes`, this is an evaluation set: it has no folds, and needs no labels."""
    notes, is_corpus = list(listing.notes), known_classes is None
    clips = checks.merge_spellings(listing.clips, (known_classes or {}).values(), notes)
    clips = _sound_and_short(
        checks.without_repeats(clips, notes), found, settings, source, is_corpus
    )
    good = [clip for clip in clips if not clip.problem]
    labels = [clip.label for clip in clips]
    tokens = _class_tokens(clips, known_classes or {})

    # An evaluation file that is named like a training file is not therefore the same recording.
    recordings = [
        clip.recording or os.path.join(clip.subset, _without_suffix(clip.name)) for clip in clips
    ]
    sounds = _sounds(found)
    if is_corpus and listing.grouping == SUBFOLDERS and not any(clip.fold for clip in clips):
        own_sounds = [sounds.get(clip.entry, "") for clip in clips]
        recordings = grouping.without_copy_folders(recordings, labels, own_sounds)
    speakers = make_tokens({name: name for name in recordings})
    keys = _utterance_ids(clips, [speakers[name] for name in recordings], found, source)
    groups = grouping.connect(recordings, (_ties(clip, sounds) for clip in clips))
    tables = {
        "utt2spk": [speakers[name] for name in recordings],
        "utt2group": [speakers[name] for name in groups] if groups != recordings else [],
        "utt2label": [tokens.get(clip.label, "") for clip in clips],
        "utt2name": [quote_name(_shown_name(clip, found, source)) for clip in clips],
        "utt2set": [clip.subset for clip in clips],
    }
    for table, attribute in ("utt2device", "device"), ("utt2city", "city"):
        values = [getattr(clip, attribute) for clip in clips]
        names = make_tokens({value: value for value in values if value})
        tables[table] = [names.get(value, "") for value in values]
    if is_corpus and any(clip.fold for clip in clips):
        tables["utt2fold"] = grouping.given_folds(clips, notes)
        tables["utt2train"] = [clip.trains for clip in clips]
        notes += _copies_across_folds(clips, tables["utt2fold"], found, sounds)
        notes.append("Folds: the corpus's own.")
    elif is_corpus:
        if copies := len(sounds) - len(set(sounds.values())):
            subject = counted(copies, "file is a copy", "files are copies")
            notes.append(f"{subject}. Each shares its original's fold.")
        tables["utt2fold"] = grouping.make_folds(labels, groups, settings.corpus.folds, notes)
        notes.append(f"Folds: stratified, from {listing.grouping}.")
    if is_corpus and source.is_audio:
        notes += checks.giveaways(good, found)
    if lost := sorted(set(labels) - {clip.label for clip in good} - {""}):
        notes.append(f"Warning: these classes have no usable clip: {some(lost, 20)}.")
    files = {clip.entry: clip.name for clip in reversed(good)}
    used = [(name, found[entry]) for entry, name in reversed(files.items())]
    notes += checks.about_signals(used, source)

    whole = DataDir(
        {
            name: {k: v for k, v in zip(keys, values, strict=False) if v}
            for name, values in tables.items()
        }
    )
    usable = {key: clip for key, clip in zip(keys, clips, strict=True) if not clip.problem}
    return Assembly(
        DataDir({**whole.subset(usable).tables, **_signal_tables(usable, found, source)}),
        whole.subset(key for key in keys if key not in usable),
        source,
        {token: name for name, token in tokens.items()},
        [clip.complaint for clip in clips if clip.problem],
        [f"{name} {file.damage}." for name, file in used if file.damage],
        notes,
    )


def _sound_and_short(
    clips: Sequence[Clip],
    found: Mapping[str, FileInfo],
    settings: Settings,
    source: Source,
    needs_labels: bool,
) -> list[Clip]:
    frame_seconds = max(settings.features.frame_length, FINE_FRAME_MS) / 1000
    result: list[Clip] = []
    for listed in clips:
        clip = checks.checked(listed, found.get(listed.entry, FileInfo()), source, frame_seconds)
        if needs_labels and not clip.label and not clip.problem:
            why = f": {clip.why_no_label}" if clip.why_no_label else ""
            clip = replace(clip, problem=f"has no label{why}")
        # Kaldi's ranges cannot follow a command, or another range.
        is_whole = clip.problem or (not source.is_audio and clip.entry.endswith(("|", "]")))
        result += [clip] if is_whole else checks.cut_if_long(clip, settings.corpus.clip_seconds)
    return result


def _class_tokens(clips: Sequence[Clip], known: Mapping[str, str]) -> dict[str, str]:
    tokens = {name: token for token, name in known.items()}
    labels = {clip.label for clip in clips if clip.label}
    return make_tokens({name: name for name in sorted(labels | tokens.keys())}, also="-/") | tokens


def _without_suffix(name: str) -> str:
    return os.path.splitext(name)[0] if is_audio(name) else name


def _is_part(clip: Clip, found: Mapping[str, FileInfo], source: Source) -> bool:
    if clip.problem or clip.end is None:
        return bool(clip.start)
    return bool(clip.start) or clip.end < checks.seconds_of(found[clip.entry], source)


def _shown_name(clip: Clip, found: Mapping[str, FileInfo], source: Source) -> str:
    if clip.is_named_part or not _is_part(clip, found, source):
        return clip.name
    return f"{clip.name} [{clip.start:.7g}-{clip.end or 0:.7g} s]"


def _utterance_ids(
    clips: Sequence[Clip], speakers: Sequence[str], found: Mapping[str, FileInfo], source: Source
) -> list[str]:
    """RECORDING-CLIP. Labels play no part, so relabelling a clip keeps its id."""
    identities = [(c.name, c.subset, c.start, c.end, c.problem and c.where) for c in clips]
    wanted = {}
    for identity, clip, speaker in zip(identities, clips, speakers, strict=True):
        own = _without_suffix(clip.name).rpartition("/")[2].removeprefix(f"{speaker}-")
        if not clip.is_named_part and _is_part(clip, found, source):
            own += f"_{round(100 * clip.start):07d}"
        wanted[identity] = f"{speaker}-{own}"
    tokens = make_tokens(wanted, also="-", longest=250)
    return [tokens[identity] for identity in identities]


def _sounds(found: Mapping[str, FileInfo]) -> dict[str, str]:
    """For each file, a name that its copies share. Silence is the same everywhere, and has none."""
    files = {entry: one for entry, one in found.items() if not one.problem and not one.is_flat}
    fingerprints = {one.digest: one.fingerprint for one in files.values()}
    ties: list[list[tuple[int, int]]] = [[] for _ in fingerprints]
    for pair in find_copies([*fingerprints.values()]):
        for place in pair:
            ties[place].append(pair)
    names = dict(zip(fingerprints, grouping.connect([*fingerprints], ties), strict=True))
    return {entry: names[one.digest] for entry, one in files.items()}


def _ties(clip: Clip, sounds: Mapping[str, str]) -> list[tuple[str, str]]:
    ties = {
        "file": clip.entry,
        "cut from": clip.cut_from,
        "variant of": clip.variant_of,
        "sound": sounds.get(clip.entry, ""),
    }
    return [tie for tie in ties.items() if tie[1]]


def _copies_across_folds(
    clips: Sequence[Clip],
    folds: Sequence[str],
    found: Mapping[str, FileInfo],
    sounds: Mapping[str, str],
) -> Iterator[str]:
    """The results count identical files. These differ, and leak as much."""
    sides = defaultdict(set)
    for clip, fold in zip(clips, folds, strict=True):
        if clip.entry in sounds:
            sides[sounds[clip.entry]].add((fold, found[clip.entry].digest))
        if clip.variant_of:
            sides[clip.variant_of].add((fold, clip.name))
    crossing = sum(
        len({fold for fold, _ in own}) > 1 and len({form for _, form in own}) > 1
        for own in sides.values()
    )
    if crossing:
        yield (
            f"Warning: {counted(crossing, 'sound has', 'sounds have')} a copy in another fold, in "
            "another format or perturbed. That flatters the accuracy."
        )


def _signal_tables(
    clips: Mapping[str, Clip], found: Mapping[str, FileInfo], source: Source
) -> dict[str, dict[str, str]]:
    names = ("wav.scp", "segments", "feats.scp", "utt2dur", "utt2hash", "utt2stereo")
    tables: dict[str, dict[str, str]] = {name: {} for name in names}
    has_parts = any(_is_part(clip, found, source) for clip in clips.values())
    file_ids: dict[str, str] = {}
    for key, clip in clips.items():
        entry, end = clip.entry, clip.end or 0
        file = found[entry]
        tables["utt2dur"][key] = f"{end - clip.start:.6f}".rstrip("0").rstrip(".")
        tables["utt2hash"][key] = ("flat-" if file.is_flat else "") + file.digest
        tables["utt2stereo"] |= {key: "1"} if file.is_stereo else {}
        if not source.is_audio:
            first, last = (round(time / source.frame_shift) for time in (clip.start, end))
            tables["feats.scp"][key] = entry + f"[{first}:{last - 1}]" * _is_part(
                clip, found, source
            )
            continue
        file_id = file_ids.setdefault(entry, key) if has_parts else key
        if file_id == key:
            is_plain = file.is_plain_wav and (file.width, file.rate) == (1, source.rate)
            tables["wav.scp"][key] = WavEntry.parse(entry).format(
                source.rate, kaldi_reads_it=is_plain
            )
        if has_parts:
            tables["segments"][key] = f"{file_id} {clip.start:.6f} {end:.6f}"
    return tables
