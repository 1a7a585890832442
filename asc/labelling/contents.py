"""Knowing a file by its content, since cards repeat names and folders get renamed."""

import os
import secrets
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from asc.base.files import append_json, file_digest, read_json_lines, sample_digest, value_digest
from asc.base.progress import track
from asc.corpora.listing import file_states
from asc.labelling.inputs import InputFile


def identify(files: Sequence[InputFile], cache: Path, threads: int) -> list[InputFile]:
    """With each clip's `content`, which stays empty where its file cannot be read."""
    known: dict[str, str] = dict(read_json_lines(cache))

    def digest(path: str) -> str:
        try:
            if (state := _state(path)) not in known:
                known[state] = file_digest(Path(path))
                append_json(cache, [state, known[state]])
        except OSError:
            return ""
        return known[state]

    paths_of = [[] if file.is_stream else paths_read(file) for file in files]
    paths = list(dict.fromkeys(path for own in paths_of for path in own))
    with ThreadPoolExecutor(threads) as pool:
        try:
            results = track(pool.map(digest, paths), len(paths), "files checked")
            digests = dict(zip(paths, results, strict=True))
        finally:
            pool.shutdown(cancel_futures=True)

    identified = []
    for file, own in zip(files, paths_of, strict=True):
        # What is left of the entry is a command, a channel or an offset.
        rest = file.entry
        for path in own:
            rest = rest.replace(path, "")
        content = value_digest([rest, [digests[path] for path in own]])
        if file.is_stream:
            content = secrets.token_hex()
        elif file.problem or not all(map(digests.get, own)) or not (own or rest.endswith("|")):
            content = ""
        identified.append(replace(file, clips=[replace(c, content=content) for c in file.clips]))
    return identified


def paths_read(file: InputFile) -> list[str]:
    source = Path(file.entry) if os.path.isfile(file.entry) else file.entry
    return [path for path, *_ in file_states(source)]


def _state(path: str) -> str:
    """Spares a second reading. A card whose clock was never set can repeat all but the samples."""
    status = os.stat(path)
    times = status.st_mtime_ns, status.st_ctime_ns
    return value_digest([status.st_size, status.st_ino, times, sample_digest(path)])
