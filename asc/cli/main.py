"""The `asc` command. It imports almost nothing, since run.sh calls it some forty times."""

import os
import sys


def main() -> None:
    if sys.argv[1:2] == ["step"] and (address := os.environ.get("ASC_RUN")):
        status = _hand_to_run(address, sys.argv[2:])
        if status is not None:
            sys.exit(status)
    from asc.cli.commands import run_command

    run_command()


def _hand_to_run(address: str, words: list[str]) -> int | None:
    """The step's status, or None if it is to run alone. See `asc.recipe.script`."""
    import json
    import socket

    try:
        with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rw") as channel:
            connection.connect(address)
            print(json.dumps([words, os.getcwd(), dict(os.environ)]), file=channel, flush=True)
            return json.loads(channel.readline())
    except (OSError, ValueError, KeyboardInterrupt):
        return 2  # the run has ended, and has said why
