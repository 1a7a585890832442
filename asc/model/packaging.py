"""One folder that holds all that scoring needs, and no code."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from asc.base.errors import AscError
from asc.base.files import (
    draft_of,
    file_digest,
    hold_writes,
    land,
    read_text,
    write_bytes,
    write_text,
)
from asc.base.ledger import not_ours
from asc.base.settings import Settings
from asc.features.source import Source
from asc.features.specs import FEATURES, lineage, settings_of
from asc.model.card import CARD, card_text, is_our_card
from asc.model.manifest import MANIFEST, Manifest
from asc.systems import store
from asc.systems.chain import Chain
from asc.systems.part import Part


def check_packageable(last: Part) -> None:
    for part in last.walk(training=False):
        owners = dict.fromkeys(part.own_files(training=False), part.system.name)
        for name in (one for read in part.features(training=False) for one in lineage(read)):
            owners |= {file: name} if (file := FEATURES[name].own_file) else {}
        for file, name in owners.items():
            raise AscError(
                f"{last.name} cannot be packaged: {name} is defined in {file}, and a model holds "
                "no code."
            )


def write_package(
    target: Path,
    chain: Chain,
    folders: Mapping[str, Path],
    classes: Sequence[str],
    source: Source,
    settings: Settings,
    window: float,
    facts: Mapping[str, str],
) -> None:
    """`chain` was loaded from `folders`, so nothing that cannot be loaded replaces a model."""
    check_packageable(chain.part)
    if any(getattr(link.model, "norm_means", False) for link in chain.links):
        raise AscError(
            f"{chain.part.name} cannot be packaged: it normalises by speaker (cmvn_opts), and new "
            "audio has no speakers."
        )
    parts = [link.part for link in chain.links]
    names = [f"{part.name}/{file}" for part in parts for file in store.model_files(part)]
    check_replaceable(target, names)
    keys = [key for part in parts for key in part.declared(training=False)]
    with hold_writes():
        for link in chain.links:
            store.copy_model(link, folders[link.part.name], target / link.part.name)
        manifest = Manifest(
            system=chain.part.name,
            classes=list(classes),
            source=asdict(source),
            settings=settings.values([*settings_of(chain.features), *keys]),
            window=round(window, 2),
            is_calibrated=chain.part.is_calibrated,
            files={name: file_digest(draft_of(target / name)) for name in names},
            part=chain.part.to_json(),
        )
        manifest.write(target)
        write_text(target / CARD, card_text(manifest, facts))
    _land(target, names)


def _land(target: Path, weights: Iterable[str]) -> None:
    """The manifest goes last, so that a write which is cut short reads as damaged."""
    for name in *weights, CARD, MANIFEST:
        land(target / name)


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
    if (target / CARD).exists() and not is_our_card(read_text(target / CARD)):
        raise not_ours(target / CARD)
    if any(target.glob(".*.draft")) or any(target.glob("*/.*.draft")):
        return
    is_remade = (target / f"{MANIFEST}.damaged").exists() and not digests
    if not digests and not is_remade and any(path.is_file() for path in target.glob("*")):
        raise refusal
    for name in () if is_remade else (*digests, *names):
        if (target / name).exists() and file_digest(target / name) != digests.get(name):
            raise not_ours(target / name)


def copy_package(source: Path, target: Path) -> None:
    weights = Manifest.read(source).files
    check_replaceable(target, weights)
    with hold_writes():
        for name in *weights, CARD, MANIFEST:
            write_bytes(target / name, (source / name).read_bytes())
    _land(target, weights)
