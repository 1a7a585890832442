"""Taking up a work directory of format 1, so that nothing in it has to be trained again.

Some files move, and their stamps follow. Those stamps then hold until each task has been seen to
be current; see `Stamps.change`. Every part of this can be done twice, so a kill does no harm.
"""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from asc.base.files import read_json, write_text
from asc.base.layout import FEATURES_FOLDER, SWEEPS_FOLDER, Layout
from asc.corpora.inspection import FileInfo
from asc.corpora.listing import sampled_states
from asc.recipe.stamps import Stamp, Stamps, read_stamp
from asc.recipe.work_dir import FORMAT, WorkDir

_MOVES = {
    r"^data/pieces/": "feats/pieces/",
    r"^data/\.stamps/pieces_": "feats/.stamps/pieces_",
    r"/ali/((?:\.stamps/|log/)?subclass\.)": r"/ali_gmm/\1",
    r"/(units|lsa)/pieces/\w+\.(train|test)\.(\d+)\.ark$": r"/\1/\2/pieces/decode.\3.ark",
    r"/(units|lsa)/\.stamps/apply_(train|test)": r"/\1/\2/.stamps/decode",
    r"/(\w+)/pieces/\1\.test\.(\d+)\.ark$": r"/\1/pieces/decode.\2.ark",
    r"/\.stamps/apply_test": "/.stamps/decode",
}
_DIGESTS_FILE = "released.json"


def upgrade_work_dir(work: WorkDir) -> None:
    """In the current folder, whose lock the caller holds."""
    if work.memory.format == FORMAT:
        return
    layout = Layout()
    _remember_digests(layout.listing)
    for stamp_file in layout.listing.glob(".stamps/*.json"):
        Stamps().retract(stamp_file)  # that version cut some files short, so all are read again
    tops = layout.data, FEATURES_FOLDER, layout.exp
    files = [p for top in tops for p in top.rglob("*") if not p.is_relative_to(SWEEPS_FOLDER)]
    for path in filter(Path.is_file, files):
        if (moved := Path(_moved(str(path)))) != path:
            moved.parent.mkdir(parents=True, exist_ok=True)
            path.replace(moved)
        if moved.parent.name == ".stamps" and moved.suffix == ".json":
            _upgrade_stamp(moved)
    work.memory.format = FORMAT
    work.save()


def _moved(path: str) -> str:
    for pattern, replacement in _MOVES.items():
        path = re.sub(pattern, replacement, path)
    return path


def _upgrade_stamp(file: Path) -> None:
    stamp = read_stamp(file)
    if not stamp["outputs"] and stamp["done"]:  # the user made them, and they are taken up afresh
        file.unlink()
        return
    for table in {"inputs", "outputs", "replaced"} & stamp.keys():
        stamp[table] = {_moved(path): record for path, record in stamp[table].items()}
        # dnn_gmm_np is now decoded by itself, from a folder of its own.
        for path in [path for path in stamp[table] if "/dnn_gmm/" in f"{file}" and "_np" in path]:
            record = stamp[table].pop(path)
            if record and (Stamps().record(path) or [])[2:] == record[2:]:
                Path(path).unlink()
    settings = stamp["settings"]
    if "the shortest clip" in settings:
        settings["features.frame_length"] = settings.pop("the shortest clip")
    if "gmm_hmm.states" in settings:
        settings["gmm_hmm.topology"] = "ergodic"
    if file.name.startswith("index_"):
        _split_index_stamp(file, stamp)
    _write(file, stamp)


def _split_index_stamp(file: Path, stamp: Stamp) -> None:
    """The subsets' indexes now come from the whole set's, in a task of their own."""
    whole, *rest = sorted(stamp["outputs"], key=lambda path: not _is_whole_index(path))
    if rest:
        outputs, own = stamp["outputs"], {whole: stamp["outputs"][whole]}
        subsets = {
            "inputs": stamp["inputs"] | own,
            "outputs": {path: outputs[path] for path in rest},
        }
        _write(file.with_name(file.name.replace("index_", "subsets_", 1)), stamp | subsets)
        stamp["outputs"] = own


def _is_whole_index(path: str) -> bool:
    return path.endswith(".scp") and Path(path).parent in (Layout().corpus, Layout().evaluation)


def _write(file: Path, value: object) -> None:
    write_text(file, json.dumps(value))


def _remember_digests(folder: Path) -> None:
    """Today's decoders round differently, which would change digests and retrain everything."""
    if (folder / _DIGESTS_FILE).exists():
        return
    kept = {}
    for found in folder.glob("*.found"):
        listed = read_json(found.with_suffix(".json"))["sources"]
        files = {entry: FileInfo(**values) for entry, values in read_json(found).items()}
        rounded = (entry for entry, old in files.items() if old.rate and not old.is_plain_wav)
        sources = {entry: Path(entry) if os.path.isfile(entry) else entry for entry in rounded}
        for entry, now in sampled_states(sources, folder / "all_samples").items():
            if [state[:3] for state in now] == listed.get(entry):
                old = files[entry]
                kept[entry] = [now, old.rate, old.frames, old.width, old.digest]
    _write(folder / _DIGESTS_FILE, kept)


@cache
def _digests(file: Path) -> dict[str, list[Any]]:
    return read_json(file) if file.exists() else {}


def with_released_digests(
    found: Mapping[str, FileInfo], states: Mapping[str, Any], folder: Path
) -> dict[str, FileInfo]:
    """A file that is as it was, and was read whole then, keeps its digest."""
    earlier = _digests((folder / _DIGESTS_FILE).absolute())

    def kept(entry: str, file: FileInfo) -> FileInfo:
        *facts, digest = earlier.get(entry, [""])
        is_same = facts == [states[entry], file.rate, file.frames, file.width]
        return replace(file, digest=digest) if is_same and not file.channels_cancel else file

    return {entry: kept(entry, file) for entry, file in found.items()}
