"""Timing whole processes, as users run them."""

import os
import platform
import re
import shlex
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[object]

#: Some machines set these, which halves the speed of numpy and of Kaldi or recompiles each import.
_UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE")
_MOST_RUNS, _ENOUGH_SECONDS = 3, 30
_PROCESSOR = Path("/proc/cpuinfo").read_text()
HAS_BFLOAT16 = "avx512_bf16" in _PROCESSOR


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float  # the peak resident size of its largest process
    output: str


def start(command: Command, cores: int, output: int) -> "subprocess.Popen[bytes]":
    chosen = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    return subprocess.Popen(
        ["taskset", "--cpu-list", chosen, *map(str, command)],
        env={name: value for name, value in os.environ.items() if name not in _UNSET},
        stdout=output,
        stderr=output,
    )


def once(command: Command, cores: int = 1) -> Cost:
    with tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        process = start(command, cores, output.fileno())
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - began, status
        output.seek(0)
        said = output.read()
    if status:
        raise SystemExit(f"{said[-3000:]}\n`{shlex.join(map(str, command))}` failed.")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, said)


def typical(command: Command, cores: int = 1) -> Cost:
    """The median of three runs, or a single run if that is long enough to even itself out."""
    runs = [once(command, cores)]
    while len(runs) < _MOST_RUNS and runs[0].seconds < _ENOUGH_SECONDS:
        runs.append(once(command, cores))
    middle = statistics.median_high(run.seconds for run in runs)
    return next(run for run in runs if run.seconds == middle)


def apart(function: Callable[..., None], *arguments: object) -> None:
    """In a process of its own: a command's peak memory starts from that of whoever runs it."""
    with ProcessPoolExecutor(1) as pool:
        pool.submit(function, *arguments).result()


def stages(work: Path, first: int, last: int, *options: object, jobs: int = 1) -> Command:
    """The command that redoes these stages."""
    span = ["--stage", first, "--stop-stage", last]
    return ["asc", "run", "--work-dir", work, *span, "--nj", jobs, *options]


def print_machine() -> None:
    name = re.search(r"model name\s*: (.*)", _PROCESSOR)
    kind = "with" if HAS_BFLOAT16 else "without"
    print(f"{name[1] if name else platform.machine()}, {kind} bfloat16")


def print_head(*columns: str) -> None:
    print()
    print_row(columns)
    print("|---" + "|--:" * (len(columns) - 1) + "|")


def print_row(cells: Iterable[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
