"""`asc run`: run.sh in a work directory, with what --stage, --systems and --folds mean for it."""

import json
import math
import os
import shlex
import time
from collections.abc import Sequence
from contextlib import chdir, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from asc.base.errors import AscError
from asc.base.files import read_json, update_text, value_digest
from asc.base.layout import (
    LOG_FOLDER,
    PACKAGE_FOLDER,
    SETTINGS_FILE,
    STEPS_FILE,
    TASKS_FOLDER,
    Layout,
)
from asc.base.progress import log
from asc.model.manifest import MANIFEST
from asc.model.packaging import check_packageable
from asc.recipe import jobs
from asc.recipe.data_set import DataSet
from asc.recipe.launching import Launch
from asc.recipe.lines import Line
from asc.recipe.migration import upgrade_work_dir
from asc.recipe.planner import Planner
from asc.recipe.root import load_own_code, recipe_root
from asc.recipe.runner import Runner
from asc.recipe.scope import Scope
from asc.recipe.script import find_script, run_script, stages_in, words_in
from asc.recipe.stamps import Status
from asc.recipe.steps.features import Features
from asc.recipe.steps.final import Package, report_stamp
from asc.recipe.steps.train import require_features
from asc.recipe.task import Step, Task
from asc.recipe.work_dir import Options, WorkDir
from asc.systems.contract import SYSTEMS
from asc.systems.part import Part, check_name, is_known


def run(options: Options, resume: str = "") -> WorkDir:
    """`resume` is for a caller with a command of its own, which a stopped run then names."""
    script = find_script()
    load_own_code()
    work = WorkDir.open(options)
    last = max(stages_in(script))
    stop = last if options.stop_stage is None else options.stop_stage
    if not 0 <= (options.stage or 0) <= stop <= math.ceil(last):
        raise AscError(
            f"stages run from 0 to {last:g}, and --stop-stage cannot come before --stage."
        )
    _check_systems(work, script)
    commands, origin = jobs.configured_commands().with_cmd(options.cmd), Path.cwd()
    for command in filter(None, vars(commands).values()):
        jobs.resolve_launcher(command, origin, work.path)
    _announce(work)
    work.path.mkdir(parents=True, exist_ok=True)
    with jobs.exclusive(work.path) as lock, chdir(work.path):
        jobs.write_path_script(Path())
        upgrade_work_dir(work)
        work.save()
        launch = Launch(commands, options.nj, origin, TASKS_FOLDER, LOG_FOLDER, lock)
        try:
            _Run(work, options, launch).follow(script)
        except BaseException as error:
            error.add_note(f"To resume: {resume or _resume_command(options, work)}")
            raise
    if stop < last and not resume:
        rest = _resume_command(replace(options, stop_stage=None), work)
        log.info("Stopped after stage %d. To go on: %s", stop, rest)
    return work


def _check_systems(work: WorkDir, script: Path) -> None:
    """Beside the registered systems, there are the models that lines or hands have named."""
    settings = work.settings
    named = {path.name for path in Layout.of(work.path).exp.glob("*/*") if path.is_dir()}
    named = (named | words_in(script)) - SYSTEMS.keys()
    members = [
        name for one in SYSTEMS.values() if one.members for name in one.default_inputs(settings)
    ]
    for name in *settings.run.systems, settings.model.system, settings.report.baseline, *members:
        check_name(name, named & {name})
    name = settings.model.system
    # One that only combines what cannot be packaged was not asked for by name.
    if is_known(name) and not (part := Part.default(name, settings, skips_unknown=True)).combines:
        check_packageable(part)


def _announce(work: WorkDir) -> None:
    memory = work.memory
    overrides = [memory.config, *(f"{key}={value}" for key, value in memory.overrides.items())]
    log.info("Work directory: %s", work.path)
    log.info(
        "Corpus: %s%s", memory.corpus, (f", in {memory.corpus_dir}" if memory.corpus_dir else "")
    )
    for folder in memory.eval_dirs:
        log.info("Evaluation set: %s", folder)
    log.info("Overrides: %s", ", ".join(filter(None, overrides)) or "none")


