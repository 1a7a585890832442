"""Commands that run the recipe, or look at what it made."""

import argparse
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING

from asc.cli.common import Arguments, Commands, add_command, cores, positive

if TYPE_CHECKING:
    from asc.recipe.work_dir import Options

_REPORT_STAGE = 9


def add_commands(commands: Commands) -> None:
    add_run_options(add_command(commands, "run", run))
    parser = add_command(commands, "sweep", sweep)
    parser.add_argument("sweep", metavar="KEY=V1,V2", help="such as lsa.share=0.8,0.9")
    add_run_options(parser, stages=False)
    add_command(commands, "new-recipe", new_recipe, "dir").add_argument(
        "--upgrade", action="store_true", help="give a copy that exists today's scripts"
    )
    add_command(commands, "settings", settings)
    parser = add_command(commands, "package", package, "system", "data_dir", "exp_dir", "model")
    parser.add_argument("--config", type=Path, help="settings (default: the work directory's)")

    parser = add_command(commands, "score", score, "hyp", "data_dir")
    parser.add_argument("--baseline", type=Path, metavar="HYP", help="test against this one")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")

    parser = add_command(commands, "draw-units", draw_units, "png")
    parser.add_argument("clips", nargs="*", metavar="CLIP", help="your own name for it, or its id")
    parser.add_argument("--wrong", metavar="SYSTEM", help="pick clips that this system got wrong")
    parser.add_argument("--right", metavar="SYSTEM", help="pick clips that this system got right")
    _add_unit_options(parser, "clips to pick", 2)
    parser = add_command(commands, "cut-unit", cut_unit)
    parser.add_argument("unit", metavar="UNIT", help="such as M10")
    parser.add_argument("out_dir", type=Path, metavar="OUT_DIR")
    _add_unit_options(parser, "examples", 10)


def _add_unit_options(parser: argparse.ArgumentParser, counted: str, count: int) -> None:
    parser.add_argument(
        "--work-dir", type=Path, default=Path(), metavar="DIR", help="(default: here)"
    )
    parser.add_argument("--split", default="fold1", help="whose units (default: fold1)")
    parser.add_argument(
        "--count", type=positive, default=count, help=f"{counted} (default: {count})"
    )


def add_run_options(
    parser: argparse.ArgumentParser, *, stages: bool = True, corpus: bool = True
) -> None:
    add = parser.add_argument
    if corpus:
        add("--corpus", metavar="NAME", help=f"one of {_CORPORA}")
        add("--corpus-dir", metavar="DIR", help="where it is; without this, it is downloaded")
        add("--systems", metavar="a,b", help="run only what these systems need")
    add(
        "--eval-dir",
        metavar="DIR",
        action="append",
        default=[],
        help="an evaluation set, or 'download'",
    )
    add("--work-dir", metavar="DIR", help=f"(default: {'egs/CORPUS' if corpus else 'MODEL.work'})")
    if stages:
        add("--stage", metavar="N", type=int, help="rerun from this stage on")
        add("--stop-stage", metavar="N", type=int, help="stop after this stage")
    add(
        "--nj",
        metavar="N",
        type=positive,
        default=cores(),
        help="jobs at once (default: the cores)",
    )
    add("--cmd", metavar="CMD", help="local, slurm, or a Kaldi launcher (default: see cmd.sh)")
    add("--config", metavar="FILE", help="settings in TOML, such as conf/paper.toml")
    add(
        "--set", metavar="section.key=value", action="append", default=[], help="see `asc settings`"
    )
    add(
        "--reset-settings",
        action="store_true",
        help="forget earlier --config, --set and --eval-dir",
    )
    add("--folds", metavar="1,2", help="only these splits; 'full' is all labelled data")
    add("--skip-bad", action="store_true", help="go on without the clips that have problems")


_CORPORA = (
    "demo (the default), folder, kaldi, esc10, esc50, urbansound8k, dcase2016, dcase2017, "
    "dcase2018, tau2019, tau2020, tau2022"
)


def run_options(arguments: Arguments) -> "Options":
    from asc.recipe.work_dir import Options

    names = {field.name for field in fields(Options)}
    return Options(**{name: value for name, value in vars(arguments).items() if name in names})


def run(arguments: Arguments) -> None:
    """Run the recipe, skipping what is up to date."""
    from asc.recipe import driver, outcome

    work = driver.run(run_options(arguments))
    if arguments.stop_stage is None or arguments.stop_stage >= _REPORT_STAGE:
        print(outcome.of_run(work.path))


def sweep(arguments: Arguments) -> None:
    """Run the recipe for each value of one setting, and give one table."""
    from asc.recipe.sweep import sweep

    print(sweep(arguments.sweep, run_options(arguments)))


def new_recipe(arguments: Arguments) -> None:
    """Write a copy of the recipe, to edit."""
    from asc.recipe.root import copy_recipe, upgrade_recipe

    if arguments.upgrade:
        print(f"The old scripts are in {upgrade_recipe(arguments.dir)}.")
    else:
        copy_recipe(arguments.dir)
    print(f"Start it with {arguments.dir / 'run.sh'}")


def settings(arguments: Arguments) -> None:
    """Print every setting, with its default and its meaning."""
    from asc.recipe.root import load_own_code
    from asc.systems import default_settings

    load_own_code()
    print(
        "# The defaults, as `asc settings` prints them. Copy this file, and pass it as --config.\n"
    )
    print(default_settings().to_toml(documented=True), end="")


def package(arguments: Arguments) -> None:
    """Make a model from EXP_DIR/SYSTEM, which was trained on DATA_DIR."""
    from asc.base.settings import read_config
    from asc.recipe.alone import settings_here
    from asc.recipe.steps.final import package

    settings, config = settings_here()[0], arguments.config
    settings = settings.updated(read_config(config), str(config)) if config else settings
    folders = arguments.data_dir, arguments.exp_dir / arguments.system, arguments.model
    package(settings, *map(str, folders))


def score(arguments: Arguments) -> None:
    """Score anyone's hyp file: lines of a clip and its class."""
    from asc.report.score import score

    print(score(arguments.hyp, arguments.data_dir, arguments.baseline, as_json=arguments.json))


def draw_units(arguments: Arguments) -> None:
    """Draw spectrograms with their acoustic units."""
    from asc.report.units import UnitViewer

    viewer = UnitViewer(arguments.work_dir, arguments.split)
    clips = arguments.clips or viewer.pick(arguments.wrong, arguments.right, arguments.count)
    viewer.draw(clips, arguments.png, [s for s in (arguments.wrong, arguments.right) if s])


def cut_unit(arguments: Arguments) -> None:
    """Cut audio examples of an acoustic unit, to listen to."""
    from asc.report.units import UnitViewer

    viewer = UnitViewer(arguments.work_dir, arguments.split)
    print(*viewer.cut(arguments.unit, arguments.out_dir, arguments.count), sep="\n")
