"""What ten times the hours, and ten times the clips, cost in each stage of a default run.

    python benchmarks/scaling.py SCRATCH_DIR

It generates 18 GB of audio there, and stores about as much in features.
"""

import argparse
import shutil
from pathlib import Path

from generated import write_tau_corpus
from measure import Cost, once, print_head, print_machine, print_row

#: The corpus whose size it has; then its clips, their seconds and their channels.
SHAPES = {"hours": ("tau2019", 14_400, 10, 2), "clips": ("tau2022", 230_000, 1, 1)}
LAST_STAGE = 9


def stage_costs(scratch: Path, shape: str, tenths: int, jobs: int) -> list[Cost]:
    """Each is a whole `asc run`, which also checks the stages before it. The last does only that."""
    layout, clips, seconds, channels = SHAPES[shape]
    corpus, work = (scratch / f"{shape}_{tenths}" / name for name in ("corpus", "work"))
    write_tau_corpus(corpus, clips * tenths // 10, seconds, channels)
    shutil.rmtree(work, ignore_errors=True)
    run = ["asc", "run", "--corpus", layout, "--corpus-dir", corpus, "--work-dir", work]
    return [
        once([*run, "--folds", 1, "--nj", jobs, "--stop-stage", stage], jobs)
        for stage in (*range(LAST_STAGE + 1), LAST_STAGE)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--nj", type=int, default=2)
    arguments = parser.parse_args()
    print_machine()
    for shape in arguments.shapes:
        small, large = (stage_costs(arguments.scratch, shape, n, arguments.nj) for n in (1, 10))
        print_head(f"Stage, by {shape}", "A tenth (s)", "All (s)", "Ratio", "A tenth (MB)", "All (MB)")
        names = [*range(LAST_STAGE + 1), "Nothing to do"]
        for name, a, b in zip(names, small, large, strict=True):
            times = f"{a.seconds:.1f}", f"{b.seconds:.1f}", f"{b.seconds / a.seconds:.1f}"
            print_row([name, *times, round(a.megabytes), round(b.megabytes)])


if __name__ == "__main__":
    main()
