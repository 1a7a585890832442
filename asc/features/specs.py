"""The kinds of features, and the front end that computes them for training and for use alike."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import numpy as np

from asc.base.arrays import Floats
from asc.base.errors import AscError, unknown
from asc.base.registry import declare
from asc.base.settings import Settings
from asc.features import logmel
from asc.features.filterbank import Cepstra, Filterbank
from asc.features.source import Source
from asc.features.statistics import Statistics

Function: TypeAlias = Callable[[Floats], Floats]
Maker: TypeAlias = Callable[["FrontEnd"], Function]


@dataclass(frozen=True, kw_only=True)
class Feature:
    """One function to an array, from a clip's samples or from its parent's array."""

    make: Maker
    parent: str
    settings: tuple[str, ...]
    is_given: Callable[[Source], bool] | None
    is_network: bool
    own_file: Path | None  # where a user has defined it


FEATURES: dict[str, Feature] = {}


def register_feature(
    name: str,
    settings: type | None = None,
    *,
    parent: str = "",
    uses: Iterable[str] = (),
    is_given: Callable[[Source], bool] | None = None,
    is_network: bool = False,
) -> Callable[[Maker], Maker]:
    """Decorates a function from the front end to the function that computes the feature.

    `settings` is a dataclass that becomes the section `name`, and `uses` names other settings.
    `is_given` says whether a corpus's own features stand in for it, where there is no audio.
    """

    def register(make: Maker) -> Maker:
        if parent and parent not in FEATURES:
            raise unknown("feature", parent, FEATURES)
        FEATURES[name] = Feature(
            make=make,
            parent=parent,
            settings=(*uses, *([name] if settings else [])),
            is_given=is_given,
            is_network=is_network,
            own_file=declare(name, make.__module__, settings),
        )
        return make

    return register


@dataclass(frozen=True)
class FrontEnd:
    source: Source
    settings: Settings
    _functions: dict[str, Function] = field(default_factory=dict, compare=False)

    def is_given(self, name: str) -> bool:
        """Whether the source's own matrix stands for this feature."""
        rule = FEATURES[name].is_given
        return not self.source.is_audio and rule is not None and rule(self.source)

    def can_make(self, name: str) -> bool:
        return self.source.is_audio or self.is_given(name) or self.is_given(family_of(name))

    def frame_shift(self, name: str) -> float:
        """Seconds between rows, or 0 for a feature that doesn't come from a filterbank."""
        if not self.source.is_audio:
            return self.source.frame_shift
        filterbank = _FILTERBANKS.get(family_of(name))
        return filterbank(self).shift / self.source.rate if filterbank else 0

    def __call__(self, names: Iterable[str], signal: Floats) -> dict[str, Floats]:
        """The named features of one clip's samples, or of its given matrix."""
        found: dict[str, Floats] = {}
        return {name: self._compute(name, signal, found) for name in names}

    def _compute(self, name: str, signal: Floats, found: dict[str, Floats]) -> Floats:
        if self.is_given(name):
            return signal
        if name not in found:
            feature = FEATURES[name]
            if name not in self._functions:
                visible = self.settings.only(["compute", *settings_of([name])])
                self._functions[name] = feature.make(FrontEnd(self.source, visible))
            parent = self._compute(feature.parent, signal, found) if feature.parent else signal
            found[name] = self._functions[name](parent)
            if not len(found[name]):
                milliseconds = 1000 * len(signal) / self.source.rate
                raise AscError(f"holds {milliseconds:.0f} ms, less than one frame")
        return found[name]


def lineage(name: str) -> list[str]:
    """The feature, its parent, and so on."""
    parent = FEATURES[name].parent
    return [name, *(lineage(parent) if parent else [])]


def family_of(name: str) -> str:
    """A feature and those derived from it are computed together, from one pass of FFTs."""
    return lineage(name)[-1]


def family(root: str) -> list[str]:
    return [name for name in FEATURES if family_of(name) == root]


def settings_of(names: Iterable[str]) -> list[str]:
    return sorted(
        {key for name in names for one in lineage(name) for key in FEATURES[one].settings}
    )


@register_feature(
    "fbank",
    uses=["features.frame_length", "features.frame_shift", "features.bands"],
    is_given=lambda source: True,
)
def _fbank(front: FrontEnd) -> Filterbank:
    options = front.settings.features
    return Filterbank(
        sample_frequency=front.source.rate,
        frame_length=options.frame_length,
        frame_shift=options.frame_shift,
        num_mel_bins=options.bands,
        window_type="hamming",
        dither=0,
    )


@register_feature(
    "mfcc", parent="fbank", uses=["features.cepstra"], is_given=lambda one: one.kind != "fbank"
)
def _mfcc(front: FrontEnd) -> Function:
    return Cepstra(front.settings.features.cepstra)


def _fine_filterbank(front: FrontEnd) -> Filterbank:
    return logmel.filterbank(front.source.rate, front.settings.logmel.bands)


@register_feature("logmel", uses=["logmel"], is_given=lambda source: True)
def _logmel(front: FrontEnd) -> Function:
    return logmel.LogMel(_fine_filterbank(front))


@register_feature("statistics", parent="logmel")
def _statistics(front: FrontEnd) -> Function:
    return Statistics(front.frame_shift("logmel"))


# The scale and the floor of somebody's features are unknown, so they are not degraded.
@register_feature("degraded", parent="logmel", is_given=lambda source: True)
def _degraded(front: FrontEnd) -> Function:
    return Statistics(front.frame_shift("logmel")).of_degraded_copy


@register_feature("embedding", uses=["embed.model"], is_network=True)
def _embedding(front: FrontEnd) -> Function:
    from asc.features.embedding import Embedding

    return Embedding(front.settings.embed.model, front.source.rate, front.settings.compute)


@register_feature("samples")
def _samples(front: FrontEnd) -> Function:
    return np.ascontiguousarray


_FILTERBANKS: dict[str, Callable[[FrontEnd], Filterbank]] = {
    "fbank": _fbank,  # type: ignore[dict-item]
    "logmel": _fine_filterbank,
}
