"""The commands that scripts and jobs call."""

from asc.cli.common import Arguments, Commands, add_command, cores


def add_commands(commands: Commands) -> None:
    add_command(commands, "work", work, "task_list")
    add_command(commands, "label-job", label_job, "journal")


def step(words: list[str]) -> int:
    """What a script in steps/ calls. Within a run, this is never reached: see `asc.cli.main`."""
    from asc.recipe.alone import run_step

    run_step(words, cores())
    return 0


def work(arguments: Arguments) -> int:
    """Run tasks from a list, as one of a step's jobs."""
    from asc.recipe.worker import work

    return work(arguments.task_list)


def label_job(arguments: Arguments) -> None:
    """Label files, as one of the jobs of classify or timeline."""
    from asc.labelling.worker import work

    work(arguments.journal)
