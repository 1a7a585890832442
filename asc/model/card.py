"""A model's README."""

import re
from collections.abc import Mapping
from importlib.metadata import version

from asc import __version__
from asc.base.files import value_digest
from asc.base.text import markdown
from asc.features.source import Source
from asc.model.manifest import Manifest

CARD = "README.md"

#: As version 0.1.0 wrote it.
_UNSIGNED = re.compile(r"# Acoustic scene model: .*\n\n(- .*\n){6}- Use: .*INPUT...`\n")


def training_facts(clips: int, seconds: float, recordings: int, accuracy: str) -> dict[str, str]:
    return {
        "Trained on": f"{clips} clips, {seconds / 3600:.2f} hours, {recordings} recordings",
        "Cross-validated accuracy": accuracy or "not cross-validated",
    }


def card_text(manifest: Manifest, facts: Mapping[str, str]) -> str:
    source = Source(**manifest.source)
    takes = f"audio, resampled to {source.rate} Hz"
    if not source.is_audio:
        takes = f"{source.dim} {source.kind} features" + (f", or {takes}" if source.options else "")
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "torch"))
    lines = {
        "Classes": markdown(", ".join(manifest.classes)),
        **facts,
        "Takes": f"{takes}, in windows of {manifest.window:g} s",
        "Probabilities": "calibrated" if manifest.is_calibrated else "uncalibrated",
        "Made with": f"asc {__version__}, {libraries}",
        "Use": "`asc classify MODEL INPUT...` or `asc timeline MODEL INPUT...`",
    }
    body = "".join(f"- {name}: {text}\n" for name, text in lines.items())
    return _signed(f"# Acoustic scene model: {manifest.system}\n\n{body}")


def _signed(card: str) -> str:
    """With a last line that shows whether anybody has changed it."""
    return f"{card}\n<!-- Written by asc: {value_digest(card)} -->\n"


def is_our_card(text: str) -> bool:
    return text == _signed(text.rpartition("\n<!--")[0]) or bool(_UNSIGNED.fullmatch(text))
