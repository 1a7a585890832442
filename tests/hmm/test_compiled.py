import os
import subprocess
import sys

import pytest

LOOP = """
import logging
logging.basicConfig(level=logging.INFO)
from asc.hmm.compiled import compiled

@compiled
def double(value):
    return 2 * value

print("answer", double(21))
"""


@pytest.fixture
def run_jobs(tmp_path):
    """In a read-only install. A file in a folder's place stops root too, as permissions don't."""
    (tmp_path / "loop.py").write_text(LOOP)
    (tmp_path / "__pycache__").touch()

    def run(count, home):
        env = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
        env |= {"XDG_CACHE_HOME": str(tmp_path / home), "NUMBA_DEBUG_CACHE": "1"}
        options = {"env": env, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        command = [sys.executable, tmp_path / "loop.py"]
        jobs = [subprocess.Popen(command, **options) for _ in range(count)]
        said = "".join(job.communicate()[0] for job in jobs)
        assert said.count("answer 42") == count, said
        return said

    return run


def test_of_jobs_that_start_together_one_compiles(run_jobs):
    said = run_jobs(4, "home")
    assert (said.count("data saved"), said.count("data loaded")) == (1, 3)


def test_with_nowhere_to_write_it_still_runs_and_names_the_cure(run_jobs):
    assert "NUMBA_CACHE_DIR" in run_jobs(1, "__pycache__/home")
