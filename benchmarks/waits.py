"""What users wait for outside a recipe run, as whole processes on one core.

    python benchmarks/waits.py WORK_DIR SCRATCH_DIR

WORK_DIR holds a finished run of esc10. The timeline's generated audio takes 12 GB in SCRATCH_DIR,
and ffmpeg makes its M4A.
"""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

from generated import write_long_recordings, write_tau_corpus
from measure import Command, Cost, apart, once, print_head, print_machine, print_row, start, typical

from asc.kaldi.tables import read_table

FILES, JOBS = 20, 2
M4A_HOURS = 10
_PYTHON = "import asc, pathlib, sys; model, folder = sys.argv[1:]; "
_PYTHON += "paths = sorted(pathlib.Path(folder).rglob('*.[ow][ga][gv]')); "
_CLASSIFY = _PYTHON + "[*map(asc.load_model(model).classify, paths)]"
_TIMELINE = _PYTHON + "[*map(asc.load_model(model).timeline, paths)]"
_ESTIMATOR = _PYTHON + "labels = [path.parent.name for path in paths]; "
_ESTIMATOR += "asc.SceneClassifier('stats').fit(paths, labels).predict(paths)"


def show(name: str, cost: Cost, audio_seconds: float = 0, cores: int = 1) -> None:
    speed = f"{audio_seconds / cost.seconds / cores:.0f}×" if audio_seconds else ""
    print_row([name, f"{cost.seconds:.2f}", speed, round(cost.megabytes)])


def killed_and_resumed(command: Command, output: Path) -> Cost:
    """Both runs together. The first is killed once it has finished a third of the files."""
    began, process = time.perf_counter(), start(command, JOBS, subprocess.DEVNULL)
    while len(files_in(output)) < FILES // 3 and process.poll() is None:
        time.sleep(0.5)
    os.kill(process.pid, signal.SIGKILL)
    process.wait()
    first, second = time.perf_counter() - began, once(command, JOBS)
    assert "finished already" in second.output and len(files_in(output)) == FILES
    return Cost(first + second.seconds, 0, second.megabytes, "")


def as_long_m4a(hour: Path, target: Path) -> Path:
    if not target.exists():
        encoded, ffmpeg = target.with_stem("hour"), ["ffmpeg", "-v", "error", "-y"]
        subprocess.run([*ffmpeg, "-i", hour, encoded], check=True)
        repeated = ["-stream_loop", str(M4A_HOURS - 1), "-i", encoded, "-c", "copy"]
        subprocess.run([*ffmpeg, *repeated, target], check=True)
    return target


def files_in(output: Path) -> set[str]:
    lines = output.read_text().splitlines()[1:-1] if output.exists() else []
    return {line.split("\t")[0] for line in lines}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work_dir", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--hours", type=float, default=100, help="of the long timeline")
    arguments = parser.parse_args()
    work, scratch, hours = arguments.work_dir, arguments.scratch, arguments.hours
    model, esc10 = work / "exp/model", json.loads((work / "work.json").read_text())["corpus_dir"]
    seconds = sum(map(float, read_table(work / "data/all/utt2dur").values()))
    apart(write_tau_corpus, scratch / "short", 3600, 1, 1)
    apart(write_long_recordings, scratch / "hour", 1, 1)
    apart(write_long_recordings, scratch / f"{hours:g}_hours", FILES, hours / FILES)

    print_machine()
    print_head("Command", "Seconds", "Real time a core", "MB")
    show("`asc --help`", typical(["asc", "--help"]))
    show("`./run.sh` with nothing to do", typical([work / "run.sh"]))
    show("`asc validate`", typical(["asc", "validate", work / "data/all"]))
    classify, timeline = (["asc", task, model] for task in ("classify", "timeline"))
    show("`asc classify`, one clip", typical([*classify, min(Path(esc10).rglob("*.ogg"))]))
    show("`asc classify`, ESC-10 as Ogg", typical([*classify, esc10]), seconds)
    show("`asc classify`, 3600 clips of 1 s", once([*classify, scratch / "short/audio"]), 3600)
    show("`asc classify`, an hour", once([*classify, scratch / "hour"]), 3600)
    show("`asc timeline`, an hour", once([*timeline, scratch / "hour"]), 3600)
    m4a = as_long_m4a(scratch / "hour/1.wav", scratch / "long.m4a")
    show(f"`asc timeline`, {M4A_HOURS} hours of M4A", once([*timeline, m4a]), 3600 * M4A_HOURS)
    for name, code, folder, length in [
        ("`classify` in Python, ESC-10", _CLASSIFY, esc10, seconds),
        ("`timeline` in Python, an hour", _TIMELINE, scratch / "hour", 3600),
        ("`SceneClassifier('stats')`, fit and predict ESC-10", _ESTIMATOR, esc10, 0),
    ]:
        show(name, once([sys.executable, "-c", code, model, folder]), length)

    output = scratch / "timeline/scenes.tsv"
    shutil.rmtree(output.parent, ignore_errors=True)
    long = [*timeline, scratch / f"{hours:g}_hours", "--output", output, "--nj", JOBS]
    name = f"`asc timeline --nj {JOBS}`, {hours:g} hours, killed and resumed"
    show(name, killed_and_resumed(long, output), 3600 * hours, JOBS)


if __name__ == "__main__":
    main()
