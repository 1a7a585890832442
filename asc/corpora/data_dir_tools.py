"""Validating, fixing and subsetting a data directory by hand."""

import shutil
from pathlib import Path

from asc.base.errors import AscError
from asc.base.files import read_users_text
from asc.base.progress import track
from asc.corpora import checks
from asc.corpora.inspection import inspect
from asc.corpora.kaldi_dir import read_data_dir
from asc.features.source import SOURCE_FILE, Source
from asc.kaldi.data_dir import DataDir
from asc.kaldi.tables import write_table
from asc.kaldi.validation import find_disorder, find_problems, read_whole, repaired

_SHOWN = 50
_COPIED = (SOURCE_FILE, "frame_shift", "class2name")


def validate(folder: Path, *, read_signals: bool) -> str:
    data = read_whole(folder)
    problems = [f"{folder}/{text}" for text in (*find_problems(data), *find_disorder(folder, data))]
    if read_signals and not problems:
        problems = _signal_problems(folder, "audio" if data["wav.scp"] else "other")
    if problems:
        last = f"{len(problems)} problem{'s' * bool(problems[1:])}."
        raise AscError("\n       ".join([*problems[:_SHOWN], last]))
    return f"{folder} is valid: {len(data.utterances)} utterances."


def _signal_problems(folder: Path, kind: str) -> list[str]:
    listing = read_data_dir(folder, kind, Path.cwd())
    entries = dict.fromkeys(clip.entry for clip in listing.clips)
    found = {entry: inspect(entry, kind) for entry in track(entries, len(entries), "files")}
    dim = next((one.width for one in found.values() if one.width), 0)
    source = Source(kind, 0, dim, listing.frame_shift)
    clips = (checks.checked(clip, found[clip.entry], source, 0.04) for clip in listing.clips)
    return [clip.complaint for clip in clips if clip.problem]


def fix(folder: Path) -> str:
    data = read_whole(folder)
    fixed = repaired(data)
    if not fixed["utt2spk"]:
        raise AscError(f"no utterance is in all of {folder}'s tables, so it is left as it is.")
    names = (".backup", *(f".backup.{number}" for number in range(2, 1000)))
    backup = next(folder / name for name in names if not (folder / name).exists())
    backup.mkdir()
    for path in filter(Path.is_file, folder.iterdir()):
        shutil.copy2(path, backup)
    _write(fixed, folder)
    kept = f"{len(fixed.utterances)} of {len(data.utterances)}"
    return f"Kept {kept} utterances. The old files are in {backup}."


def subset(
    folder: Path, target: Path, utterances: Path | None, speakers: Path | None, first: int | None
) -> str:
    if target.exists() and any(target.iterdir()):
        raise AscError(f"{target} is not empty.")
    data = read_whole(folder)
    kept = data.utterances[:first]
    if listed := utterances or speakers:
        wanted = {line.split()[0] for line in read_users_text(listed).splitlines() if line.split()}
        owners = {key: data["utt2spk"].get(key, key) if speakers else key for key in kept}
        if strangers := wanted - set(owners.values()):
            raise AscError(f"{listed}: '{min(strangers)}' is not in {folder}.")
        kept = [key for key in kept if owners[key] in wanted]
    _write(data.subset(kept), target)
    for name in (name for name in _COPIED if (folder / name).exists()):
        shutil.copyfile(folder / name, target / name)
    return f"Wrote {len(kept)} of {len(data.utterances)} utterances to {target}."


def _write(data: DataDir, folder: Path) -> None:
    data.write(folder)
    for name in (name for name, table in data.tables.items() if not table):
        write_table(folder / name, {})
