"""Commands for someone with a folder of recordings."""

import argparse
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from asc.cli.common import Arguments, Commands, add_command, positive, probability
from asc.cli.recipe import add_run_options, run_options

if TYPE_CHECKING:
    from asc.labelling.tasks import Task


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "train", train, "folder", "model")
    parser.add_argument("--system", help="the system to train and package (default: fusion)")
    add_run_options(parser, stages=False, corpus=False)

    parser = add_command(commands, "classify", classify, "model")
    _add_batch_options(parser)
    parser.add_argument(
        "--top", "--top-k", type=positive, default=1, metavar="K", help="the K likeliest"
    )
    parser = add_command(commands, "timeline", timeline, "model")
    _add_batch_options(parser)
    parser.add_argument("--audacity", type=Path, metavar="DIR", help="write label files here")
    parser.add_argument(
        "--data-dir", type=Path, metavar="DIR", help="write segments and utt2label here"
    )
    parser.add_argument("--pictures", type=Path, metavar="DIR", help="draw each timeline here")


def _add_batch_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "inputs",
        type=Path,
        nargs="+",
        metavar="INPUT",
        help="file, folder, wav.scp, data directory, or - for standard input",
    )
    add(
        "--format",
        choices=("tsv", "csv", "jsonl"),
        help="(default: by --output's suffix, else tsv)",
    )
    add(
        "--min-confidence",
        type=probability,
        default=0.0,
        metavar="P",
        help="below this, say unknown",
    )
    add("--output", type=Path, metavar="FILE", help="write here; a rerun then skips finished files")
    add("--replace", action="store_true", help="drop earlier rows that clash with the new ones")
    add("--nj", type=positive, default=1, metavar="N", help="jobs at once (default: 1)")
    add("--cmd", metavar="CMD", help="local, slurm, or a Kaldi launcher")
    add("--device", choices=("auto", "cpu", "cuda"), default="auto", help="where networks run")


def train(arguments: Arguments) -> None:
    """Cross-validate a classifier on your recordings, and train it on all of them.

    FOLDER holds a folder for each class, or is a list of files and labels, or a data directory.
    """
    from asc.recipe.outcome import train

    print(train(arguments.folder, arguments.model, arguments.system, run_options(arguments)))


def _label(task: "type[Task]", arguments: Arguments) -> int:
    from asc.labelling.batch import Batch

    def options_of(kind: Any) -> dict[str, Any]:
        names = {field.name for field in fields(kind)}
        return {key: value for key, value in vars(arguments).items() if key in names}

    return Batch(task(**options_of(task)), **options_of(Batch)).run()


def classify(arguments: Arguments) -> int:
    """Print each clip's name, label and probability."""
    from asc.labelling.tasks import Classify

    return _label(Classify, arguments)


def timeline(arguments: Arguments) -> int:
    """Cut long recordings into scenes: file, start, end, label and probability."""
    from asc.labelling.tasks import Timeline

    return _label(Timeline, arguments)
