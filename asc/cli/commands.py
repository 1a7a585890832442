"""Parsing a command, setting its process up, and reporting its errors."""

import argparse
import ctypes
import gc
import logging
import os
import signal
import sys
from functools import cache
from typing import NoReturn, TextIO

from asc import __version__
from asc.base import process
from asc.base.errors import describe
from asc.cli import internal, kaldi, recipe, use

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
)
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # from malloc.h
_DESCRIPTION = "Acoustic scene classification in the shape of a Kaldi recipe."
#: The commands that only scripts and jobs call are left out of the help.
_GROUPS = {"With your own recordings": use, "The recipe": recipe, "Beside Kaldi": kaldi}


@cache
def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "asc",
        usage="asc COMMAND [--help] ...",
        description=_DESCRIPTION,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"asc {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", prog="asc", help=argparse.SUPPRESS)
    parser.set_defaults(handler=lambda _: parser.exit(2, parser.format_help()))
    lines = []
    for title, group in _GROUPS.items():
        earlier = len(commands.choices)
        group.add_commands(commands)
        lines += ["", f"{title}:"]
        for name, own in list(commands.choices.items())[earlier:]:
            lines.append(f"  {name:<21}{(own.description or '').splitlines()[0]}")
    parser.epilog = "\n".join(lines[1:])
    internal.add_commands(commands)
    return parser


def dispatch(words: list[str]) -> int | None:
    # These follow Kaldi's rules for options, not argparse's.
    if words and words[0] in kaldi.VERBATIM and words[1:] not in ([], ["--help"], ["-h"]):
        return kaldi.VERBATIM[words[0]](words[0], words[1:])
    if words[:1] == ["step"]:
        return internal.step(words[1:])
    arguments = _parser().parse_args(words)
    return arguments.handler(arguments)


class _Messages(logging.StreamHandler[TextIO]):
    """Work goes on when its reader has seen enough, as in `asc train ... | head -1`."""

    def handleError(self, record: logging.LogRecord) -> None:  # noqa: N802
        if isinstance(sys.exception(), BrokenPipeError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.stream.fileno())
        else:
            super().handleError(record)


def keep_freed_memory() -> None:
    """glibc hands a freed batch back to the kernel, then faults on each page of the next."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_MMAP_THRESHOLD, 2**25)
        mallopt(_TRIM_THRESHOLD, 2**27)


def run_command() -> NoReturn:
    # Before numpy loads: a job has one thread, and sums must not depend on the number of cores.
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
    process.is_ours = True
    # A shell starts background commands deaf to Ctrl-C, and `kill -INT` should still stop a run.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    keep_freed_memory()
    gc.set_threshold(20_000)  # importing torch otherwise sets off hundreds of collections
    for stream in sys.stdout, sys.stderr:
        stream.reconfigure(errors="backslashreplace", line_buffering=True)  # type: ignore[union-attr]
    is_recipe = sys.argv[1:2] in (["run"], ["train"], ["sweep"], ["step"])
    log = logging.getLogger("asc")
    log.addHandler(_Messages(sys.stdout if is_recipe else sys.stderr))
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        status = dispatch(sys.argv[1:])
        sys.stdout.flush()
        gc.freeze()  # so that exiting doesn't walk all those objects again
        sys.exit(status)
    except BrokenPipeError:
        os._exit(128 + signal.SIGPIPE)
    except (Exception, KeyboardInterrupt) as error:
        interrupted = isinstance(error, KeyboardInterrupt)
        if not interrupted and not describe(error):
            raise
        message = "Interrupted." if interrupted else f"error: {describe(error)}"
        print(message, *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
        sys.exit(128 + signal.SIGINT if interrupted else 1)
