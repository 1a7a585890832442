"""A lab's own data directory, which is only ever read."""

import os
import shlex
from dataclasses import replace
from functools import cache
from pathlib import Path

from asc.base.errors import AscError
from asc.base.files import check_text, read_text
from asc.base.layout import MEMORY_FILE
from asc.corpora.file_names import FileFinder
from asc.corpora.listing import Clip, Listing
from asc.features.audio import WavEntry
from asc.features.source import read_frame_shift
from asc.kaldi.data_dir import DataDir, Segment
from asc.kaldi.tables import read_table, split_entry

_TABLES = (
    *("wav.scp", "feats.scp", "segments", "utt2spk", "utt2fold", "utt2train"),
    *("utt2name", "utt2device", "utt2city", "utt2uniq"),
)
LABEL_TABLES = ("utt2label", "utt2lang", "text")


def is_data_dir(folder: Path) -> bool:
    return (folder / "wav.scp").is_file() or (folder / "feats.scp").is_file()


def _label_table(folder: Path) -> Path | None:
    return next((folder / name for name in LABEL_TABLES if (folder / name).exists()), None)


def read_labels(folder: Path) -> dict[str, str]:
    table = _label_table(folder)
    return read_table(table, allow_empty_values=True) if table else {}


class Locator:
    """Kaldi takes relative paths and commands from wherever it was started, so we have to look."""

    def __init__(self, data_dir: Path, origin: Path) -> None:
        above = data_dir.absolute().parents
        # A recipe's root is two levels up. One of our work directories is three above a split.
        ours = [folder for folder in above[2:3] if (folder / MEMORY_FILE).exists()]
        self.folders = [origin, data_dir, *above[1:2], *ours]
        # Ours has a path.sh too, but a lab's commands don't come from there.
        recipes = [
            folder
            for folder in (*above[1:2], origin)
            if (folder / "path.sh").is_file() and not (folder / "conf/recipe_files.txt").exists()
        ]
        self.root, self._setup = (recipes[0], ". ./path.sh >&2 ; ") if recipes else (origin, "")
        self._finder = FileFinder()
        self._table = data_dir / "wav.scp"
        self.file = cache(self._file)

    def _file(self, name: str) -> Path:
        is_absolute = os.path.isabs(name)
        places = [Path(name)] if is_absolute else [folder / name for folder in self.folders]
        paths = [*map(self._finder.find, places)]
        if not (found := [path for path in paths if os.path.exists(path)]):
            check_text(name, self._table)
            return paths[0]
        if is_absolute:
            return found[0]
        if len(real := sorted({path.resolve() for path in found})) > 1:
            raise AscError(f"'{name}' could be {' or '.join(map(str, real))}")
        return real[0]

    def command(self, command: str) -> str:
        """As a command that gives the same in any folder, in a queued job too."""
        return f"( cd {shlex.quote(str(self.root))} || exit ; {self._setup}{command.strip()} )"

    def audio(self, segment: Segment) -> str | Path:
        parsed = WavEntry.of_segment(segment)
        source = self.command(parsed.source) if parsed.is_command else self.file(parsed.source)
        if isinstance(source, Path) and parsed.channel == "mean":
            return source
        return replace(parsed, source=str(source)).format(0, kaldi_reads_it=False)

    def features(self, entry: str) -> str:
        if entry.endswith("|"):
            return f"{self.command(entry[:-1])} |"
        file, rest = split_entry(entry)
        return f"{self.file(file)}{rest}"


def read_data_dir(path: Path, kind: str, origin: Path, *, own_names: bool = True) -> Listing:
    """`path` is the directory, or a lone wav.scp. `kind` is audio, or what its feats.scp holds."""
    if path.is_file():
        folder, index, data = path.parent, path, DataDir({"wav.scp": read_table(path)})
        labels = {}
    else:
        folder, data = path, DataDir.read(path, _TABLES)
        index = folder / (
            "feats.scp" if kind != "audio" else "segments" if data["segments"] else "wav.scp"
        )
        _check_kind(folder, kind)
        labels = read_labels(folder)
    locator = Locator(folder, origin)
    if label_table := _label_table(folder):
        why_no_label = f"{label_table.name} gives it none"
    else:
        why_no_label = "there is no utt2label, utt2lang or text, and no label file beside it"
    lines = enumerate(read_text(index).split("\n"), 1)
    places = {line.split()[0]: f"{index}:{number}" for number, line in lines if line.split()}

    def read_clip(key: str) -> Clip:
        clip = Clip(
            data.name(key) if own_names else key,
            "",
            labels.get(key, ""),
            recording=data["utt2spk"].get(key, ""),
            fold=data["utt2fold"].get(key, ""),
            trains=data["utt2train"].get(key, ""),
            device=data["utt2device"].get(key, ""),
            city=data["utt2city"].get(key, ""),
            where=places.get(key, str(index)),
            is_named_part=True,
            variant_of=data["utt2uniq"].get(key, ""),
        )
        if not clip.label:
            clip = replace(clip, why_no_label=why_no_label)
        try:
            for table in "utt2spk", "utt2fold":
                if data[table] and key not in data[table]:
                    raise AscError(f"is missing from {table}")
            if key not in places:
                raise AscError(f"is missing from {index.name}")
            file = "".join(data["segments"].get(key, "").split()[:1])
            if kind != "audio":
                return replace(clip, source=locator.features(data["feats.scp"][key]), cut_from=file)
            segment = data.segment(key)
            return replace(
                clip,
                source=locator.audio(segment),
                start=segment.start,
                end=segment.end,
                cut_from="" if segment.channel is None else file,
            )
        except AscError as error:
            return replace(clip, problem=str(error))

    clips = [read_clip(key) for key in sorted({*places, *labels, *data["utt2spk"]})]
    frame_shift = 0.0 if kind == "audio" else read_frame_shift(folder)
    return Listing(clips, "speakers and recordings", kind, frame_shift)


def _check_kind(folder: Path, kind: str) -> None:
    if not is_data_dir(folder):
        raise AscError(f"{folder} is no Kaldi data directory: it has no wav.scp or feats.scp.")
    if kind == "audio" and not (folder / "wav.scp").exists():
        raise AscError(
            f"{folder} has features and no audio, and an archive doesn't say what it holds. To "
            "train on them, add --set corpus.features=fbank (or mfcc, or other)."
        )
    if kind != "audio" and not (folder / "feats.scp").exists():
        raise AscError(f"{folder} has no feats.scp, and {kind} features are wanted from it.")
