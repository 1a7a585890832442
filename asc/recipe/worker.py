"""A job: it takes tasks from a list until none is left, and runs them in its own process."""

import json
import os
import shlex
import shutil
import socket
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from asc.base.claims import claim_each, live_only_as_long_as
from asc.base.errors import describe
from asc.base.files import checkpoint_folder, hold_writes, read_text, write_text
from asc.base.progress import listener
from asc.recipe.stamps import Stamps, Status, Task, fingerprint

SETTINGS_FILE = "exp/settings.toml"


def work(task_list: Path, dispatch: Callable[[list[str]], object]) -> int:
    tasks = [Task(**json.loads(line)) for line in read_text(task_list).splitlines()]
    live_only_as_long_as(task_list)
    stamps = Stamps()
    # The driver reads this for its progress bar, and for the cause of a failure.
    report = task_list.with_name(f"{task_list.name}.{socket.gethostname()}.{os.getpid()}.status")

    def tell(done: float, task: Task | None = None, error: str = "") -> None:
        state = {"done": done, "log": str(task.log) if task else "", "error": error}
        write_text(report, json.dumps(state), at_once=True)

    for done, task in enumerate(claim_each(tasks, task_list.with_suffix(".claims"))):
        tell(done, task)
        listener.set(lambda share, done=done, task=task: tell(done + share, task))  # type: ignore[misc]
        try:
            if stamps.status(task)[0] is not Status.CURRENT:
                _run(task, stamps, dispatch)
        except Exception as error:
            print(f"error: {describe(error) or repr(error)}", file=sys.stderr)
            tell(done, task, describe(error) or repr(error))
            return 1
        tell(done + 1)
    return 0


def _run(task: Task, stamps: Stamps, dispatch: Callable[[list[str]], object]) -> None:
    stamp, command = stamps.start(task), [*task.command, "--config", SETTINGS_FILE]
    checkpoints = Path(task.folder, ".checkpoints", task.name)
    checkpoint_folder.set(checkpoints / fingerprint(stamp))
    with _output_to(task.log):
        print(f"# asc {shlex.join(command)}", flush=True)
        began = time.monotonic()
        try:
            with hold_writes() as written:
                dispatch(command)
        except Exception as error:
            message = describe(error)
            print(f"error: {message}" if message else traceback.format_exc(), file=sys.stderr)
            raise
        stamps.commit(task, stamp, written)
        print(f"# Finished in {time.monotonic() - began:.1f} s on {socket.gethostname()}")
    shutil.rmtree(checkpoints, ignore_errors=True)


@contextmanager
def _output_to(path: Path) -> Iterator[None]:
    """At the level of descriptors, so that libraries in C are heard too."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)  # in a sweep it is a hard link to the main run's log
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    with path.open("a") as log:
        for descriptor in saved:
            os.dup2(log.fileno(), descriptor)
    try:
        yield
        sys.stdout.flush()
    finally:
        for descriptor, original in saved.items():
            os.dup2(original, descriptor)
            os.close(original)
