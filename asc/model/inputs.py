"""What classify and timeline are given: files, folders, a wav.scp, or a data directory."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from asc.base.errors import AscError
from asc.corpora.kaldi_dir import is_data_dir, read_data_dir
from asc.corpora.listing import Clip, file_states, find_audio
from asc.features.source import SOURCE_FILE, Source


@dataclass(frozen=True)
class Item:
    """One file, with the clips in it."""

    entry: str  # as in a wav.scp or a feats.scp
    clips: list[tuple[str, float, float | None]]  # name, start and end
    is_audio: bool = True
    problem: str = ""
    state: list[tuple[str, int, int]] = field(default_factory=list)  # to notice a changed file


def find_items(paths: list[Path], source: Source, *, whole_files: bool) -> list[Item]:
    items: dict[object, Item] = {}
    for path in paths:
        for clip, is_audio in _clips(path, source, whole_files):
            entry = clip.entry
            identity = (path, clip.name) if clip.problem else entry
            if identity not in items:
                state = file_states(clip.source)
                items[identity] = Item(entry, [], is_audio, clip.problem, state)
            span = (clip.name, clip.start, clip.end)
            if items[identity].clips[-1:] != [span]:
                items[identity].clips.append(span)
    return list(items.values())


def _clips(path: Path, source: Source, whole_files: bool) -> Iterator[tuple[Clip, bool]]:
    if path.name == "feats.scp":
        path = path.parent
    if path.suffix != ".scp" and not is_data_dir(path):
        source.require_audio()
        files = list(find_audio(path)) if path.is_dir() else [path]
        yield from ((Clip(str(file), file.absolute()), True) for file in files)
        if not files:
            yield Clip(str(path), path, problem="holds no audio files"), True
        return
    has_audio = path.is_file() or (path / "wav.scp").exists()
    is_audio = has_audio and (source.is_audio or whole_files or not (path / "feats.scp").exists())
    if is_audio:
        source.require_audio()
        path = path / "wav.scp" if whole_files and path.is_dir() else path
    elif whole_files:
        raise AscError(f"{path} has no wav.scp, and a timeline needs audio.")
    else:
        _check_features(path, source)
    listing = read_data_dir(path, "audio" if is_audio else source.kind, Path.cwd(), own_names=False)
    yield from ((clip, is_audio) for clip in listing.clips)


def _check_features(folder: Path, wanted: Source) -> None:
    """An archive doesn't say what it holds, but its directory may."""
    if wanted.is_audio:
        raise AscError(f"{folder} has only features, and this model was trained on audio.")
    given = Source.read(folder)
    if (folder / SOURCE_FILE).exists() and given.kind != wanted.kind:
        raise AscError(f"{folder} was made from {given.kind}, and the model takes {wanted.kind}.")
    if (folder / "frame_shift").exists() and abs(given.frame_shift / wanted.frame_shift - 1) > 0.01:
        raise AscError(
            f"{folder} has a frame every {given.frame_shift:g} s, and the model takes one every "
            f"{wanted.frame_shift:g} s."
        )
