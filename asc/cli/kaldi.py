"""Commands for Kaldi's users."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from asc.base.errors import AscError
from asc.cli.common import Arguments, Commands, add_command, positive

_USAGE = {
    "compute-mfcc-feats": "[options] WAV_RSPECIFIER FEATS_WSPECIFIER",
    "compute-fbank-feats": "[options] WAV_RSPECIFIER FEATS_WSPECIFIER",
    "add-deltas": "[--delta-window=2] [--delta-order=2] RSPECIFIER WSPECIFIER",
    "copy-feats": "RSPECIFIER WSPECIFIER",
    "launch": "local|slurm [--mem M] [--num-threads N] [--gpu N] JOB=1:N LOG COMMAND...",
}


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "validate", validate, "data_dir")
    parser.add_argument("--no-signals", action="store_true", help="don't read audio or features")
    add_command(commands, "fix-data-dir", fix_data_dir, "data_dir")
    parser = add_command(commands, "subset-data-dir", subset_data_dir, "data_dir", "new_dir")
    group = parser.add_mutually_exclusive_group(required=True)
    group.add_argument("--utt-list", type=Path, metavar="FILE")
    group.add_argument("--spk-list", type=Path, metavar="FILE")
    group.add_argument("--first", type=positive, metavar="N")

    parser = add_command(commands, "import-kaldi", import_kaldi, "exp_dir", "lang_dir")
    parser.add_argument("--work-dir", metavar="DIR", help="one that has run stage 1")
    parser.add_argument("--split", help="whose gmm_hmm it becomes (default: by its alignments)")

    parser = add_command(commands, "wav", wav)
    parser.add_argument("file", metavar="FILE", help="or - for standard input")
    parser.add_argument(
        "--channel", type=_channel, default="mean", help="mean, left, right, or 0 up"
    )
    parser.add_argument("--rate", type=positive, metavar="HZ", help="(default: the file's)")

    for name, usage in _USAGE.items():
        summary = (
            "Run jobs, as Kaldi's run.pl and slurm.pl do."
            if name == "launch"
            else f"As Kaldi's {name}."
        )
        parser = commands.add_parser(name, description=summary, usage=f"asc {name} {usage}")
        parser.set_defaults(handler=lambda _, parser=parser: parser.error("arguments are missing"))


def _channel(word: str) -> str:
    if word not in ("mean", "left", "right") and not word.isdecimal():
        raise argparse.ArgumentTypeError(f"'{word}' is not mean, left, right or a number")
    return word


def validate(arguments: Arguments) -> None:
    """Check a data directory by Kaldi's rules, and read all that it names."""
    from asc.corpora.data_dir_tools import validate

    print(validate(arguments.data_dir, read_signals=not arguments.no_signals))


def fix_data_dir(arguments: Arguments) -> None:
    """Sort a data directory and drop what some table lacks, keeping a backup."""
    from asc.corpora.data_dir_tools import fix

    print(fix(arguments.data_dir))


def subset_data_dir(arguments: Arguments) -> None:
    """Copy some utterances of a data directory, with their labels."""
    from asc.corpora.data_dir_tools import subset

    chosen = arguments.utt_list, arguments.spk_list, arguments.first
    print(subset(arguments.data_dir, arguments.new_dir, *chosen))


def import_kaldi(arguments: Arguments) -> None:
    """Take a scene GMM-HMM that Kaldi trained, and its alignments, into a work directory."""
    from asc.recipe.kaldi_import import import_kaldi

    print(import_kaldi(arguments.exp_dir, arguments.lang_dir, arguments.work_dir, arguments.split))


def wav(arguments: Arguments) -> None:
    """Write any audio to standard output as the mono 16-bit WAV that Kaldi reads."""
    from asc.features.kaldi_programs import write_wav

    write_wav(arguments.file, arguments.channel, arguments.rate, sys.stdout.buffer)


def _table_program(name: str, words: list[str]) -> None:
    from asc.features.kaldi_programs import run_program

    specifiers = [word for word in words if not word.startswith("--")]
    if len(specifiers) != 2:
        raise AscError(f"usage: asc {name} {_USAGE[name]}")
    run_program(name, [word for word in words if word.startswith("--")], *specifiers)


def _launch(name: str, words: list[str]) -> None:
    from asc.recipe.launchers import JobArray, run_locally, run_on_slurm
    from asc.recipe.root import recipe_root

    if words[0] == "local":
        run_locally(JobArray.parse(words[1:]))
    elif words[0] == "slurm":
        run_on_slurm(JobArray.parse(words[1:]), recipe_root() / "conf/slurm.conf")
    else:
        raise AscError(f"usage: asc {name} {_USAGE[name]}")


VERBATIM: dict[str, Callable[[str, list[str]], int | None]] = dict.fromkeys(_USAGE, _table_program)
VERBATIM["launch"] = _launch
