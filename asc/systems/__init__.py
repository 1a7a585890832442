"""The systems. Ours register as users' do, and the results list them in this order."""

from asc.base.schema import setting
from asc.base.settings import Settings
from asc.features.specs import register_feature
from asc.systems.contract import Output, Training, register_system

# isort: off
from asc.systems import gaussian, dnn, dnn_hmm, vote  # noqa: F401
from asc.systems import units, concepts, asm_dnn  # noqa: F401
from asc.systems import cnn2018, linear, cnn, embed, fusion  # noqa: F401

__all__ = [
    "Output",
    "Training",
    "default_settings",
    "register_feature",
    "register_system",
    "setting",
]


def default_settings() -> Settings:
    """With the section of every system that is registered by now."""
    return Settings.defaults()