def _resume_command(options: Options, work: WorkDir) -> str:
    chosen = {
        "--systems": options.systems,
        "--folds": options.folds,
        "--cmd": options.cmd,
        "--nj": str(options.nj),
        "--stop-stage": None if options.stop_stage is None else str(options.stop_stage),
    }
    words = [word for flag, value in chosen.items() if value for word in (flag, value)]
    return shlex.join([str(work.path / "run.sh"), *words])


@dataclass
class _Stage:
    number: float
    title: str
    lines: list[list[str]] = field(default_factory=list)
    has_steps: bool = False  # that the run covers
    began: float | None = None  # its work

    def __str__(self) -> str:
        return f"Stage {self.number:g}" + (f": {self.title}" if self.title else "")


class _Run(Runner):
    def __init__(self, work: WorkDir, options: Options, launch: Launch) -> None:
        super().__init__()
        self._work = work
        self._options = options
        self._launch = launch
        self._planner = Planner(work.settings, work, self.is_current)
        self._scope = Scope(work.settings, bool(work.memory.eval_dirs), options.packages)
        self._stage: _Stage | None = None
        self._stage_of: dict[Step, _Stage | None] = {}
        self._shown_line = self._line = ""
        self._has_worked = False
        #: The lines of each stage when it last ran, for a run that starts after it.
        self._remembered: dict[str, list[list[str]]] = {}

    def follow(self, script: Path) -> None:
        settings, commands = self._work.settings, self._launch.commands
        # What a run covers is no setting of any task.
        stored = settings.updated({"run.systems": [], "run.folds": []}, "")
        if update_text(SETTINGS_FILE, stored.to_toml()):
            self._retract_results()
        own = [name for name, one in SYSTEMS.items() if one.own_file and one.gives_scores]
        variables = {
            "has_evaluation": "true" if self._work.memory.eval_dirs else "false",
            "own_systems": " ".join(own),
            "model_system": settings.model.system,
            "model_split": settings.model.split,
            **{f"{name}_cmd": command for name, command in vars(commands).items()},
        }
        self._context = value_digest([variables, str(script.name)])
        with suppress(AscError, OSError):
            self._remembered = read_json(STEPS_FILE).get(self._context, {})
        variables |= {"nj": str(self._options.nj), "ASC_RECIPE": str(recipe_root())}
        stop = self._options.stop_stage
        variables["stop_stage"] = "" if stop is None else str(stop)
        run_script(script, variables | {"PATH": jobs.path_with_asc(os.environ)}, self._do_step)
        self._end_stage()
        made = {folder.name for folder in self._planner.makers}
        for name in settings.run.systems if self._options.stop_stage is None else ():
            if not is_known(name) and name not in made and not any(Layout().exp.glob(f"*/{name}")):
                raise AscError(f"no line of {script} trains a model named '{name}'.")

    def _do_step(self, words: list[str], environment: dict[str, str]) -> int:
        self._launch = replace(self._launch, environment=environment)
        if words[:1] == ["stage"]:
            return 0 if self._begin_stage(float(words[1]), " ".join(words[2:])) else 1
        self._do_line(words)
        return 0

    def _begin_stage(self, number: float, title: str) -> bool:
        """Whether the script should enter it.

        Before --stage it should not, since it may hold commands of the user's own. Its steps must
        still be current, so those that it called last time are checked.
        """
        self._end_stage()
        if self._options.stop_stage is not None and number > self._options.stop_stage:
            return False
        self._stage = _Stage(number, title)
        if not self._is_early(self._stage) or f"{number:g}" not in self._remembered:
            return True
        for words in self._remembered[f"{number:g}"]:
            self._do_line(words)
        return False

    def _is_early(self, stage: _Stage | None) -> bool:
        first = self._options.stage
        return stage is not None and first is not None and stage.number < first

    def _end_stage(self) -> None:
        stage, self._stage = self._stage, None
        if stage is None:
            return
        if stage.began is not None:
            log.info("  done in %.1f s", time.monotonic() - stage.began)
        elif stage.has_steps:
            log.info("%s: up to date", stage)
        elif stage.lines and self._options.shows_idle_stages:
            log.info("%s: nothing to do", stage)
        self._remembered[f"{stage.number:g}"] = stage.lines
        update_text(STEPS_FILE, json.dumps({self._context: self._remembered}, sort_keys=True))

    def _do_line(self, words: list[str]) -> None:
        line = Line.parse(words, self._work.settings)
        wanted = []
        for own in line.for_each_split(Layout().splits):
            for step in self._steps(own):
                self._stage_of |= dict.fromkeys(self._new_steps(step), self._stage)
                if self._wants(step, own):
                    wanted.append(step)
        if self._stage:
            self._stage.lines.append(words)
            self._stage.has_steps |= bool(wanted)
        self._line = shlex.join(line.words)
        self.run(wanted, self._launch.for_line(line))

    def _steps(self, line: Line) -> list[Step]:
        """A model that was made by hand need exist only in the splits that the run covers."""
        try:
            return self._planner.steps(line)
        except AscError:
            split = self._work.settings.model.split if line.verb == "package" else line.split
            if not split or self._scope.systems_of(split):
                raise
            return []

    def _new_steps(self, step: Step) -> list[Step]:
        if step in self._stage_of:
            return []
        return [step, *(one for need in step.needs for one in self._new_steps(need))]

    def _wants(self, step: Step, line: Line) -> bool:
        if isinstance(step, Package):
            return self._can_package(step)
        if isinstance(step, Features):
            data = DataSet(step.pieces.data_dir, step.settings)
            for part in self._scope.parts(self._scope.systems, training=True):
                if not step.pieces.is_plain:  # now, and not after hours of other training
                    require_features(data, part.system.name, part.features(training=True))
            return bool(line.arguments["features"]) or self._scope.wants(step, line.split)
        return self._scope.wants(step, line.split)

    def _can_package(self, step: Package) -> bool:
        maker = self._planner.makers.get(step.model.folder)
        if maker and maker not in self.done:
            if step.target == PACKAGE_FOLDER and (step.target / MANIFEST).exists():
                log.info("%s is from an earlier run.", step.target)
            log.info("No model is packaged: this run doesn't train %s.", step.model.folder)
            return False
        try:
            check_packageable(step.model.part)
        except AscError as error:
            log.info("No model is packaged. %s", error)
            return False
        return True

    def must_run(self, step: Step, task: Task) -> bool:
        stage = self._stage_of.get(step)
        if self._options.stage is not None and not self._is_early(stage):
            self.stamps.expire(task)
        status, change = self.stamps.status(task)
        follows_from_work = self._has_worked and change not in task.settings
        if stage and status is Status.STALE and self._is_early(stage) and not follows_from_work:
            self._retract_results()
            raise AscError(
                f"stage {stage.number:g} ({stage.title}) is out of date: {change} has changed. "
                f"Run without --stage, or with --stage {stage.number:g}."
            )
        return status is not Status.CURRENT

    def before_work(self, steps: Sequence[Step]) -> None:
        self._has_worked = True
        if any(step.outdates_results for step in steps):
            self._retract_results()
        if (stage := self._stage) and stage.began is None:
            if self._is_early(stage):
                log.info("Notice: stage %g has not been run, so it runs first.", stage.number)
            log.info("%s", stage)
            stage.began = time.monotonic()
        if self._shown_line != self._line:
            log.info("  %s", self._line)
            self._shown_line = self._line

    def _retract_results(self) -> None:
        """So that a run which stops early leaves no old result that looks current."""
        self.stamps.retract(report_stamp(Layout()))
