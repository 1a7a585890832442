"""The one set of names that systems, features and sections of settings share."""

import re
import sys
from pathlib import Path

from asc.base.errors import AscError
from asc.base.settings import SECTIONS

_RESERVED = ("ali", "ali_gmm", "alignments", "device")  # folders and streams
_owners: dict[str, str] = {}


def declare(name: str, module: str, section: type | None) -> Path | None:
    """Claims the name for a module, and gives that module's file if it is not one of ours."""
    is_ours = module.startswith("asc.")
    is_free = is_ours or (name not in SECTIONS and name not in _RESERVED)
    owner = _owners.get(name, module if is_free else "")
    if owner != module or not re.fullmatch("[a-z][a-z0-9_]*(?<!_calibrated)", name):
        raise AscError(f"the name '{name}' is taken, or is not a lower-case word.")
    _owners[name] = module
    if section:
        SECTIONS[name] = section
    return None if is_ours else Path(getattr(sys.modules[module], "__file__", None) or module)
