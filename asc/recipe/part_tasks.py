"""The commands behind stages 2 to 9: train a part, align with it, apply it."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from asc.base.arrays import Array
from asc.base.errors import AscError, unknown
from asc.base.files import atomic_write, write_json, write_lines
from asc.base.progress import collect_notes, track
from asc.features.clips import Stream
from asc.kaldi.tables import read_archive, write_archive, write_table
from asc.recipe.streams import ALIGNMENT_FILES, SpeakerNormalised, Streams
from asc.systems import store
from asc.systems.part import IMPOSSIBLE, Part, Training

Entries = Iterable[tuple[str, Array]]


def find_part(streams: Streams, name: str) -> Part:
    if name not in streams.catalog.parts:
        raise unknown("part", name, streams.catalog.parts)
    return streams.catalog.parts[name]


def train_part(streams: Streams, part: Part, piece: int | None, *, join: bool) -> None:
    """Train it whole, or one piece, numbered from 1, or join the pieces that are there."""
    folder, settings = streams.exp_dir / part.name, streams.settings
    models = {
        name: store.load_model(streams.exp_dir / name, streams.catalog.parts[name], settings)
        for name in part.builds_on
    }
    clips = streams.clips(() if join else part.training_streams)
    data = Training(clips, settings, streams.front_end, models=models)
    with collect_notes() as notes:
        if piece:
            store.save_piece(folder, piece - 1, part.train_piece(data, piece - 1))
        elif join:
            count = part.pieces(clips.classes, settings)
            pieces = [store.load_piece(folder, part, number, settings) for number in range(count)]
            store.save_model(folder, part, part.join(pieces, data), streams.classes)
        else:
            store.save_model(folder, part, part.train(data), streams.classes)
    write_json(folder / (f"pieces/{piece}.json" if piece else "training.json"), notes)


def inputs_for(model: Any, streams: Streams, name: str, keys: Sequence[str]) -> Stream:
    stream = streams.open(name)
    if getattr(model, "norm_means", False):
        return SpeakerNormalised(stream, streams.data, keys, model.norm_vars)
    return stream


def align(
    streams: Streams, model_dir: Path, ali_dir: Path, name: str, piece: int, pieces: int
) -> None:
    """`name` is states, for Kaldi's transition-ids, or subclasses, for the Gaussians' numbers."""
    part = streams.catalog.parts["gmm_hmm" if name == "states" else "gmm"]
    model, keys = store.load_model(model_dir, part, streams.settings), streams.keys(piece, pieces)
    scenes = {scene: number for number, scene in enumerate(store.load_classes(model_dir))}
    features = inputs_for(model, streams, "mfcc", keys)

    def alignments() -> Iterator[tuple[str, Array]]:
        for key in track(keys, len(keys), "clips"):
            if (scene := scenes.get(streams.data["utt2label"].get(key, ""))) is None:
                raise AscError(f"{model_dir} has no scene for the label of '{key}'.")
            labels = model.align(features[key], scene)
            yield key, model.hmms.transition_ids(labels) if name == "states" else labels

    write_archive(ali_dir / f"{ALIGNMENT_FILES[name]}.{piece}.gz", alignments())
    if piece == 1 and name == "states":
        write_lines(ali_dir / "num_jobs", [str(pieces)])


def piece_archive(streams: Streams, part: Part, name: str, piece: int) -> Path:
    return streams.exp_dir / part.name / "pieces" / f"{name}.{streams.data_dir.name}.{piece}.ark"


def apply_part(
    streams: Streams, part: Part, classes: Sequence[str], piece: int, pieces: int
) -> None:
    folder, keys = streams.exp_dir / part.name, streams.keys(piece, pieces)
    model = store.load_model(folder, part, streams.settings)
    own = store.load_classes(folder)
    if strangers := set(own) - set(classes):
        raise AscError(f"{folder} knows the class '{min(strangers)}', which classes.txt lacks.")
    columns = [classes.index(name) for name in own]
    inputs = {name: inputs_for(model, streams, name, keys) for name in part.reads}
    is_scores = {name: name in streams.catalog.systems for name in part.reads}

    results: dict[str, dict[str, Array]] = {name: {} for name in part.gives}
    for key in track(keys, len(keys), "clips"):
        # A part sees only the classes that it was trained on; the files hold them all.
        clip = {
            name: one[key][columns] if is_scores[name] else one[key] for name, one in inputs.items()
        }
        for name, value in part.apply(model, clip, streams.settings).items():
            if part.is_system and len(value) != len(own):
                raise AscError(f"{name} gave {len(value)} scores for {len(own)} classes.")
            results[name][key] = _widened(value, columns, len(classes)) if part.is_system else value
    for name, values in results.items():
        if pieces == 1:
            _write_stream(streams, part, name, values.items(), classes)
        else:
            write_archive(piece_archive(streams, part, name, piece), values.items())


def _widened(scores: Array, columns: Sequence[int], count: int) -> Array:
    wide = np.full(count, IMPOSSIBLE, np.float32)
    wide[columns] = scores
    return wide


def collect(streams: Streams, part: Part, classes: Sequence[str], pieces: int) -> None:
    for name in part.gives:
        archives = [piece_archive(streams, part, name, piece + 1) for piece in range(pieces)]
        entries = [entry for archive in archives for entry in read_archive(archive)]
        _write_stream(streams, part, name, entries, classes)


def _write_stream(
    streams: Streams, part: Part, name: str, entries: Entries, classes: Sequence[str]
) -> None:
    archive = streams.archive(name)
    index = write_archive(archive, entries)
    if part.is_system:
        write_table(archive.with_name("hyp"), {key: classes[int(s.argmax())] for key, s in entries})
    else:
        write_table(archive.with_suffix(".scp"), index)
    if name == "units":
        _write_transcripts(archive.parent, entries, streams.front_end.frame_shift("mfcc"))


def _write_transcripts(folder: Path, entries: Entries, shift: float) -> None:
    with atomic_write(folder / "text") as text, atomic_write(folder / "ctm") as ctm:
        for key, pairs in entries:
            units, lengths = [f"M{unit}" for unit in pairs[::2].tolist()], pairs[1::2]
            text.write(f"{key} {' '.join(units)}\n".encode())
            starts = (np.cumsum(lengths) - lengths) * shift
            rows = zip(starts.tolist(), (lengths * shift).tolist(), units, strict=True)
            ctm.write("".join(f"{key} 1 {a:.3f} {b:.3f} {unit}\n" for a, b, unit in rows).encode())
