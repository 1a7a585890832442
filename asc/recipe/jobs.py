"""What jobs need around them: a launcher, a path.sh, and an end when the run ends."""

import fcntl
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from asc.base.errors import AscError
from asc.base.files import read_text, update_text
from asc.recipe.root import recipe_root

_MARK = "# Written by asc for its jobs, anew on each run."
#: They decide which code runs and how it rounds, and queues pass on nothing but PATH.
_PASSED_ON = re.compile(
    "ASC_SCRIPT|PYTHONPATH|OPENBLAS_(CORETYPE|L2_SIZE)|NUMBA_CACHE_DIR|HF_(HOME|ENDPOINT|HUB_(CACHE|OFFLINE))"
)
_OURS = {"local": "local", "local.sh": "local", "slurm": "slurm", "slurm.sh": "slurm"}


def _asc_folder() -> Path:
    user = sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user"))
    folders = [sysconfig.get_path("scripts"), user, os.environ.get("PATH", "")]
    if (program := shutil.which("asc", path=os.pathsep.join(folders))) is None:
        raise AscError(f"the asc command is not installed for {sys.executable}.")
    return Path(program).absolute().parent


def path_with_asc(environment: Mapping[str, str]) -> str:
    return os.pathsep.join([str(_asc_folder()), environment.get("PATH", os.defpath)])


def check_path_script(folder: Path) -> None:
    if (folder / "path.sh").exists() and _MARK not in read_text(folder / "path.sh"):
        raise AscError(f"{folder} has a path.sh of its own. Choose another --work-dir.")


def write_path_script(folder: Path) -> None:
    variables = {name: value for name, value in os.environ.items() if _PASSED_ON.fullmatch(name)}
    variables["ASC_RECIPE"] = str(recipe_root())
    lines = [_MARK, f'export PATH={shlex.quote(str(_asc_folder()))}:"$PATH"']
    lines += [f"export {name}={shlex.quote(value)}" for name, value in sorted(variables.items())]
    update_text(folder / "path.sh", "\n".join(lines) + "\n")


@dataclass(frozen=True)
class Commands:
    """Launchers, each with its options."""

    train: str
    decode: str
    cuda: str  # empty: networks go through the other two

    def with_cmd(self, cmd: str | None) -> "Commands":
        return replace(self, train=cmd, decode=cmd) if cmd else self


def configured_commands() -> Commands:
    """train_cmd, decode_cmd and cuda_cmd, as the recipe's cmd.sh sets them."""
    show = '. "$1" >&2 && printf "%s\\0" "$train_cmd" "$decode_cmd" "${cuda_cmd:-}"'
    path = recipe_root() / "cmd.sh"
    done = subprocess.run(["bash", "-c", show, "-", path], stdout=subprocess.PIPE, text=True)
    if done.returncode:
        raise AscError(f"{path} could not be read.")
    return Commands(*done.stdout.split("\0")[:3])


def resolve_launcher(command: str, origin: Path, job_folder: Path) -> list[str]:
    """Its words, with the program and its settings found from the user's folder."""
    try:
        name, *options = shlex.split(command)
    except ValueError as error:
        raise AscError(f"'{command}' is not a launcher with its options.") from error
    if ours := _OURS.get(name.removeprefix("utils/")):
        words, queue = ["asc", "launch", ours], ours
    else:
        folders = [os.environ.get("PATH", ""), origin / "utils", origin / "utils/parallel", origin]
        wanted = str(origin / name) if "/" in name else name
        program = shutil.which(wanted, path=os.pathsep.join(map(str, folders)))
        if program is None:
            raise AscError(f"the launcher '{name}' was not found. Ours are 'local' and 'slurm'.")
        words, queue = [str(origin / program)], Path(program).stem
        real = str(job_folder.resolve())
        if queue != "run" and re.search(r"[^\w@%+=:,./~-]", real):
            raise AscError(
                f"{name} would paste {real} into a shell script unquoted. Use a work directory "
                "whose path has no spaces or shell characters."
            )
    if "--config" in options[:-1]:
        place = options.index("--config") + 1
        options[place] = str(origin / options[place])
    elif queue not in ("local", "run"):
        files = (folder / "conf" / f"{queue}.conf" for folder in (origin, recipe_root()))
        options += next((["--config", str(file)] for file in files if file.exists()), [])
    return [*words, *options]


@contextmanager
def exclusive(folder: Path) -> Iterator[IO[str]]:
    """Refuse a second run, and wait for the last jobs of an earlier one to go."""
    with (folder / ".lock").open("a") as lock, (folder / ".jobs.lock").open("a") as jobs:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise AscError(f"{folder.absolute()} is in use by another run.") from error
        fcntl.flock(jobs, fcntl.LOCK_EX)
        yield jobs


@contextmanager
def supervised(
    command: list[str],
    folder: Path,
    job_files: Path,
    jobs_lock: IO[str],
    errors: IO[bytes],
    environment: Mapping[str, str] = os.environ,
) -> Iterator["subprocess.Popen[bytes]"]:
    """Run it in a process group that ends when we do, even if we get kill -9.

    A watchdog waits on a pipe that only we hold open. When that closes, it removes `job_files`,
    which stops queued jobs, and signals the group.
    """
    read_end, write_end = os.pipe()
    watched = (
        f'(read -r _ <&{read_end}; trap "" TERM; kill -TERM 0; rm -rf "$0") >/dev/null 2>&1 &\n'
        '[ ! -f path.sh ] || . ./path.sh\nexec "$@"'
    )
    process = subprocess.Popen(
        ["bash", "-c", watched, job_files.absolute(), *command],
        cwd=folder,
        env={**environment, "PATH": path_with_asc(environment), "ASC_RECIPE": str(recipe_root())},
        stdin=subprocess.DEVNULL,
        stdout=errors,
        stderr=errors,
        pass_fds=[read_end, jobs_lock.fileno()],
        start_new_session=True,
    )
    os.close(read_end)
    try:
        yield process
    finally:
        # This ends the watchdog too, before it can remove the files of whatever runs next.
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
        process.wait()
        os.close(write_end)
        shutil.rmtree(job_files, ignore_errors=True)
