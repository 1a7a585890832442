"""From what the corpus lists and what its files hold, to clips that are sound and short."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from asc.base.errors import AscError
from asc.base.labels import label_key
from asc.base.text import counted, without_folders
from asc.corpora.inspection import FileInfo
from asc.corpora.listing import Clip, some
from asc.features.clips import clip_spans
from asc.features.source import Source
from asc.features.ultrasound import HIGHEST_AUDIBLE_RATE

MAX_CLASSES = 1000
_OVERSHOOT = 0.5  # seconds; Kaldi's extract-segments allows the same


def seconds_of(found: FileInfo, source: Source) -> float:
    return found.frames / found.rate if source.is_audio else found.frames * source.frame_shift


def checked(clip: Clip, found: FileInfo, source: Source, frame_seconds: float) -> Clip:
    """With its end filled in, or with its problem named."""
    if problem := clip.problem or found.problem:
        return replace(clip, problem=problem)
    seconds = seconds_of(found, source)
    end = seconds if clip.end is None else clip.end
    if any(mark in clip.entry for mark in "\n\r"):
        problem = "has a line break in its name, which Kaldi's tables cannot hold"
    elif not source.is_audio and found.width != source.dim:
        problem = f"has {found.width} dimensions, where the corpus has {source.dim}"
    elif not 0 <= clip.start < end:
        problem = f"runs from {clip.start:g} s to {end:g} s, which is no stretch of time"
    elif (end > seconds + _OVERSHOOT and not found.damage) or clip.start >= seconds:
        problem = f"runs from {clip.start:g} s to {end:g} s, in a file of {seconds:.2f} s"
    elif source.is_audio and (length := min(end, seconds) - clip.start) < frame_seconds - 1e-9:
        problem = f"holds {1000 * length:.0f} ms, less than one {1000 * frame_seconds:g} ms frame"
    return replace(clip, end=min(end, seconds), problem=problem)


def cut_if_long(clip: Clip, clip_seconds: float) -> Iterator[Clip]:
    assert clip.end is not None
    spans = clip_spans(clip.start, clip.end, clip_seconds)
    for start, end in spans:
        yield replace(clip, start=start, end=end, is_named_part=False) if spans[1:] else clip


def without_repeats(clips: Iterable[Clip], notes: list[str]) -> list[Clip]:
    kept: list[Clip] = []
    seen: dict[tuple[object, ...], Clip] = {}
    repeats = 0
    for clip in clips:
        first = seen.setdefault((clip.name, clip.source, clip.start, clip.end, clip.subset), clip)
        if first is clip or clip.problem:
            kept.append(clip)
        elif (first.label, first.fold) == (clip.label, clip.fold):
            repeats += 1
        else:
            kept.append(replace(clip, problem=f"has another label or fold at {first.where}"))
    if repeats:
        notes.append(f"{repeats} clips are listed twice, and are used once.")
    return kept


def merge_spellings(clips: Sequence[Clip], known: Iterable[str], notes: list[str]) -> list[Clip]:
    """Labels that differ only in case or spacing become one, under the commonest spelling."""
    spellings = defaultdict(list)
    for label in [*known, *(label for label, _ in Counter(c.label for c in clips).most_common())]:
        spellings[label_key(label)].append(label)
    if len(spellings) > MAX_CLASSES:
        raise AscError(f"there are {len(spellings)} classes; the limit is {MAX_CLASSES}.")
    names = {key: " ".join(variants[0].split()) for key, variants in spellings.items()}
    for key, variants in spellings.items():
        if len(set(variants)) > 1:
            listed = ", ".join(f"'{variant}'" for variant in dict.fromkeys(variants))
            notes.append(f"The labels {listed} are one class, '{names[key]}'.")
    spelled = {label: names[key] for key, variants in spellings.items() for label in variants}
    return [c if spelled[c.label] == c.label else replace(c, label=spelled[c.label]) for c in clips]


def about_signals(files: Sequence[tuple[str, FileInfo]], source: Source) -> Iterator[str]:
    """What was odd about these files, each after its name, and what was done about it."""
    if damaged := sum(bool(file.damage) for _, file in files):
        subject = counted(damaged, "file is damaged or states", "files are damaged or state")
        yield f"{subject} a wrong length. The audio that is there is used."
    if names := [without_folders(name) for name, file in files if file.channels_cancel]:
        yield (
            f"{counted(len(names), 'file has', 'files have')} channels that cancel each other. "
            f"There, only the first is used: {some(names)}."
        )
    if ultrasonic := sum(file.is_ultrasonic for _, file in files):
        opening = f"{counted(ultrasonic, 'file is', 'files are')} at times loudest above 24 kHz"
        if source.rate > HIGHEST_AUDIBLE_RATE:
            yield f"{opening}, which {source.rate} Hz keeps."
        else:
            yield f"Warning: {opening}, which {source.rate} Hz loses. See corpus.sample_rate."


def giveaways(clips: Sequence[Clip], found: Mapping[str, FileInfo]) -> Iterator[str]:
    """A model would learn the recorder, not the scene."""
    for what, attribute in ("sample rate", "rate"), ("channel count", "width"):
        counts = Counter((getattr(found[clip.entry], attribute), clip.label) for clip in clips)
        sizes, best = Counter(clip.label for clip in clips), defaultdict[int, float](float)
        for (value, label), count in counts.items():
            best[value] = max(best[value], count / sizes[label])
        # Chance gets one class's worth of clips right.
        if (classes_right := sum(best.values())) >= 1.75:
            yield (
                f"Warning: the {what} alone predicts the class ({classes_right / len(sizes):.0%} "
                f"right, where chance is {1 / len(sizes):.0%}). A model may learn the recorder, "
                "not the scene, and the accuracy may not hold on new audio."
            )
