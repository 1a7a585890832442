import shutil
import signal
import subprocess

import pytest
from support import ASC, ROOT, TINY, asc, contents, make_folder, need, shell, wait_for

from asc.base.errors import AscError
from asc.recipe.launchers import sbatch_command

SLOW = ["--set", "em.tolerance=0", "--set", "gmm.passes=1000000", "--systems", "gmm", "--nj", "1"]
SCORES = "exp/fold1/*/scores.ark"


@pytest.fixture
def slurm():
    need(
        "slurm",
        shutil.which("sinfo") and subprocess.run(["sinfo"], capture_output=True).returncode == 0,
    )


def running():
    return shell(["squeue", "-h", "-t", "running,pending", "-o", "%i"]).stdout.split()


def test_a_config_in_kaldi_s_syntax(tmp_path):
    assert sbatch_command(ROOT / "conf/slurm.conf", {"mem": "2G", "gpu": "1"}).split()[-3:] == [
        "--gres=gpu:1",
        "--mem",
        "2G",
    ]
    (tmp_path / "c").write_text("command sbatch\n")
    with pytest.raises(AscError, match="no rule for --mem"):
        sbatch_command(tmp_path / "c", {"mem": "2G"})


def test_networks_alone_go_to_the_gpu_queue(work, tmp_path):
    asc("new-recipe", recipe := tmp_path / "recipe")
    (recipe / "spy.sh").write_text(
        f'#!/bin/sh\necho "$@" >> {tmp_path}/calls\nexec asc launch local "$@"\n'
    )
    (recipe / "spy.sh").chmod(0o755)
    (recipe / "cmd.sh").write_text(
        'train_cmd="./spy.sh --mem 3G"; decode_cmd=local; cuda_cmd=./spy.sh\n'
    )
    asc("run", "--work-dir", work, "--stage", 3, "--stop-stage", 4, "--nj", 1, cwd=recipe)
    calls = [line.split(" JOB=")[0] for line in (tmp_path / "calls").read_text().splitlines()]
    assert calls == ["--mem 3G"] * 2 + ["--gpu 1 --mem 2G"] * 3


@pytest.mark.slow
def test_slurm_with_four_jobs_gives_the_local_bytes(tiny, tmp_path, slurm):
    work = tmp_path / "a $b"
    asc("run", "--config", TINY, "--work-dir", work, "--cmd", "slurm", "--nj", 4, "--folds", 1)
    assert contents(work, SCORES) == contents(tiny, SCORES)
    make_folder(tmp_path / "new", files=1)
    assert (
        asc("classify", tiny / "exp/model", "new", "--cmd", "slurm", cwd=tmp_path).stdout.count(
            "\n"
        )
        == 2
    )


def test_kaldi_s_slurm_pl_with_the_lab_s_own_config(tiny, work, tmp_path, slurm, scripts):
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/slurm.conf").write_text(
        "command sbatch --export=PATH --comment=lab\noption mem=* --mem $0\n"
    )
    options = ["--work-dir", work, "--stage", 5, "--systems", "gmm"]
    asc("run", *options, "--cmd", scripts / "utils/slurm.pl", cwd=tmp_path)
    assert "--comment=lab" in (work / "exp/q/decode.sh").read_text()
    assert contents(work, SCORES) == contents(tiny, SCORES)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("ctrl-c", "Interrupted"),
        ("scancel", "was cancelled"),
        ("kill", "memory"),
        ("time", "ran out of time"),
    ],
)
def test_a_fault_stops_the_run_and_leaves_no_job(work, slurm, fault, message):
    with subprocess.Popen(
        [*ASC, "run", *SLOW, "--cmd", "slurm"], cwd=work, stderr=subprocess.PIPE, text=True
    ) as driver:
        status = wait_for(lambda: next(work.glob("exp/tasks/train.*.status"), None))
        if fault == "ctrl-c":
            driver.send_signal(signal.SIGINT)
        else:
            job, process = running()[0], status.name.split(".")[-2]
            commands = {"scancel": f"scancel {job}", "kill": f"kill -9 {process}"}
            shell(commands.get(fault, f"scontrol update JobId={job} EndTime=now+2"))
        said = driver.communicate()[1]
    assert message in said
    assert fault == "ctrl-c" or "exp/log/train.1.log" in said
    assert wait_for(lambda: not running(), 30)
