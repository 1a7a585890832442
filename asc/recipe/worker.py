"""Running tasks: as a job that takes them from a list until none is left, or on the spot."""

import json
import os
import pkgutil
import shutil
import socket
import sys
import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from asc.base.claims import claim_each, live_only_as_long_as
from asc.base.errors import describe
from asc.base.files import checkpoint_folder, hold_writes, read_text, write_text
from asc.base.progress import listener
from asc.recipe.root import load_own_code
from asc.recipe.stamps import Stamps, fingerprint
from asc.recipe.task import Task
from asc.systems import default_settings


def work(task_list: Path) -> int:
    """Each line of the list holds the arguments of `run_task`."""
    orders = [json.loads(line) for line in read_text(task_list).splitlines()]
    live_only_as_long_as(task_list)
    load_own_code()
    stamps = Stamps()
    # The run reads this for its progress bar, and for the cause of a failure.
    report = task_list.with_name(f"{task_list.name}.{socket.gethostname()}.{os.getpid()}.status")

    def tell(done: float, task: Task | None = None, error: str = "") -> None:
        state = {"done": done, "log": str(task.log) if task else "", "error": error}
        write_text(report, json.dumps(state), at_once=True)

    for done, order in enumerate(claim_each(orders, task_list.with_suffix(".claims"))):
        task = Task(**order["task"])
        tell(done, task)
        listener.set(lambda share, done=done, task=task: tell(done + share, task))  # type: ignore[misc]
        try:
            run_task(task, order["command"], order["compute"], stamps)
        except Exception as error:
            print(f"error: {describe(error) or repr(error)}", file=sys.stderr)
            tell(done, task, describe(error) or repr(error))
            return 1
        tell(done + 1)
    return 0


def run_task(task: Task, command: str, compute: Mapping[str, Any], stamps: Stamps) -> None:
    """`command` is its step's. Only `compute` comes unstamped, since it changes no result."""
    defaults = default_settings()
    values = {key: task.settings[key] for key in task.settings.keys() & defaults.values().keys()}
    settings = defaults.updated({**compute, **values}, task.name)
    stamp = stamps.start(task)
    checkpoints = Path(task.folder, ".checkpoints", task.name)
    checkpoint_folder.set(checkpoints / fingerprint(stamp))
    with _output_to(task.log):
        print(f"# {command}", flush=True)
        began = time.monotonic()
        try:
            with hold_writes() as written:
                pkgutil.resolve_name(task.action)(settings, **task.arguments)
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
    finally:
        with suppress(OSError):  # a full disk
            sys.stdout.flush()
        for descriptor, original in saved.items():
            os.dup2(original, descriptor)
            os.close(original)
