"""Stage 10: one folder that holds all that scoring needs, and no code."""

import re
import statistics
from collections.abc import Iterable
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from asc import __version__
from asc.base.errors import AscError
from asc.base.files import (
    draft_of,
    file_digest,
    hold_writes,
    read_json,
    read_text,
    value_digest,
    write_bytes,
    write_text,
)
from asc.base.ledger import not_ours
from asc.base.settings import Settings
from asc.base.text import markdown
from asc.features.kaldi_options import read_model_options
from asc.features.source import Source
from asc.kaldi.data_dir import DataDir, read_names
from asc.model.manifest import MANIFEST, Manifest
from asc.systems import store
from asc.systems.catalog import Catalog

CARD = "README.md"
#: As version 0.1.0 wrote it.
_UNSIGNED_CARD = re.compile(r"# Acoustic scene model: .*\n\n(- .*\n){6}- Use: .*INPUT...`\n")


def check_packageable(system: str, exp_dir: Path, settings: Settings) -> None:
    for part in Catalog.of(settings).needed([system], training=False):
        if part.own_file:
            raise AscError(
                f"{system} cannot be packaged: {part.name.removesuffix('_calibrated')} is defined "
                f"in {part.own_file}, and a model holds no code."
            )
        options = exp_dir / part.name
        if (
            store.is_kaldi_model(part)
            and options.exists()
            and read_model_options(options)["norm_means"]
        ):
            raise AscError(
                f"{system} cannot be packaged: it normalises by speaker (cmvn_opts), and new "
                "audio has no speakers."
            )


def package(system: str, data_dir: Path, exp_dir: Path, target: Path, settings: Settings) -> None:
    """The class names and the accuracy come from the work directory around these folders."""
    Catalog.of(settings).system(system)
    class_names = read_names(data_dir.absolute().parent.parent / "all/class2name")
    results = exp_dir.absolute().parent / "results.json"
    result = read_json(results)["systems"].get(system) if results.exists() else None
    check_packageable(system, exp_dir, settings)
    catalog, files = Catalog.of(settings), {}
    parts = catalog.needed([system], training=False)
    names = [f"{part.name}/{file}" for part in parts for file in store.model_files(part)]
    check_replaceable(target, names)
    for name in names:
        write_bytes(target / name, (exp_dir / name).read_bytes())
        files[name] = file_digest(exp_dir / name)
    data = DataDir.read(data_dir, ("utt2dur", "utt2uniq", "utt2spk"))
    seconds = [float(v) for k, v in data["utt2dur"].items() if data["utt2uniq"].get(k, k) == k]
    manifest = Manifest(
        system,
        [class_names.get(token, token) for token in store.load_classes(exp_dir / parts[-1].name)],
        asdict(source := Source.read(data_dir)),
        settings.values(catalog.use_settings(system)),
        round(statistics.median(seconds), 2),
        catalog.system(system).is_calibrated,
        files,
    )
    manifest.write(target)

    accuracy = "not cross-validated"
    if result:
        low, high = result["interval"]
        accuracy = f"{result['accuracy']:.1%} (95% interval {low:.1%} to {high:.1%})"
    takes = f"audio, resampled to {source.rate} Hz"
    if not source.is_audio:
        takes = f"{source.dim} {source.kind} features" + (f", or {takes}" if source.options else "")
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "torch"))
    card = {
        "Classes": markdown(", ".join(manifest.classes)),
        "Trained on": f"{len(seconds)} clips of about {manifest.window:g} s, "
        f"{sum(seconds) / 3600:.2f} hours, {len(set(data['utt2spk'].values()))} recordings",
        "Cross-validated accuracy": accuracy,
        "Takes": takes,
        "Probabilities": "calibrated" if manifest.is_calibrated else "uncalibrated",
        "Made with": f"asc {__version__}, {libraries}",
        "Use": "`asc classify MODEL INPUT...` or `asc timeline MODEL INPUT...`",
    }
    title = f"# Acoustic scene model: {system}"
    body = f"{title}\n\n" + "".join(f"- {name}: {text}\n" for name, text in card.items())
    write_text(target / CARD, _signed(body))


def _signed(card: str) -> str:
    """With a last line that shows whether anybody has changed it."""
    return f"{card}\n<!-- Written by asc: {value_digest(card)} -->\n"


def _is_our_card(text: str) -> bool:
    body = text.rpartition("\n<!--")[0]
    return text == _signed(body) or bool(_UNSIGNED_CARD.fullmatch(text))


def check_replaceable(target: Path, names: Iterable[str] = ()) -> None:
    """Only a model is replaced, and only if it is as we wrote it. `names` will be written.

    A write that was killed leaves drafts, beside some files of the old model and some of the new.
    """
    refusal = AscError(f"{target} exists and is not a model, so it is left alone.")
    if target.is_file():
        raise refusal
    digests: dict[str, str] = {}
    if (target / MANIFEST).exists():
        try:
            digests = Manifest.read_alone(target).files
        except AscError as error:
            raise not_ours(target / MANIFEST) from error
    if (target / CARD).exists() and not _is_our_card(read_text(target / CARD)):
        raise not_ours(target / CARD)
    if any(target.glob(".*.draft")) or any(target.glob("*/.*.draft")):
        return
    if not digests and any(path.is_file() for path in target.glob("*")):
        raise refusal
    for name in *digests, *names:
        if (target / name).exists() and file_digest(target / name) != digests.get(name):
            raise not_ours(target / name)


def copy_model(source: Path, target: Path) -> None:
    """The manifest goes last, so that a copy which is cut short reads as damaged."""
    weights = Manifest.read(source).files
    check_replaceable(target, weights)
    names = [*weights, CARD, MANIFEST]
    with hold_writes():
        for name in names:
            write_bytes(target / name, (source / name).read_bytes())
    for name in names:
        draft_of(target / name).replace(target / name)
