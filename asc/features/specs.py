"""The kinds of features, and the front end that computes them for training and for use alike."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from asc.base.arrays import Floats
from asc.base.errors import AscError
from asc.base.settings import Settings
from asc.features import logmel
from asc.features.filterbank import Cepstra, Filterbank
from asc.features.source import Source
from asc.features.statistics import Statistics

Function = Callable[[Floats], Floats]


@dataclass(frozen=True)
class FeatureSpec:
    """One function to a matrix, from samples or from its parent's matrix."""

    make: Callable[["FrontEnd"], Function]
    settings: tuple[str, ...] = ()
    parent: str = ""


@dataclass(frozen=True)
class FrontEnd:
    source: Source
    settings: Settings
    _functions: dict[str, Function] = field(default_factory=dict, compare=False)

    def is_given(self, name: str) -> bool:
        """Whether the source's own matrix stands for this feature."""
        if self.source.is_audio:
            return False
        if name == "embedding":
            raise AscError("embed needs audio, and this corpus has only features.")
        # Only our own features are degraded, and only an fbank has cepstra.
        return name != "statistics" and (name, self.source.kind) != ("mfcc", "fbank")

    def index_name(self, name: str) -> str:
        """Kaldi's scripts look for their MFCC in feats.scp."""
        is_main = self.is_given(name) or (self.source.is_audio and name == "mfcc")
        return "feats.scp" if is_main else f"{name}.scp"

    def frame_shift(self, name: str) -> float:
        if not self.source.is_audio:
            return self.source.frame_shift
        return self.filterbank(name).shift / self.source.rate

    def filterbank(self, name: str) -> Filterbank:
        if family_of(name) != "fbank":
            return logmel.filterbank(self.source.rate, self.settings.logmel.bands)
        options = self.settings.features
        return Filterbank(
            sample_frequency=self.source.rate,
            frame_length=options.frame_length,
            frame_shift=options.frame_shift,
            num_mel_bins=options.bands,
            window_type="hamming",
            dither=0,
        )

    def __call__(self, names: Iterable[str], signal: Floats) -> dict[str, Floats]:
        """The named features of one clip's samples, or of its given matrix."""
        found: dict[str, Floats] = {}
        return {name: self._compute(name, signal, found) for name in names}

    def _compute(self, name: str, signal: Floats, found: dict[str, Floats]) -> Floats:
        if self.is_given(name):
            return signal
        if name not in found:
            spec = SPECS[name]
            if name not in self._functions:
                self._functions[name] = spec.make(self)
            parent = self._compute(spec.parent, signal, found) if spec.parent else signal
            found[name] = self._functions[name](parent)
            if not len(found[name]):
                milliseconds = 1000 * len(signal) / self.source.rate
                raise AscError(f"holds {milliseconds:.0f} ms, less than one frame")
        return found[name]


def _statistics(front: FrontEnd) -> Statistics:
    return Statistics(front.frame_shift("logmel"))


def _embedding(front: FrontEnd) -> Function:
    from asc.features.embedding import Embedding

    return Embedding(front.settings.embed.model, front.source.rate, front.settings.compute)


_FRAMES = ("features.frame_length", "features.frame_shift", "features.bands")
SPECS = {
    "fbank": FeatureSpec(lambda front: front.filterbank("fbank"), _FRAMES),
    "mfcc": FeatureSpec(
        lambda front: Cepstra(front.settings.features.cepstra), ("features.cepstra",), "fbank"
    ),
    "logmel": FeatureSpec(lambda front: logmel.LogMel(front.filterbank("logmel")), ("logmel",)),
    "statistics": FeatureSpec(_statistics, parent="logmel"),
    "degraded": FeatureSpec(lambda front: _statistics(front).of_degraded_copy, parent="logmel"),
    "embedding": FeatureSpec(_embedding, ("embed.model",)),
}


def family_of(name: str) -> str:
    """A feature and those derived from it are computed together, from one pass of FFTs."""
    return SPECS[name].parent or name


def family(root: str) -> list[str]:
    return [name for name in SPECS if family_of(name) == root]
