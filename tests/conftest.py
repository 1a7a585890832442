import fcntl
import os
import shutil
import sys

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
os.environ.pop("ASC_RECIPE", None)
os.environ["PATH"] = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"

import pytest
from hypothesis import HealthCheck, settings
from support import TINY, asc

import asc.systems as _  # noqa: F401  (so that default settings have every system's section)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests that are marked slow")


def pytest_collection_modifyitems(config, items):
    for item in items if not config.getoption("--slow") else ():
        if "slow" in item.keywords:
            item.add_marker(pytest.mark.skip("it is slow; pass --slow"))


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
