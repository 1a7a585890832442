"""A step that is run by hand: in a work directory, with its settings, or anywhere else."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from asc.base.errors import AscError
from asc.base.layout import LOG_FOLDER, MEMORY_FILE, TASKS_FOLDER, Layout
from asc.base.progress import log
from asc.base.settings import Settings
from asc.recipe import jobs
from asc.recipe.launching import Launch
from asc.recipe.lines import SPLIT, Line
from asc.recipe.migration import upgrade_work_dir
from asc.recipe.planner import Planner
from asc.recipe.root import load_own_code
from asc.recipe.runner import Runner
from asc.recipe.scope import Scope
from asc.recipe.steps.features import Features
from asc.recipe.task import Step
from asc.recipe.work_dir import Options, WorkDir
from asc.systems import default_settings


def settings_here() -> tuple[Settings, WorkDir | None]:
    load_own_code()
    work = WorkDir.open(Options()) if Path(MEMORY_FILE).exists() else None
    return work.settings if work else default_settings(), work


class _Alone(Runner):
    has_worked = False

    def before_work(self, steps: Sequence[Step]) -> None:
        self.has_worked = True


def run_step(words: list[str], nj: int) -> None:
    settings, work = settings_here()
    line, runner = Line.parse(words, settings), _Alone()
    planner = Planner(settings, work, runner.is_current)
    with ExitStack() as stack:
        if work:
            lock = stack.enter_context(jobs.exclusive(Path()))
            upgrade_work_dir(work)
            folders = TASKS_FOLDER, LOG_FOLDER
        else:
            # A queue's nodes see the current folder, but not our /tmp.
            scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix=".asc-", dir="."))
            lock = stack.enter_context(jobs.exclusive(Path(scratch)))
            folders = Path(Path(scratch).name, "tasks"), Path(Path(scratch).name, "log")
        steps = [
            step
            for own in line.for_each_split(_splits)
            for step in planner.steps(own)
            if _wants(step, own)
        ]
        launch = Launch(jobs.configured_commands(), nj, Path.cwd(), *folders, lock)
        runner.run(steps, launch.for_line(line))
    log.info("%s: %s", line.command, "done" if runner.has_worked else "up to date")


def _splits() -> list[str]:
    if not Layout().fold_list.exists():
        raise AscError(f"{SPLIT} stands for each split of {Layout().fold_list}, which is not here.")
    return Layout().splits()


def _wants(step: Step, line: Line) -> bool:
    """Features are those that the default systems read, unless the line names them."""
    if isinstance(step, Features) and not line.arguments["features"]:
        scope = Scope(step.settings)
        return step.root in scope.families(scope.systems)
    return not line.split or "data" not in line.arguments or line.path("data").exists()
