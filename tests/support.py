"""What the tests share."""

import io
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile

from asc.base.settings import Settings
from asc.corpora import demo
from asc.corpora.assembly import assemble, choose_source
from asc.corpora.catalog import find_corpus
from asc.corpora.inspection import inspect
from asc.kaldi.tables import read_archive

ROOT = Path(__file__).parents[1]
TINY = ROOT / "conf/tiny.toml"
RATE = demo.RATE
ASC = [sys.executable, "-m", "asc"]


def shell(command, status=0, **options):
    words = ["bash", "-eo", "pipefail", "-c", command] if isinstance(command, str) else command
    done = subprocess.run([*map(str, words)], capture_output=True, text=True, **options)
    done.said = done.stdout + done.stderr
    assert done.returncode == status, done.said
    return done


def asc(*words, status=0, **options):
    done = shell([*ASC, *words], status, **options)
    assert "Traceback" not in done.said, done.said
    return done


def need(what, is_there):
    """CI lists in ASC_REQUIRE what it has installed, so that those tests cannot skip."""
    if not is_there:
        assert what not in os.environ.get("ASC_REQUIRE", "").split(), f"{what} is required"
        pytest.skip(f"{what} is not installed; see docs/development.md")


def need_program(name):
    need(name, shutil.which(name))


def real_data(name):
    path = Path(os.environ.get("ASC_TEST_DATA", "/nonexistent"), name)
    if not path.exists():
        pytest.skip(f"ASC_TEST_DATA holds no {name}")
    return path


def sound(scene="bus", seconds=1.0, recording=0, clip=0):
    number = list(demo.SCENES).index(scene)
    return demo.scene_audio(scene, seconds, [number, recording], clip).mean(axis=1)


def write_audio(path, samples, rate=RATE, subtype=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as stream:
        kind = options.pop("format", path.suffix[1:].upper())
        soundfile.write(stream, samples, rate, subtype, format=kind, **options)
    return path


class Pipe:
    """Bytes that can be read only once."""

    def __init__(self, content):
        self._file = io.BytesIO(content)
        self.read = self._file.read

    def seekable(self):
        return False

    @property
    def given(self):
        return self._file.tell()


def transcode(source, target, *options):
    need_program("ffmpeg")
    target.parent.mkdir(parents=True, exist_ok=True)
    shell(["ffmpeg", "-v", "error", "-nostdin", "-y", "-i", source, *options, target])
    return target


def make_folder(folder, scenes=("bus", "park"), files=4, seconds=1.0):
    """`scenes` may map the user's class names to generated scenes."""
    for name in scenes:
        scene = scenes[name] if isinstance(scenes, dict) else name
        for number in range(1, files + 1):
            write_audio(folder / name / f"{number}.wav", sound(scene, seconds, number))
    return folder


def run_folder(folder, work, *words, systems="gmm", **options):
    common = ["--corpus", "folder", "--corpus-dir", folder, "--work-dir", work, "--config", TINY]
    return asc("run", *common, "--systems", systems, "--folds", "", "--nj", 1, *words, **options)


def save_random_ast(folder):
    import transformers

    shape = {"max_length": 128, "num_mel_bins": 32}
    config = transformers.ASTConfig(
        hidden_size=16, num_hidden_layers=2, num_attention_heads=2, intermediate_size=16, **shape
    )
    transformers.set_seed(0)
    transformers.ASTModel(config).save_pretrained(folder)
    transformers.ASTFeatureExtractor(**shape).save_pretrained(folder)
    return folder


def prepared(path, corpus="folder", **values):
    """Stage 0 in memory. Keywords are settings of the corpus section."""
    settings = Settings.defaults().updated({f"corpus.{k}": v for k, v in values.items()}, "test")
    listing = find_corpus(corpus).list_clips(path, settings, Path.cwd())
    sources = {clip.entry for clip in listing.clips if not clip.problem}
    found = {source: inspect(source, listing.kind) for source in sources}
    return assemble(listing, found, settings, choose_source(listing, found, settings))


def by_name(data, table):
    return {data.name(key): value for key, value in data[table].items()}


def contents(folder, pattern):
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.glob(pattern)
        if path.is_file()
    }


def times(folder, pattern="**/*"):
    files = (path for path in folder.glob(pattern) if path.is_file())
    return {str(path.relative_to(folder)): path.stat().st_mtime_ns for path in files}


def changed(before, folder, pattern="**/*"):
    return {name for name, time in times(folder, pattern).items() if before.get(name) != time}


def results(work):
    return json.loads((work / "exp/results.json").read_text())


def scores(path):
    return {key: np.array(value) for key, value in read_archive(path)}


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return value


def processes_in(folder):
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        try:
            found += [int(link.parent.name)] * link.readlink().is_relative_to(folder)
        except OSError:
            continue
    return found
