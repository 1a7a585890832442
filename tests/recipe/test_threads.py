import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest
from support import ASC, processes_in


@pytest.mark.slow
def test_a_job_has_one_thread_that_computes_and_one_that_sleeps(work):
    env = os.environ | dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "4")
    options = "run --stage 1 --stop-stage 8 --nj 1 --folds 1 --systems dnn_hmm,asm_svm,stats,cnn"
    run, counts = subprocess.Popen([*ASC, *options.split()], cwd=work, env=env), set()
    while run.poll() is None:
        for process in (Path(f"/proc/{number}") for number in processes_in(work)):
            with suppress(OSError):
                if b"/asc\0work\0" in (process / "cmdline").read_bytes():
                    counts.add(len(os.listdir(process / "task")))
        time.sleep(0.05)
    assert run.returncode == 0
    assert max(counts) == 2
