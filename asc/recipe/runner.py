"""Running steps: what they need first, and of their own tasks those that are not current."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest

from asc.base.errors import AscError
from asc.recipe.launching import Launch
from asc.recipe.stamps import Stamps, Status
from asc.recipe.task import Step, Task


class Runner:
    def __init__(self) -> None:
        self.stamps = Stamps()
        self.done: set[Step] = set()
        self._is_current: dict[Step, bool] = {}

    def run(self, steps: Iterable[Step], launch: Launch) -> None:
        waiting = self._with_needs(steps)
        while waiting:
            ready = [step for step in waiting if self.done.issuperset(step.needs)]
            self._run_together(ready, launch)
            self.done.update(ready)
            waiting = [step for step in waiting if step not in self.done]

    def _with_needs(self, steps: Iterable[Step]) -> list[Step]:
        """A run may have passed over a step that turns out to be needed."""
        found: dict[Step, None] = {}
        for step in (step for step in steps if step not in self.done):
            found |= dict.fromkeys([*self._with_needs(step.needs), step])
        return list(found)

    def _run_together(self, steps: Sequence[Step], launch: Launch) -> None:
        """So that one array of jobs covers all splits."""
        planned: list[Task] = []
        worked: dict[Step, None] = {}
        for rounds in zip_longest(*(step.rounds() for step in steps), fillvalue=[]):
            pairs = [(step, task) for step, own in zip(steps, rounds, strict=True) for task in own]
            planned += [task for _, task in pairs]
            if work := [pair for pair in pairs if self.must_run(*pair)]:
                for _, task in work:
                    self.stamps.expire(task)
                self.before_work([step for step, _ in work])
                launch.run(work, self.stamps)
                worked |= dict.fromkeys(step for step, _ in work)
        self.stamps.prune(planned)
        for step in worked:
            step.finish()

    def must_run(self, step: Step, task: Task) -> bool:
        return self.stamps.status(task)[0] is not Status.CURRENT

    def before_work(self, steps: Sequence[Step]) -> None:
        """Some tasks of these steps are about to run."""

    def is_current(self, step: Step) -> bool:
        """With everything behind it. Nothing is run."""
        if step not in self.done and step not in self._is_current:
            tasks = (task for tasks in step.rounds() for task in tasks)
            try:
                self._is_current[step] = all(map(self.is_current, step.needs)) and all(
                    map(self.stamps.is_current, tasks)
                )
            except (AscError, FileNotFoundError):  # what it would read is not there
                self._is_current[step] = False
        return step in self.done or self._is_current[step]
