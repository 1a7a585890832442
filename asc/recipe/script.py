"""Running run.sh, and doing the steps that it calls in this one process.

A step that ran as a program of its own would spend a fifth of a second on starting, some thirty
times a run, and would know nothing of the lines before it. So `asc step` only sends its words
here, through the socket that ASC_RUN names. See `asc.cli.main`.
"""

import json
import os
import re
import socket
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from asc.base.errors import AscError, describe
from asc.base.files import read_text
from asc.base.progress import log
from asc.recipe.root import recipe_root

_FAILED = 2  # as a status; `stage` gives 1 for a stage to pass over


def find_script() -> Path:
    named = os.environ.get("ASC_SCRIPT", "")
    script = Path(named) if named and Path(named).is_file() else recipe_root() / "run.sh"
    if not stages_in(script):
        raise AscError(
            f"{script} has no stages, so it is a copy of the scripts of asc 0.1.0. Run `asc "
            f"new-recipe --upgrade {script.parent}`. That keeps conf/, local/, cmd.sh and all "
            "work directories, and moves the old scripts to old_scripts/."
        )
    return script


def _code(script: Path) -> str:
    return re.sub(r"(?m)(^|\s)#.*", "", read_text(script))


def stages_in(script: Path) -> list[float]:
    return [*map(float, re.findall(r"(?<![\w-])stage +(\d+(?:\.\d+)?)", _code(script)))]


def words_in(script: Path) -> set[str]:
    """Among them are the names that its lines give to models."""
    return set(re.findall(r"[\w.-]+", _code(script)))


def run_script(
    script: Path,
    variables: Mapping[str, str],
    do_step: Callable[[list[str], dict[str, str]], int],
) -> None:
    """`do_step` gets a step's words and its environment, and gives its status."""
    failure: Exception | None = None
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(address := os.path.join(folder, "run"))
        server.listen()
        server.settimeout(0.01)
        environment = {**os.environ, **variables, "ASC_RUN": address}
        process = subprocess.Popen(["bash", script], env=environment)
        try:
            while process.poll() is None:
                try:
                    connection, _ = server.accept()
                except TimeoutError:
                    continue
                if failure:  # the script chose to go on
                    log.warning("error: %s", describe(failure))
                with connection, connection.makefile("rw") as channel:
                    status, failure = _answer(json.loads(channel.readline()), do_step)
                    print(json.dumps(status), file=channel)
        finally:
            process.terminate()
            process.wait()
    if process.returncode:
        raise failure or AscError(f"a command of {script} failed with status {process.returncode}.")
    if failure:
        log.warning("error: %s", describe(failure))


def _answer(
    request: list[Any], do_step: Callable[[list[str], dict[str, str]], int]
) -> tuple[int | None, Exception | None]:
    words, folder, environment = request
    if not os.path.samefile(folder, "."):
        return None, None  # its paths mean something else here, so it runs alone
    del environment["ASC_RUN"]
    try:
        return do_step(words, environment), None
    except (AscError, OSError) as error:
        return _FAILED, error
