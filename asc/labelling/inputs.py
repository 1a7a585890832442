"""What classify and timeline are given: files, folders, pipes, a wav.scp, or a data directory."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from asc.base.errors import AscError
from asc.corpora.kaldi_dir import is_data_dir, read_data_dir
from asc.corpora.listing import Clip, find_audio
from asc.features.audio_files import STANDARD_INPUT
from asc.features.source import SOURCE_FILE, Source

_DESCRIPTOR_FOLDERS = ("/dev", "/dev/fd", "/proc/self/fd")


@dataclass(frozen=True)
class InputClip:
    """What gets a row, or in a timeline several."""

    name: str
    entry: str  # as in a wav.scp or a feats.scp
    start: float = 0.0
    end: float | None = None
    content: str = ""  # the same for the same bytes under any name; see `contents.identify`


@dataclass(frozen=True)
class InputFile:
    """With the clips in it, which are all read in one pass."""

    clips: list[InputClip]
    is_audio: bool = True
    is_stream: bool = False  # it can be read only once, and only by this process
    problem: str = ""

    @property
    def entry(self) -> str:
        return self.clips[0].entry


def find_inputs(paths: list[Path], source: Source, *, whole_files: bool) -> list[InputFile]:
    """A file that is named twice, in whatever way, counts once."""
    files: dict[object, InputFile] = {}
    seen: set[object] = set()
    for path in paths:
        for clip, is_audio in _clips(path, source, whole_files):
            # An utterance goes by its id. A plain file is the same through any link or path.
            own = clip.name if clip.is_named_part else os.path.realpath(clip.source)
            if (identity := (own, clip.is_named_part and clip.entry, clip.start)) in seen:
                continue
            seen.add(identity)
            file = InputFile([], is_audio, _is_stream(clip.source), clip.problem)
            file = files.setdefault(identity if clip.problem else clip.entry, file)
            file.clips.append(InputClip(clip.name, clip.entry, clip.start, clip.end))
    return list(files.values())


def _is_stream(source: str | Path) -> bool:
    if not isinstance(source, Path):
        return source == STANDARD_INPUT
    is_special = os.path.exists(source) and not os.path.isfile(source)
    return is_special or str(source.parent) in _DESCRIPTOR_FOLDERS


def _clips(path: Path, source: Source, whole_files: bool) -> Iterator[tuple[Clip, bool]]:
    if str(path) == STANDARD_INPUT:
        source.require_audio()
        yield Clip(STANDARD_INPUT, STANDARD_INPUT), True
        return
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
