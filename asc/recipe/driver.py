"""`asc run`: before each stage, list its unfinished tasks, and run its script if there are any."""

import shlex
import time
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path

from asc.base.errors import AscError
from asc.base.files import update_text
from asc.base.progress import log
from asc.model.packaging import check_packageable
from asc.recipe import final_tasks, jobs, prepare
from asc.recipe.corpus_plan import ALL, EVALUATION, plan_stage_0
from asc.recipe.plan import Plan
from asc.recipe.root import load_own_code
from asc.recipe.stages import Launch, run_stage
from asc.recipe.stamps import Stamps, Status, Task
from asc.recipe.work_dir import Options, WorkDir
from asc.recipe.worker import SETTINGS_FILE

STAGES = (
    "prepare the data",
    "compute features",
    "train GMMs and GMM-HMMs",
    "align",
    "train frame networks",
    "decode",
    "learn acoustic segment units",
    "LSA and its classifiers",
    "clip-level systems",
    "fuse, score and report",
    "package the model",
)


def run(options: Options, resume: str = "") -> WorkDir:
    """`resume` is for a caller with a command of its own, which a stopped run then names."""
    load_own_code()
    work = WorkDir.open(options)
    if not 0 <= (options.stage or 0) <= options.stop_stage < len(STAGES):
        raise AscError("stages run from 0 to 10, and --stop-stage cannot come before --stage.")
    if work.settings.model.system != "fusion":
        check_packageable(work.settings.model.system, work.path / "exp/full", work.settings)
    commands = _launchers(options, work)
    _announce(work)
    work.path.mkdir(parents=True, exist_ok=True)
    with jobs.exclusive(work.path) as lock, chdir(work.path):
        jobs.write_path_script(Path())
        work.save()
        try:
            _Run(work, options, Launch(options.nj, commands, lock)).all_stages()
        except BaseException as error:
            error.add_note(f"To resume: {resume or _resume_command(options, work)}")
            raise
    if options.stop_stage < len(STAGES) - 1 and not resume:
        log.info(
            "Stopped after stage %d. To go on: %s",
            options.stop_stage,
            _resume_command(options, work, 10),
        )
    return work


def _launchers(options: Options, work: WorkDir) -> dict[str, list[str]]:
    train, decode, cuda = jobs.configured_commands()
    named = {"train": options.cmd or train, "decode": options.cmd or decode}
    commands = {}
    for name, command in named.items():
        commands[f"{name}_cmd"] = jobs.resolve_launcher(command, Path.cwd(), work.path)
        words = jobs.resolve_launcher(cuda or command, Path.cwd(), work.path)
        if cuda and "--gpu" not in words:
            words += ["--gpu", "1"]
        threads = work.settings.compute.threads
        commands[f"{name}_nnet_cmd"] = words + (
            ["--num-threads", str(threads)] if threads > 1 else []
        )
    return commands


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


def _resume_command(options: Options, work: WorkDir, stop_stage: int | None = None) -> str:
    stop = options.stop_stage if stop_stage is None else stop_stage
    chosen = {"--systems": options.systems, "--folds": options.folds, "--cmd": options.cmd}
    chosen |= {"--nj": str(options.nj), "--stop-stage": str(stop) if stop < 10 else None}
    words = [word for flag, value in chosen.items() if value for word in (flag, value)]
    return shlex.join([str(work.path / "run.sh"), *words])


class _Run:
    def __init__(self, work: WorkDir, options: Options, launch: Launch) -> None:
        self.work, self.options, self.launch, self.stamps = work, options, launch, Stamps()

    def all_stages(self) -> None:
        # What a run covers is no setting of any task.
        settings = self.work.settings.updated({"run.systems": [], "run.folds": []}, "")
        has_changed = update_text(Path(SETTINGS_FILE), settings.to_toml())
        if has_changed:
            self._retract_report()
        if self.stage(0, plan_stage_0(self.work, self.stamps)):
            for folder in ALL, *([EVALUATION] if self.work.memory.eval_dirs else []):
                for line in prepare.describe_data_dir(Path(folder)):
                    log.info("  %s", line)
        plan = Plan(
            self.work.settings, bool(self.work.memory.eval_dirs), self.stamps, self.options.packages
        )
        for number in range(1, self.options.stop_stage + 1):
            tasks = plan.stage(number)
            tasks += final_tasks.report_tasks(self.work, plan) if number == 9 else []
            tasks += final_tasks.package_tasks(plan) if number == 10 else []
            self.stage(number, tasks)

    def _retract_report(self) -> None:
        """So that a run which stops early leaves no old result that looks current."""
        self.stamps.retract(final_tasks.REPORT.stamp)

    def stage(self, number: int, tasks: Sequence[Task]) -> bool:
        first, title = self.options.stage, f"Stage {number}: {STAGES[number]}"
        for task in tasks if first is not None and number >= first else ():
            self.stamps.expire(task)
        unfinished, change = self._unfinished(tasks)
        if not unfinished:
            log.info("%s: %s", title, "up to date" if tasks else "nothing to do")
            return False
        if number < 9:
            self._retract_report()
        if first is not None and number < first:
            if change:
                raise AscError(
                    f"stage {number} ({STAGES[number]}) is out of date: {change} has changed. "
                    f"Run without --stage, or with --stage {number}."
                )
            log.info("Notice: stage %d has not been run, so it runs first.", number)
        log.info("%s: %d task%s", title, len(unfinished), ("s" if len(unfinished) > 1 else ""))
        began = time.monotonic()
        self.stamps.prune(tasks)
        run_stage(number, unfinished, self.launch)
        if left := self._unfinished(unfinished)[0]:
            raise AscError(
                f"stage {number} ended without finishing `asc {shlex.join(left[0].command)}`."
            )
        log.info("  done in %.1f s", time.monotonic() - began)
        return True

    def _unfinished(self, tasks: Sequence[Task]) -> tuple[list[Task], str]:
        """The tasks that may have to run, and what has changed for the first that is stale.

        A job looks at each stamp again, so a task is spared if its inputs come out the same.
        """
        unfinished, first_change = [], ""
        pending: set[str] = set()
        for task in tasks:
            status, change = Status.UNFINISHED, ""
            if pending.isdisjoint(task.inputs):
                status, change = self.stamps.status(task)
            if status is not Status.CURRENT:
                unfinished.append(task)
                pending.update(task.outputs)
                first_change = first_change or (change if status is Status.STALE else "")
        return unfinished, first_change
