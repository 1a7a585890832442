"""Steps, and the tasks that they are cut into."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal

from asc.base.settings import Settings


@dataclass(frozen=True)
class Task:
    """One call of a function, with all that its result depends on."""

    folder: str  # where its log and its stamp go
    name: str
    action: str  # module:function, which takes the settings and then `arguments` as keywords
    arguments: Mapping[str, Any]
    inputs: list[str]
    outputs: list[str]  # those that other tasks read; whatever else it writes is stamped too
    #: The only settings that it is given. Digests of the user's code stand here too.
    settings: Mapping[str, Any] = field(default_factory=dict)
    place: Literal["here", "job", "network"] = "job"  # "here" is too light for a queue
    #: New inputs are tried out, and clash with the user's edits only if they change that file.
    is_tried_out: bool = False
    #: Nobody edits its outputs, so a change to one is damage.
    is_scratch: bool = False

    @property
    def log(self) -> Path:
        return Path(self.folder, "log", f"{self.name}.log")

    @property
    def stamp(self) -> Path:
        return Path(self.folder, ".stamps", f"{self.name}.json")

    @property
    def call(self) -> list[Any]:
        """As a stamp holds it."""
        return json.loads(json.dumps([self.action.partition(":")[2], self.arguments]))


def action_of(function: Callable[..., None]) -> str:
    return f"{function.__module__}:{function.__name__}"


@dataclass(eq=False, kw_only=True)
class Step:
    """What one line of the recipe does for one split."""

    settings: Settings
    command: str  # that would run it by hand
    needs: Sequence["Step"] = ()  # earlier steps whose outputs it reads

    is_decoding: ClassVar = False  # its jobs go through decode_cmd
    outdates_results: ClassVar = True

    def rounds(self) -> Iterator[list[Task]]:
        """Tasks that can run together. A round is asked for once the one before is done."""
        raise NotImplementedError

    def finish(self) -> None:
        """Called if any of its tasks ran."""
