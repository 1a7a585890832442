"""Handing tasks to a launcher, and showing how they get on."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import IO, Any

from tqdm import tqdm

from asc.base.errors import AscError, describe
from asc.base.files import read_json, read_text, write_lines
from asc.base.progress import SECONDS_BETWEEN_LINES, log
from asc.recipe import jobs
from asc.recipe.lines import Line
from asc.recipe.stamps import Stamps, read_stamp
from asc.recipe.task import Step, Task
from asc.recipe.worker import run_task

_LOG_LINES = 12
_MEMORY = "2G"  # that a job asks for, unless its launcher says


@dataclass(frozen=True)
class Launch:
    commands: jobs.Commands
    nj: int
    origin: Path  # the user's folder, from which launchers and their settings are found
    task_folder: Path  # for the lists that jobs read; like `log_folder`, a name that we chose
    log_folder: Path
    lock: IO[str]
    environment: Mapping[str, str] = field(default_factory=lambda: dict(os.environ))

    def for_line(self, line: Line) -> "Launch":
        """Its --cmd is for all of its jobs. Where that is cuda_cmd, networks still get a GPU."""
        cmd, nj = line.arguments["cmd"], line.arguments["nj"]
        commands = self.commands.with_cmd(cmd)
        if cmd and cmd != commands.cuda:
            commands = replace(commands, cuda="")
        return replace(self, commands=commands, nj=int(nj or self.nj))

    def run(self, work: Sequence[tuple[Step, Task]], stamps: Stamps) -> None:
        for place in "job", "network":
            if own := [(step, task) for step, task in work if task.place == place]:
                self._in_jobs(own)
        for step, task in (pair for pair in work if pair[1].place == "here"):
            try:
                run_task(task, step.command, step.settings.values(["compute"]), stamps)
            except Exception as error:
                raise _failure(describe(error) or repr(error), [task.log]) from error

    def _launcher(self, step: Step, task: Task) -> list[str]:
        commands = self.commands
        usual = commands.decode if step.is_decoding else commands.train
        is_on_gpu = task.place == "network" and commands.cuda
        words = jobs.resolve_launcher(
            commands.cuda if is_on_gpu else usual, self.origin, Path.cwd()
        )
        if is_on_gpu and "--gpu" not in words:
            words += ["--gpu", "1"]
        if task.place == "network" and (threads := step.settings.compute.threads) > 1:
            words += ["--num-threads", str(threads)]
        return words if "--mem" in words else [*words, "--mem", _MEMORY]

    def _in_jobs(self, work: Sequence[tuple[Step, Task]]) -> None:
        """At most `nj` jobs, each of which takes tasks until none is left."""
        name = work[0][1].action.partition(":")[2]
        shutil.rmtree(self.task_folder, ignore_errors=True)
        orders = (
            {
                "task": asdict(task),
                "command": step.command,
                "compute": step.settings.values(["compute"]),
            }
            for step, task in work
        )
        write_lines(self.task_folder / name, map(json.dumps, orders))
        array = [f"JOB=1:{min(self.nj, len(work))}", f"{self.log_folder}/{name}.JOB.log"]
        command = [*self._launcher(*work[0]), *array, "asc", "work", str(self.task_folder / name)]
        with (
            tempfile.TemporaryFile() as output,
            jobs.supervised(
                command, Path(), self.task_folder, self.lock, output, self.environment
            ) as launcher,
        ):
            self._show_progress(launcher, len(work))
            if launcher.returncode:
                output.seek(0)
                raise self._job_failure(name, output.read().decode(errors="replace"))
        if left := [task for _, task in work if not read_stamp(task.stamp).get("done")]:
            raise AscError(f"the jobs ended without finishing {left[0].folder}'s {left[0].name}.")

    def _job_states(self) -> list[dict[str, Any]]:
        return [read_json(path) for path in sorted(self.task_folder.glob("[!.]*.status"))]

    def _show_progress(self, launcher: "subprocess.Popen[bytes]", total: int) -> None:
        shape = "  {percentage:3.0f}%|{bar:30}| {elapsed} < {remaining}"
        last_line = time.monotonic()
        with tqdm(total=total, bar_format=shape, leave=False, disable=None, smoothing=0) as bar:
            while launcher.poll() is None:
                with suppress(subprocess.TimeoutExpired):
                    launcher.wait(0.5)
                done = sum(state["done"] for state in self._job_states())
                bar.update(min(done, total) - bar.n)
                if not sys.stderr.isatty() and time.monotonic() - last_line > SECONDS_BETWEEN_LINES:
                    log.info("    %d of %d tasks", done, total)
                    last_line = time.monotonic()

    def _job_failure(self, name: str, launcher_output: str) -> AscError:
        states = [state for state in self._job_states() if state["log"]]
        if failed := next((state for state in states if state["error"]), None):
            return _failure(failed["error"], [Path(failed["log"])])
        said = launcher_output.strip().removeprefix("error: ") or "the launcher failed."
        if states and "Its log is" not in said:
            said += "\nA job ended without a word, as when it is killed for memory or time."
        logs = [Path(state["log"]) for state in states] or [self.log_folder / f"{name}.1.log"]
        return _failure(said, logs)


def _failure(cause: str, logs: Sequence[Path]) -> AscError:
    lines = [cause]
    for path in filter(Path.exists, logs[:3]):
        tail = read_text(path).partition(f"\nerror: {cause}")[0].splitlines()
        lines += [f"The end of {path.absolute()}:"]
        lines += [f"  {line[:300]}" for line in tail[-_LOG_LINES:]]
    return AscError("\n".join(lines))
