"""exp/report.html: one file, with no scripts and nothing to fetch."""

import base64
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from natsort import natsorted

from asc.base.files import read_text
from asc.base.layout import FULL
from asc.base.text import without_folders
from asc.features.source import Source
from asc.report import clip_views, pictures, published
from asc.report.results import Results
from asc.report.tables import detail_tables, main_tables, notes_of
from asc.scoring.metrics import Decisions

_MISTAKES, _TRANSCRIPTS = 12, 6
_MOST_CLASSES_IN_A_GRID, _WORST_PAIRS = 60, 40


def render_page(results: Results) -> str:
    summary = results.summary
    sets = {"cross-validation": results.cross_validation, **results.evaluation}
    sets = {name: decisions for name, decisions in sets.items() if decisions}
    first = next(iter(sets.values()), {})
    # The last calibrated system is the fusion, where there is one.
    calibrated = [name for name in results.run["calibrated"] if name in first]
    featured = "".join(calibrated[-1:]) or max(first, key=lambda s: first[s].accuracy(), default="")
    template = read_text(Path(__file__).with_name("page.html.jinja"))
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    page = environment.from_string(template).render(
        summary=summary,
        tables=main_tables(summary),
        notes=[] if sets else notes_of(summary),
        details=list(detail_tables(summary)),
        featured=featured,
        confusions=[
            {"set": name, "system": system, **_confusion(own, summary["corpus"])}
            for name, decisions in sets.items()
            for system, own in decisions.items()
        ],
        reliability={system: own.reliability() for system, own in first.items()},
        curves=list(_curves(results)),
        mistakes=list(_mistakes(results, first[featured])) if first else [],
        transcripts=list(_transcripts(results)),
        settings={key: json.dumps(value) for key, value in results.run["settings"].items()},
    )
    return page.encode(errors="replace").decode()  # file names need not be valid UTF-8


def _confusion(decisions: Decisions, corpus: str) -> dict[str, Any]:
    classes = natsorted({*decisions.truth, *decisions.decided} - {""})
    scenes = published.SCENE_GROUPS.get(corpus, {})
    groups = {group: [name for name in names if name in classes] for group, names in scenes.items()}
    grouped = [name for names in groups.values() for name in names]
    groups, classes = (groups, grouped) if len(grouped) == len(classes) else ({}, classes)
    counts = decisions.confusion(classes)
    if len(classes) > _MOST_CLASSES_IN_A_GRID:
        np.fill_diagonal(counts, 0)
        worst = np.unravel_index(np.argsort(-counts, axis=None)[:_WORST_PAIRS], counts.shape)
        return {
            "pairs": [
                (classes[t], classes[d], counts[t, d])
                for t, d in zip(*worst, strict=True)
                if counts[t, d]
            ]
        }
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return {
        "classes": classes,
        "groups": {names[0]: (group, len(names)) for group, names in groups.items() if names},
        "counts": counts.tolist(),
        "shades": np.ceil(9 * np.sqrt(shares)).astype(int).tolist(),
    }


def _curves(results: Results) -> Iterator[dict[str, Any]]:
    """Of the first split, with a line for each scene or copy."""
    split = next(iter(results.run["splits"]))
    for part in results.run["parts"][split]:
        lines: dict[str, list[list[float]]] = {}
        for notes in results.training_notes(split, part):
            for name in notes.keys() - {"log-likelihood a frame"} if "units" in notes else notes:
                lines.setdefault(name, []).append(notes[name])
        for name, series in sorted(lines.items()):
            if (longest := max(map(len, series))) > 1:
                low, high = min(map(min, series)), max(map(max, series))
                points = [
                    " ".join(
                        f"{200 * at / (longest - 1):.1f},{100 * (high - y) / (high - low or 1):.1f}"
                        for at, y in enumerate(values)
                    )
                    for values in series
                ]
                yield {
                    "title": f"{part} on {split}",
                    "name": name,
                    "low": low,
                    "high": high,
                    "lines": points,
                }


def _inline(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _spectrogram_names(results: Results) -> tuple[str, ...]:
    return tuple(name for name in ("logmel", "fbank") if name in results.run["features"])


def _mistakes(results: Results, decisions: Decisions) -> Iterator[Mapping[str, Any]]:
    wrong = np.flatnonzero(~decisions.correct & ~np.isnan(decisions.confidence))
    for row in wrong[np.argsort(-decisions.confidence[wrong], kind="stable")[:_MISTAKES]]:
        split, key = decisions.split[row], decisions.key[row]
        scored = results.sets[split] if results.cross_validation else results.sets[FULL]
        source = Source.read(scored.folder)
        found = clip_views.spectrograms(scored.folder, [key], _spectrogram_names(results))
        is_played = results.run["settings"]["report.excerpts"] and source.is_audio
        yield {
            "name": without_folders(scored.data.name(key)),
            **{name: getattr(decisions, name)[row] for name in ("truth", "decided", "confidence")},
            "image": found and _inline("image/png", pictures.thumbnail(found[key])),
            "audio": is_played
            and _inline("audio/wav", clip_views.excerpt(scored.data, key, source.rate)),
        }


def _transcripts(results: Results) -> Iterator[Mapping[str, Any]]:
    if not results.run["transcripts"]:
        return
    split, ctm = next(iter(results.run["transcripts"].items()))
    scored, units = results.sets[split], clip_views.read_ctm(Path(ctm))
    one_of_each = {scored.data["utt2label"].get(key, key): key for key in reversed(units)}
    keys: Sequence[str] = sorted(one_of_each.values())[:_TRANSCRIPTS]
    found = clip_views.spectrograms(scored.folder, list(keys), ("fbank",))
    for key, spectrogram in found.items():
        seconds = units[key][-1][1]
        yield {
            "name": without_folders(scored.data.name(key)),
            "label": scored.class_name(scored.data["utt2label"].get(key, "")),
            "image": _inline("image/png", pictures.thumbnail(spectrogram, 1000)),
            "units": [
                (100 * (b - a) / seconds, name, pictures.colour(n)) for a, b, name, n in units[key]
            ],
        }
