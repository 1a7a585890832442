"""Launchers with the interface of Kaldi's: `[options] [JOB=1:N] LOG COMMAND...`."""

import re
import shlex
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from asc.base.errors import AscError
from asc.base.files import read_text

_KILLED = (-signal.SIGKILL, 128 + signal.SIGKILL)
_CAUSES = {
    "TIMEOUT": "ran out of time",
    "OUT_OF_MEMORY": "ran out of memory",
    "CANCELLED": "was cancelled",
    "FAILED": "failed",
    **{state: f"ended as {state}" for state in ("NODE_FAIL", "BOOT_FAIL", "DEADLINE", "PREEMPTED")},
}
_FOR_MEMORY = "was killed, most likely for lack of memory"


@dataclass(frozen=True)
class JobArray:
    options: dict[str, str]
    variable: str
    jobs: range
    log_pattern: str
    command: str

    @classmethod
    def parse(cls, words: list[str]) -> "JobArray":
        options, variable, jobs = {}, "JOB", range(1, 2)
        while len(words) > 2:
            if array := re.fullmatch(r"(\w+)=(\d+)(?::(\d+))?", words[0]):
                variable, jobs = array[1], range(int(array[2]), int(array[3] or array[2]) + 1)
                words = words[1:]
            elif words[0].startswith("--"):
                options[words[0][2:].replace("-", "_")], words = words[1], words[2:]
            else:
                break
        if len(words) < 2 or not jobs:
            raise AscError(
                "a launcher takes [--mem M] [--num-threads N] [--gpu N] JOB=1:N LOG COMMAND."
            )
        # As in Kaldi, a lone | or > reaches the shell, and a word with spaces stays one word.
        command = " ".join(shlex.quote(word) if " " in word else word for word in words[1:])
        return cls(options, variable, jobs, words[0], command)

    def log(self, job: int | str) -> str:
        return self.log_pattern.replace(self.variable, str(job))

    def script(self, job: int | str) -> str:
        command = self.command.replace(self.variable, str(job))
        return f"echo {shlex.quote(f'# {self.command}')}\n{command}\n"

    def failure(self, job: int, cause: str) -> AscError:
        return AscError(f"job {job} of {len(self.jobs)} {cause}. Its log is {self.log(job)}.")


def _stop_on_terminate() -> None:
    for number in signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, signal.default_int_handler)


def run_locally(array: JobArray) -> None:
    """All jobs at once. The first that fails stops the others."""
    _stop_on_terminate()
    running = {}
    try:
        for job in array.jobs:
            path = Path(array.log(job))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            with path.open("w") as log:
                running[job] = subprocess.Popen(
                    ["bash", "-c", array.script(job)], stdout=log, stderr=log
                )
        while running:
            time.sleep(0.02)
            for job, process in list(running.items()):
                if (status := process.poll()) is not None:
                    del running[job]
                if status:
                    raise array.failure(job, _FOR_MEMORY if status in _KILLED else "failed")
    finally:
        for process in running.values():
            process.terminate()
            process.wait()


def sbatch_command(config: Path, options: dict[str, str]) -> str:
    """By a file in the syntax of Kaldi's slurm.conf."""
    command, rules, chosen = "", {}, {}
    for number, line in enumerate(read_text(config).splitlines(), 1):
        word, rest = [*line.partition("#")[0].split(None, 1), "", ""][:2]
        rule = re.fullmatch(r"(\w+)=(\S+)\s*(.*)", rest.strip())
        if word == "command":
            command = rest.strip()
        elif word == "option" and rule:
            rules[rule[1], rule[2]] = rule[3]
        elif word == "default" and rule:
            chosen[rule[1]] = rule[2]
        elif word:
            raise AscError(f"{config}:{number}: expected 'command', 'option' or 'default'.")
    if not command:
        raise AscError(f"{config} lacks a line like 'command sbatch'.")
    for name, value in (chosen | options).items():
        if (added := rules.get((name, value), rules.get((name, "*")))) is None:
            raise AscError(f"{config} has no rule for --{name.replace('_', '-')} {value}.")
        command += " " + added.replace("$0", shlex.quote(value))
    return command


def run_on_slurm(array: JobArray, default_config: Path) -> None:
    """As one job array, which is cancelled when a job fails or this process is interrupted."""
    _stop_on_terminate()
    options = dict(array.options)
    own = Path("conf/slurm.conf")
    config = Path(options.pop("config", own if own.exists() else default_config))
    limit = f"%{options.pop('max_jobs_run')}" if "max_jobs_run" in options else ""
    Path(array.log(1)).parent.mkdir(parents=True, exist_ok=True)
    for job in array.jobs:
        Path(array.log(job)).unlink(missing_ok=True)
    flags = [
        *("--parsable", f"--array={array.jobs[0]}-{array.jobs[-1]}{limit}"),
        *(
            f"--job-name={Path(array.log_pattern).name.split('.')[0]}",
            f"--output={array.log('%a')}",
        ),
    ]
    script = "#!/bin/bash\n[ ! -f path.sh ] || . ./path.sh\n" + array.script(
        "${SLURM_ARRAY_TASK_ID}"
    )
    # An interruption between submitting and learning the id would leave the jobs running.
    signals = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
    submit = f"{sbatch_command(config, options)} {shlex.join(flags)}"
    signal.pthread_sigmask(signal.SIG_BLOCK, signals)
    submitted = subprocess.run(submit, shell=True, input=script, capture_output=True, text=True)
    if submitted.returncode:
        raise AscError(f"sbatch refused the jobs (see {config}): {submitted.stderr.strip()}")
    number = submitted.stdout.split()[-1].split(";")[0]
    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, signals)
        _wait(array, number)
    except BaseException:
        signal.pthread_sigmask(signal.SIG_BLOCK, signals)
        subprocess.run(["scancel", number], check=False)
        raise


def _wait(array: JobArray, number: str) -> None:
    query = ["squeue", "-h", "-r", "-t", "all", "-j", number, "-O", "ArrayTaskID,State,exit_code"]
    began = time.monotonic()
    while True:
        time.sleep(min(0.3 + (time.monotonic() - began) / 30, 20))
        answer = subprocess.run(query, capture_output=True, text=True)
        if answer.returncode and "Invalid job id" not in answer.stderr:
            continue  # the controller is busy or restarting
        rows = [line.split() for line in answer.stdout.splitlines()]
        for job, state, status in rows:
            if state in _CAUSES:
                cause = (
                    _FOR_MEMORY
                    if state == "FAILED" and status in ("9", "35072")
                    else _CAUSES[state]
                )
                first = int(job) if job.isdigit() else array.jobs[0]
                raise array.failure(first, f"(Slurm's {number}_{first}) {cause}")
        if all(state == "COMPLETED" for _, state, _ in rows):
            return
