"""The toolkit away from its checkout. Dependencies come from the environment of the tests."""

import os
import re
import shutil
import site
import sys

import pytest
from support import ROOT, asc, changed, contents, make_folder, results, shell, times


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkout")
    asc("new-recipe", folder)
    for name in "setup.py pyproject.toml MANIFEST.in README.md constraints.txt".split():
        shutil.copy(ROOT / name, folder)
    shutil.copytree(ROOT / "asc", folder / "asc", ignore=shutil.ignore_patterns("__pycache__"))
    shell(
        "git init -q && git add . && git -c user.name=t -c user.email=t@example.org commit -qm t",
        cwd=folder,
    )
    shell([sys.executable, "-m", "build", "--no-isolation"], cwd=folder)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_each_kind_of_install_runs_the_demo_in_an_empty_folder(tiny, checkout, tmp_path, kind):
    venv, empty = tmp_path / "venv", tmp_path / "empty"
    shell([sys.executable, "-m", "venv", "--without-pip", venv])
    (next(venv.glob("lib/*/site-packages")) / "outer.pth").write_text(
        "\n".join(site.getsitepackages())
    )
    pattern = {"wheel": "dist/*.whl", "sdist": "dist/*.tar.gz"}.get(kind)
    source = next(checkout.glob(pattern)) if pattern else f"git+file://{checkout}"
    shell(
        [
            venv / "bin/python",
            "-m",
            "pip",
            "install",
            "--no-deps",
            "--no-build-isolation",
            "-I",
            source,
        ]
    )
    empty.mkdir()
    systems = [] if kind == "wheel" else ["--systems", "stats"]
    shell([venv / "bin/asc", "run", "--config", "conf/tiny.toml", *systems], cwd=empty)
    assert str(venv) in (empty / "egs/demo/path.sh").read_text().split("ASC_RECIPE")[1]
    made = contents(empty / "egs/demo", "exp/fold1/*/scores.ark")
    assert "exp/fold1/stats/scores.ark" in made
    assert made.items() <= contents(tiny, "exp/fold1/*/scores.ark").items()


def test_a_failed_install_is_not_trusted(checkout, tmp_path):
    (tmp_path / "python3").write_text(
        '#!/bin/sh\n[ "$2" != venv ] || { mkdir -p .venv/bin; cp "$0" .venv/bin/python; }\n'
        '[ "$2" != pip ] || { echo no network; exit 1; }\n'
    )
    (tmp_path / "python3").chmod(0o755)
    for _ in range(2):
        said = shell([checkout / "run.sh"], 1, env={"PATH": f"{tmp_path}:/usr/bin:/bin"}).stderr
        assert "no network" in said
        assert "the install failed" in said


def test_the_manual_s_own_system_and_corpus(tmp_path):
    asc("new-recipe", recipe := tmp_path / "recipe")
    page = (ROOT / "docs/extending.md").read_text()
    for code, name in re.findall(r"```python\n(# (local/\S+)\n.*?)```", page, re.DOTALL):
        assert len(code.splitlines()) < 40
        (recipe / name).write_text(code)
    for path in make_folder(tmp_path / "tree", files=3).glob("*/*.wav"):
        (tmp_path / "flat").mkdir(exist_ok=True)
        path.rename(tmp_path / f"flat/{path.parent.name}_site{path.stem}_1.wav")
    options = ["--corpus", "flat", "--corpus-dir", tmp_path / "flat", "--config", "conf/tiny.toml"]
    run = [
        recipe / "run.sh",
        *options,
        "--systems",
        "gmm,centroid,fusion",
        "--set",
        "fusion.members=stats,centroid",
    ]
    environment = os.environ | {"PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"}
    assert "centroid is defined in" in shell(run, env=environment).stdout
    work = recipe / "egs/flat"
    assert (
        results(work)["systems"]["centroid"]["accuracy"]
        == results(work)["systems"]["fusion"]["accuracy"]
        == 1
    )

    before = times(work, "exp/fold1/*/log/*")
    with (recipe / "local/systems/centroid.py").open("a") as file:
        file.write("# edited\n")
    shell(run, env=environment)
    redone = {name.split("/")[2] for name in changed(before, work, "exp/fold1/*/log/*")}
    assert redone == {"centroid", "centroid_calibrated"}
    assert (
        "centroid.power"
        in asc("sweep", "centroid.power=1,2", "--corpus", "flat", cwd=recipe).stdout
    )
    assert (
        "cannot be packaged"
        in shell([*run, "--set", "model.system=centroid"], 1, env=environment).stderr
    )
