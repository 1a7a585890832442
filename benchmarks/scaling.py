"""What ten times the hours, and ten times the clips, cost in each stage of a default run.

    python benchmarks/scaling.py SCRATCH_DIR

It generates 18 GB of audio there, and stores about as much in features.
"""

import argparse
import re
import shutil
from collections import Counter
from pathlib import Path

from generated import write_tau_corpus
from measure import Cost, apart, once, print_head, print_machine, print_row

#: The corpus whose size it has; then its clips, their seconds and their channels.
SHAPES = {"hours": ("tau2019", 14_400, 10, 2), "clips": ("tau2022", 230_000, 1, 1)}
LAST_STAGE = 9
TASKS = {
    "Learning units": "fold1/unit*/log/train*",
    "Transcribing": "fold1/units/t*/log/*",
    "LSA": "fold1/lsa/**/log/*",
    **{f"`{name}`": f"fold1/{name}/log/*" for name in ("asm_svm", "asm_dnn", "stats", "cnn")},
    "The report": "log/report",
}


def run_stages(scratch: Path, shape: str, tenths: int, jobs: int) -> dict[str, Cost]:
    """Each is a whole `asc run`, which also checks the stages before it."""
    layout, clips, seconds, channels = SHAPES[shape]
    corpus, work = (scratch / f"{shape}_{tenths}" / name for name in ("corpus", "work"))
    apart(write_tau_corpus, corpus, clips * tenths // 10, seconds, channels)
    shutil.rmtree(work, ignore_errors=True)
    run = ["asc", "run", "--corpus", layout, "--corpus-dir", corpus, "--work-dir", work]
    run += ["--folds", 1, "--nj", jobs, "--stop-stage"]
    costs = {f"Stage {stage}": once([*run, stage], jobs) for stage in range(LAST_STAGE + 1)}
    costs["Nothing to do"] = once([*run, LAST_STAGE], jobs)
    costs["`asc validate`"] = once(["asc", "validate", work / "data/all"])
    return costs


def task_seconds(work: Path) -> Counter[str]:
    """Of all jobs together, from the last line of each task's log."""
    seconds: Counter[str] = Counter()
    for name, pattern in TASKS.items():
        for log in work.glob(f"exp/{pattern}.log"):
            seconds[name] += float(re.findall(r"Finished in (\S+) s", log.read_text())[-1])
    return seconds


def compared(small: float, large: float) -> list[str]:
    return [f"{small:.1f}", f"{large:.1f}", f"{large / small:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--nj", type=int, default=2)
    arguments = parser.parse_args()
    print_machine()
    for shape in arguments.shapes:
        small, large = (run_stages(arguments.scratch, shape, n, arguments.nj) for n in (1, 10))
        print_head(f"By {shape}", "A tenth (s)", "All (s)", "Ratio", "A tenth (MB)", "All (MB)")
        for name in small:
            a, b = small[name], large[name]
            print_row(
                [name, *compared(a.seconds, b.seconds), round(a.megabytes), round(b.megabytes)]
            )
        few, many = (task_seconds(arguments.scratch / f"{shape}_{n}/work") for n in (1, 10))
        print_head("Tasks", "A tenth (s)", "All (s)", "Ratio")
        for name in TASKS:
            print_row([name, *compared(few[name], many[name])])


if __name__ == "__main__":
    main()
