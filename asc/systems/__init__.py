"""The catalog of parts, and the parts themselves. Users register their own through here."""

from asc.base.schema import setting
from asc.systems.catalog import register_system
from asc.systems.part import Training

__all__ = ["Training", "register_system", "setting"]
