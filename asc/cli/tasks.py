"""The commands that stages are made of. Each can also be called by hand, in a work directory."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from asc.cli.common import Arguments, Commands, add_command, add_config, positive, settings_from

if TYPE_CHECKING:
    from asc.recipe.streams import Streams


def add_commands(commands: Commands) -> None:
    def task(
        name: str, handler: Callable[[Arguments], None], *paths: str
    ) -> argparse.ArgumentParser:
        parser = add_command(commands, name, handler, *paths)
        add_config(parser)
        return parser

    task("inspect", inspect, "listed", "found")
    task("assemble", assemble, "listing", "data_dir").add_argument(
        "--corpus", type=Path, metavar="DATA_DIR", help="make an evaluation set for this corpus"
    )
    task("split", split, "data_dir", "out_dir")
    task("make-pieces", make_pieces, "data_dir", "out_dir")
    task("extract", extract, "features", "data_dir", "out_dir", "piece")
    parser = task("index", index, "features")
    parser.add_argument("archives", type=Path, nargs="+", metavar="ARCHIVE")
    parser.add_argument("--data", type=Path, nargs="+", required=True, metavar="DATA_DIR")

    parser = task("train-part", train_part, "part", "data_dir", "exp_dir")
    parser.add_argument("--piece", type=positive, metavar="N", help="only this scene or copy")
    parser.add_argument("--join", action="store_true", help="join the trained pieces")
    parser = task("align", align, "data_dir", "model_dir", "ali_dir")
    parser.add_argument("--subclasses", action="store_true", help="a gmm's Gaussians, not states")
    parser.add_argument("--piece", type=_piece, default=(1, 1), metavar="K/N")
    parser = task("apply-part", apply_part, "part", "data_dir", "exp_dir")
    parser.add_argument("--classes", type=Path, default="data/classes.txt", metavar="FILE")
    parser.add_argument("--piece", type=_piece, default=(1, 1), metavar="K/N")
    parser.add_argument("--join", type=positive, metavar="N", help="join so many pieces")
    task("report", report, "data", "exp")
    task("package", package, "system", "data_dir", "exp_dir", "model")
    add_command(commands, "work", work, "task_list")


def _piece(word: str) -> tuple[int, int]:
    piece, pieces = map(positive, word.split("/"))
    return piece, pieces


def _streams(arguments: Arguments, exp_dir: Path) -> "Streams":
    from asc.recipe.streams import Streams

    return Streams(arguments.data_dir, exp_dir, settings_from(arguments.config))


def inspect(arguments: Arguments) -> None:
    """Task: read one piece of a corpus's files."""
    from asc.recipe.prepare import inspect_piece

    inspect_piece(arguments.listed, arguments.found)


def assemble(arguments: Arguments) -> None:
    """Task: make a data directory from a corpus's listing."""
    from asc.recipe.prepare import assemble_data_dir

    settings = settings_from(arguments.config)
    assemble_data_dir(arguments.listing, arguments.data_dir, arguments.corpus, settings)


def split(arguments: Arguments) -> None:
    """Task: write a data directory's folds."""
    from asc.recipe.prepare import write_splits

    write_splits(arguments.data_dir, arguments.out_dir, settings_from(arguments.config))


def make_pieces(arguments: Arguments) -> None:
    """Task: cut a data directory into pieces for feature jobs."""
    from asc.recipe.prepare import write_pieces

    write_pieces(arguments.data_dir, arguments.out_dir, settings_from(arguments.config))


def extract(arguments: Arguments) -> None:
    """Task: compute fbank, logmel or embedding features, and those derived from them."""
    from asc.recipe.extraction import extract

    name, piece, settings = (
        str(arguments.features),
        str(arguments.piece),
        settings_from(arguments.config),
    )
    extract(name, arguments.data_dir, arguments.out_dir, piece, settings)


def index(arguments: Arguments) -> None:
    """Task: write each data directory's scp for feature archives."""
    from asc.recipe.extraction import index

    index(
        str(arguments.features), arguments.archives, arguments.data, settings_from(arguments.config)
    )


def train_part(arguments: Arguments) -> None:
    """Task: train a part, such as gmm_hmm or cnn, into EXP_DIR/PART."""
    from asc.recipe import part_tasks

    streams = _streams(arguments, arguments.exp_dir)
    part = part_tasks.find_part(streams, str(arguments.part))
    part_tasks.train_part(streams, part, arguments.piece, join=arguments.join)


def align(arguments: Arguments) -> None:
    """Task: align each clip with its own scene's HMM."""
    from asc.recipe import part_tasks

    streams, name = _streams(arguments, Path()), "subclasses" if arguments.subclasses else "states"
    part_tasks.align(streams, arguments.model_dir, arguments.ali_dir, name, *arguments.piece)


def apply_part(arguments: Arguments) -> None:
    """Task: score or transcribe clips with a trained part."""
    from asc.base.files import read_text
    from asc.recipe import part_tasks

    streams, classes = _streams(arguments, arguments.exp_dir), read_text(arguments.classes).split()
    part = part_tasks.find_part(streams, str(arguments.part))
    if arguments.join:
        part_tasks.collect(streams, part, classes, arguments.join)
    else:
        part_tasks.apply_part(streams, part, classes, *arguments.piece)


def report(arguments: Arguments) -> None:
    """Task: write the results, the tables and the page."""
    from asc.report.results import Results
    from asc.report.writing import write_report

    write_report(Results(arguments.data, arguments.exp))


def package(arguments: Arguments) -> None:
    """Task: make a model from a system that was trained on DATA_DIR."""
    from asc.model.packaging import package

    system, settings = str(arguments.system), settings_from(arguments.config)
    package(system, arguments.data_dir, arguments.exp_dir, arguments.model, settings)


def work(arguments: Arguments) -> int:
    """Run tasks from one of the driver's lists, as one of its jobs."""
    from asc.recipe.worker import work

    return work(arguments.task_list, arguments.dispatch)
