"""Kaldi's programs come from the PATH, and its scripts from the source tree at KALDI_ROOT."""

import os
import shutil
from pathlib import Path

import pytest
from support import need, shell, sound, write_audio


@pytest.fixture
def kaldi():
    need("kaldi", shutil.which("gmm-info"))


@pytest.fixture
def scripts():
    folder = Path(os.environ.get("KALDI_ROOT", "/nonexistent"), "egs/wsj/s5")
    need("kaldi-scripts", (folder / "utils").is_dir())
    return folder


@pytest.fixture
def lab(tmp_path):
    """A Kaldi recipe whose wav.scp needs its path.sh and its root, and whose tables are untidy."""
    root = tmp_path / "s5"
    tables = {"wav.scp": [], "segments": [], "utt2spk": [], "text": []}
    for scene in "park", "bus":
        for site in range(3):
            name = f"{scene}{site}"
            write_audio(root / f"audio/{name}.wav", sound(scene, 6, site))
            tables["wav.scp"].append(f"{name} fetch-audio audio/{name}.wav |")
            for start, end in (0, 2), (2, 4), (4, 6):
                tables["segments"].append(f"{name}-{start} {name} {start} {end}")
                tables["utt2spk"].append(f"{name}-{start} {name}")
                tables["text"].append(f"{name}-{start} {scene}")
    (root / "data/train").mkdir(parents=True)
    for name, lines in tables.items():
        (root / "data/train" / name).write_text("\n".join(lines) + "\n")
    (root / "path.sh").write_text("export PATH=$PWD/tools:$PWD/utils:$PATH LC_ALL=C\n")
    shell(
        "mkdir tools exp conf; echo 'cat \"$1\"' > tools/fetch-audio; chmod +x tools/*; "
        "touch run.sh",
        cwd=root,
    )
    return root
