"""Running one stage's script on its unfinished tasks, and showing how that goes."""

import json
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from tqdm import tqdm

from asc.base.errors import AscError
from asc.base.files import read_json, read_text, write_lines
from asc.base.progress import SECONDS_BETWEEN_LINES, log
from asc.recipe.jobs import supervised
from asc.recipe.root import recipe_root
from asc.recipe.stamps import Task

TASKS = Path("exp/tasks")
_LOG_LINES = 12


@dataclass(frozen=True)
class Launch:
    jobs: int
    commands: dict[str, list[str]]  # train_cmd, decode_cmd, and those for networks
    lock: IO[str]


def run_stage(number: int, tasks: Sequence[Task], launch: Launch) -> None:
    scripts = sorted((recipe_root() / "steps").glob(f"{number:02d}_*.sh"))
    if len(scripts) != 1:
        raise AscError(f"{recipe_root()}/steps should hold one script for stage {number}.")
    shutil.rmtree(TASKS, ignore_errors=True)
    queues = defaultdict(list)
    for task in sorted(tasks, key=lambda task: -task.cost):
        queues[task.queue].append(json.dumps(vars(task)))
    for queue, lines in queues.items():
        write_lines(TASKS / queue, lines)
    arrays = [f"{name}=({shlex.join(words)})" for name, words in launch.commands.items()]
    write_lines(TASKS / "cmd.sh", [f"nj={launch.jobs}", *arrays])

    command = ["bash", str(scripts[0])]
    with (
        tempfile.TemporaryFile() as output,
        supervised(command, Path(), TASKS, launch.lock, output) as script,
    ):
        _show_progress(script, len(tasks))
        if script.returncode:
            output.seek(0)
            raise _failure(number, output.read().decode(errors="replace"))


def _job_states() -> list[dict[str, Any]]:
    return [read_json(path) for path in sorted(TASKS.glob("[!.]*.status"))]


def _show_progress(script: "subprocess.Popen[bytes]", total: int) -> None:
    shape = "  {percentage:3.0f}%|{bar:30}| {elapsed} < {remaining}"
    last_line = time.monotonic()
    with tqdm(total=total, bar_format=shape, leave=False, disable=None, smoothing=0) as bar:
        while script.poll() is None:
            with suppress(subprocess.TimeoutExpired):
                script.wait(0.5)
            done = sum(state["done"] for state in _job_states())
            bar.update(min(done, total) - bar.n)
            if not sys.stderr.isatty() and time.monotonic() - last_line > SECONDS_BETWEEN_LINES:
                log.info("  %d of %d tasks", done, total)
                last_line = time.monotonic()


def _failure(stage: int, launcher_output: str) -> AscError:
    states = [state for state in _job_states() if state["log"]]
    failed = next((state for state in states if state["error"]), None)
    said = launcher_output.strip().removeprefix("error: ")
    if failed:
        lines, logs = [failed["error"]], [failed["log"]]
    else:
        lines, logs = (
            [said or f"stage {stage}'s script failed."],
            [state["log"] for state in states],
        )
        if states and "Its log is" not in said:
            lines.append("A job ended without a word, as when it is killed for memory or time.")
        logs = logs or sorted(map(str, Path("exp/log").glob("*.1.log")), key=_time)[-1:]
    for path in map(Path, logs[:3]):
        if path.exists():
            # The error stands above already.
            tail = read_text(path).partition("\nerror: " if failed else "\0")[0].splitlines()
            lines += [f"Stage {stage} stopped. The end of {path.absolute()}:"]
            lines += [f"  {line[:300]}" for line in tail[-_LOG_LINES:]]
    return AscError("\n".join(lines))


def _time(path: str) -> float:
    return Path(path).stat().st_mtime
