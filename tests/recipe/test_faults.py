import os
import resource
import signal
import subprocess
from contextlib import suppress

import pytest
from support import ASC, TINY, asc, changed, contents, processes_in, times, wait_for

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
SLOW = ["--set", "em.tolerance=0", "--set", "gmm.passes=1000000", "--systems", "gmm", "--nj", "1"]


@pytest.mark.slow
def test_a_run_killed_in_every_stage_ends_as_an_undisturbed_one(tiny, tmp_path):
    work = tmp_path / "work"
    command = [*ASC, "run", "--config", TINY, "--work-dir", work, "--nj", "2"]
    moments = "data/log/assemble_all feats/log/index_mfcc_all exp/fold1/gmm_hmm/log/train.1"
    moments += " exp/fold1/ali/log/ali.1 exp/fold1/dnn_gmm/log/train exp/fold1/dnn/log/decode.1"
    moments += " exp/fold1/units/log/train exp/fold1/lsa/train/log/decode exp/fold1/cnn/log/train.1"
    finished = {}
    for name in [*moments.split(), "exp/log/report"]:
        with subprocess.Popen(command, **QUIET) as driver:
            log = work / f"{name}.log"
            wait_for(lambda log=log, driver=driver: log.exists() or driver.poll() is not None)
            assert driver.poll() is None, driver.stderr.read()
            for process in processes_in(work):
                with suppress(ProcessLookupError):
                    os.kill(process, signal.SIGKILL)
            driver.kill()
        finished = finished or times(work, "feats/*.ark")
    asc(*command[len(ASC) :])
    for pattern in "exp/fold1/*/hyp", "exp/fold1/*/scores.ark", "exp/model/**/*.*":
        assert contents(work, pattern) == contents(tiny, pattern)
    assert finished
    assert not changed(finished, work, "feats/*.ark")


@pytest.fixture
def busy(work):
    with subprocess.Popen([*ASC, "run", *SLOW], cwd=work, **QUIET) as driver:
        wait_for(lambda: list(work.glob("exp/tasks/train.*.status")))
        yield driver
        driver.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_job_outlives_its_run(work, busy, number):
    assert "in use by another run" in asc("run", status=1, cwd=work).stderr
    busy.send_signal(number)
    said = busy.communicate()[1]
    assert wait_for(lambda: not processes_in(work), 20)
    assert ("To resume" in said) == (number == signal.SIGINT)
    assert not (work / "exp/results.json").exists()


def test_a_job_that_its_launcher_cannot_cancel_ends_by_itself(work, tmp_path):
    (tmp_path / "run.sh").write_text('#!/bin/sh\nsetsid asc launch local "$@" &\nwait\n')
    (tmp_path / "run.sh").chmod(0o755)
    command = [*ASC, "run", *SLOW, "--cmd", tmp_path / "run.sh"]
    with subprocess.Popen(command, cwd=work, **QUIET) as driver:
        wait_for(lambda: list(work.glob("exp/tasks/train.*.status")))
        driver.kill()
    assert wait_for(lambda: not processes_in(work), 20)


def test_a_job_killed_for_memory_is_reported_so(work, busy):
    status = next(work.glob("exp/tasks/train.*.status"))
    os.kill(int(status.name.split(".")[-2]), signal.SIGKILL)
    said = busy.communicate()[1]
    assert busy.returncode == 1
    assert "memory" in said
    assert "Traceback" not in said


def test_a_disk_that_fills_gives_a_message_and_the_run_finishes_later(tiny, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    options = ["--config", TINY, "--work-dir", tmp_path, "--systems", "gmm"]
    said = asc("run", *options, status=1, preexec_fn=limit).stderr
    assert "File too large" in said
    assert "feats/log/fbank" in said
    assert not list(tmp_path.glob("feats/*.ark*"))
    asc("run", *options)
    assert contents(tmp_path, "exp/*/gmm/scores.ark") == contents(tiny, "exp/*/gmm/scores.ark")
