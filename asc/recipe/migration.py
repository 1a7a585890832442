"""Taking up a work directory of version 0.1.0.

That version cut some files short, so every file is read again. Today's decoders also round
differently, which would change every digest and retrain everything. So a file that is found to be
as it was keeps its old digest.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from asc.base.files import read_json
from asc.corpora.inspection import FileInfo
from asc.recipe.stamps import Stamps, Task

_SET_ASIDE = ".released"


def set_released_inspection_aside(task: Task, assembly: Task, stamps: Stamps) -> None:
    found, failed = map(Path, task.outputs)
    as_released = replace(task, outputs=task.outputs[:1])
    if not failed.exists() and stamps.is_current(as_released):
        found.replace(found.with_suffix(_SET_ASIDE))
        if stamps.is_users(assembly):  # it is then taken up afresh, and clashes with nothing
            stamps.retract(assembly.stamp)


def with_released_digests(found: Mapping[str, FileInfo], output: Path) -> dict[str, FileInfo]:
    aside = output.with_suffix(_SET_ASIDE)
    earlier = read_json(aside) if aside.exists() else {}
    aside.unlink(missing_ok=True)

    def kept(source: str, file: FileInfo) -> FileInfo:
        old = FileInfo(**earlier.get(source, {}))
        is_same = (old.rate, old.frames, old.width) == (file.rate, file.frames, file.width)
        return replace(file, digest=old.digest) if is_same and not file.channels_cancel else file

    return {source: kept(source, file) for source, file in found.items()}
