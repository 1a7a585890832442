"""Which of an output's earlier rows stay, so that no row is dropped and none counts twice."""

import os
from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from asc.base.errors import AscError
from asc.base.files import read_json, write_json
from asc.base.text import counted, one_line
from asc.labelling.contents import paths_read
from asc.labelling.inputs import InputClip, InputFile
from asc.labelling.worker import Order, clip_key

_FILE = "clips.json"


@dataclass(frozen=True)
class History:
    """The clips that an output has rows for, or was about to get them for."""

    task: str
    model_digest: str
    clips: list[InputClip]

    @classmethod
    def read(cls, folder: Path, order: Order, finished: Container[str]) -> "History":
        """Without the clips whose keys are not among the `finished`."""
        if not (folder / _FILE).exists():
            return cls(order.task, order.model_digest, [])
        stored = read_json(folder / _FILE)
        task, digest = stored["task"], stored["model_digest"]
        clips = (InputClip(**values) for values in stored["clips"])
        return cls(task, digest, [c for c in clips if clip_key(c, task, digest) in finished])

    def write(self, folder: Path) -> None:
        write_json(folder / _FILE, asdict(self))

    def is_by(self, order: Order) -> bool:
        return (self.task, self.model_digest) == (order.task, order.model_digest)

    def beside(
        self, clips: Sequence[InputClip], order: Order, output: Path, *, may_drop: bool
    ) -> tuple[list[InputClip], bool]:
        """The earlier clips that stay beside these, and whether any rows give way to new ones."""
        readable = [clip for clip in clips if clip.content]
        others = _not_among(self.clips, readable)
        names = {clip.name for clip in readable}
        clashing = [clip for clip in others if clip.name in names or not self.is_by(order)]
        is_other_task = self.clips and self.task != order.task
        if (clashing or is_other_task) and not may_drop:
            raise AscError(f"{output} {self._clash(clashing, order)}")
        if not self.is_by(order):
            return [], bool(self.clips)
        return [clip for clip in others if clip.name not in names], bool(clashing)

    def _clash(self, clashing: Sequence[InputClip], order: Order) -> str:
        if self.task != order.task:
            return f"holds the rows of `asc {self.task}`. Name a new --output."
        files = counted(len(clashing), "file", "files")
        such = f"such as {one_line(clashing[0].name)}"
        if self.model_digest != order.model_digest:
            return (
                f"holds another model's rows for {files} that this run doesn't label, {such}. "
                "Name a new --output, give those files too, or pass --replace to drop their rows."
            )
        return (
            f"has rows for {files} of the same name and other content, {such}. If this is another "
            "card, give it a folder of another name, or name a new --output. If the files have "
            "changed, pass --replace to label them anew."
        )


def _not_among(earlier: Sequence[InputClip], clips: Sequence[InputClip]) -> list[InputClip]:
    """Each of `clips` stands for at most one earlier clip, which has the same content.

    Two silent recordings can be the same to the byte. So a clip of another name stands for an
    earlier one only if it has kept its file's name in a new folder, or if that file is gone.
    """
    unmatched: dict[object, list[InputClip]] = defaultdict(list)
    for clip in clips:
        unmatched[clip.content, clip.start, clip.end].append(clip)
    names = {clip.name for clip in clips}
    tests = (
        lambda old, new: old.name == new.name,
        lambda old, new: os.path.basename(old.name) == os.path.basename(new.name),
        lambda old, new: old.name in names or not paths_read(InputFile([old])),
    )
    for is_same in tests:
        left = []
        for old in earlier:
            twins = unmatched[old.content, old.start, old.end]
            if twin := next((new for new in twins if is_same(old, new)), None):
                twins.remove(twin)
            else:
                left.append(old)
        earlier = left
    return list(earlier)
