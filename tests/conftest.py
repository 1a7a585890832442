import fcntl
import os
import shutil

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
os.environ.pop("ASC_RECIPE", None)

import pytest
from hypothesis import HealthCheck, settings
from support import TINY, asc

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A finished run of every stage, made once for all test processes. Copy it to change it."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    with (shared / "tiny.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (shared / "tiny/exp/model").exists():
            asc("run", "--config", TINY, "--work-dir", shared / "tiny", "--nj", 2)
    return shared / "tiny"


@pytest.fixture
def work(tiny, tmp_path):
    return shutil.copytree(tiny, tmp_path / "work")


@pytest.fixture(scope="session")
def model(tiny, tmp_path_factory):
    """One that needs no torch, so that commands start fast."""
    folder = tmp_path_factory.mktemp("model") / "gmm"
    asc("package", "gmm", "data/fold1/train", "exp/fold1", folder, cwd=tiny)
    return folder
