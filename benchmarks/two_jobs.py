"""How much faster two jobs are than one, and whether one job keeps to one core.

    python benchmarks/two_jobs.py WORK_DIR STAGE... [--folds 1]

WORK_DIR holds a run up to the first of these stages. They are redone in it.
"""

import argparse
from pathlib import Path

from measure import once, print_head, print_machine, print_row, stages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work_dir", type=Path)
    parser.add_argument("stages", type=int, nargs="+")
    parser.add_argument("--folds")
    arguments = parser.parse_args()
    folds = ["--folds", arguments.folds] if arguments.folds else []
    print_machine()
    print_head("Stage", "One job (s)", "Two jobs (s)", "Gain", "Cores that one job used")
    for stage in arguments.stages:
        one, two = (
            once(stages(arguments.work_dir, stage, stage, *folds, jobs=jobs), cores=2)
            for jobs in (1, 2)
        )
        times = f"{one.seconds:.1f}", f"{two.seconds:.1f}", f"{one.seconds / two.seconds:.2f}×"
        print_row([stage, *times, f"{one.cpu_seconds / one.seconds:.2f}"])


if __name__ == "__main__":
    main()
