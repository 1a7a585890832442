"""The settings that belong to no one system. Each system's own lie beside it."""

from dataclasses import dataclass, field
from typing import Any, Literal

#: Settings that may name a file or folder, relative to the user's shell.
PATH_SETTINGS = ("corpus.feature_config", "embed.model")


def setting(default: Any, doc: str, low: float | None = None, high: float | None = None) -> Any:
    """A field of a settings section. Numbers, also those in a list, lie in [low, high]."""
    return field(default=default, metadata={"doc": doc, "low": low, "high": high})


@dataclass(frozen=True)
class Run:
    """What a run covers."""

    seed: int = setting(0, "Seed of all training.")
    systems: tuple[str, ...] = setting((), "As --systems. Empty: all that are on by default.")
    folds: tuple[str, ...] = setting((), "As --folds. Empty: every fold, and full where needed.")


@dataclass(frozen=True)
class Compute:
    """Where networks run. A change here redoes nothing."""

    device: Literal["auto", "cpu", "cuda"] = setting("auto", "auto takes a GPU if there is one.")
    threads: int = setting(1, "Threads of each job that runs networks.", 1, 256)
    bfloat16: bool = setting(True, "Run networks in bfloat16 on processors that have it.")


@dataclass(frozen=True)
class Corpus:
    """Stage 0: reading the corpus."""

    folds: int = setting(5, "Folds to make where the corpus has none.", 2, 100)
    recording_pattern: str = setting(
        "", "Regular expression whose first group takes the recording from a file's name."
    )
    sample_rate: int = setting(
        0, "Hz. 0: the commonest; above 48000 only for ultrasound.", 0, 384_000
    )
    channel_variants: bool = setting(True, "Train on left and right as well as on their average.")
    clip_seconds: float = setting(10.0, "Anything over a minute is cut into such clips.", 0.1, 40)
    features: Literal["audio", "fbank", "mfcc", "other"] = setting(
        "audio", "For a Kaldi directory: compute from audio, or use its feats.scp, of this kind."
    )
    feature_config: str = setting("", "The fbank.conf or mfcc.conf that made those features.")
    mirror: str = setting("", "Download archives from this URL, not from their publishers.")
    skip_bad: bool = setting(False, "As --skip-bad: go on without the clips that have problems.")


@dataclass(frozen=True)
class Demo:
    """The size of the generated corpus."""

    scenes: int = setting(6, "Scenes.", 2, 8)
    recordings: int = setting(6, "Recordings a scene.", 2, 10_000)
    clips: int = setting(3, "Clips a recording.", 1, 10_000)
    seconds: float = setting(4.0, "Length of a clip.", 0.1, 3600)


@dataclass(frozen=True)
class Features:
    """Stage 1: the papers' FBANK and MFCC."""

    frame_length: float = setting(40.0, "Milliseconds.", 5, 1000)
    frame_shift: float = setting(20.0, "Milliseconds.", 1, 1000)
    bands: int = setting(40, "Mel bands.", 3, 512)
    cepstra: int = setting(20, "Cepstra, c0 included.", 1, 512)
    delta_window: int = setting(4, "Frames on each side for deltas and accelerations.", 1, 50)


@dataclass(frozen=True)
class Em:
    """Baum-Welch, for every Gaussian model."""

    variance_floor: float = setting(0.01, "As a share of the training set's variance.", 1e-6, 1)
    tolerance: float = setting(1e-3, "Stop when a pass gains less log-likelihood a frame.", 0)
    frames_per_gaussian: int = setting(100, "Shrink a model that would have fewer.", 1)


@dataclass(frozen=True)
class Nnet:
    """Stage 4: the frame networks of dnn, dnn_gmm and dnn_hmm."""

    hidden: tuple[int, ...] = setting((512, 512), "Sizes of the sigmoid layers.", 1, 16_384)
    context: int = setting(5, "Frames on each side of the one to classify.", 0, 100)
    optimizer: Literal["adamw", "sgd"] = setting("adamw", "sgd has no momentum or decay.")
    schedule: Literal["one_cycle", "halving"] = setting("one_cycle", "How the rate changes.")
    rate: float = setting(0.001, "Highest learning rate, on the mean loss of a batch.", 1e-9)
    steady_epochs: int = setting(10, "With halving: epochs before the first halving.", 0)
    batch: int = setting(512, "Frames a batch.", 1)
    epochs: float = setting(0.3, "Passes over the training frames.", 1e-6)
    min_steps: int = setting(600, "Batches to train on at least, whatever the epochs.", 0)


@dataclass(frozen=True)
class Asm:
    """Stage 6: acoustic segment units."""

    states: int = setting(
        2, "States a scene in the first segmentation. Each becomes a unit.", 1, 50
    )
    scene_gaussians: int = setting(8, "Gaussians a state in the first segmentation.", 1, 1024)
    scene_passes: int = setting(10, "Most passes of Baum-Welch for the first segmentation.", 1)
    gaussians: int = setting(16, "Gaussians in each of a unit's three states.", 1, 1024)
    passes: int = setting(4, "Most passes of Baum-Welch a round; twice that in the first.", 1)
    rounds: int = setting(2, "Most rounds of re-estimating and re-transcribing.", 1)
    settled: float = setting(0.02, "Stop when a smaller share of frames changes unit.", 0, 1)
    insertion_penalty: float = setting(0.0, "Log-probability that each new unit costs.")
    hours: float = setting(8.0, "Learn units on a random part of the clips this long.", 0.001)
    channel_variants: bool = setting(True, "Train stages 6 and 7 on left and right too.")


@dataclass(frozen=True)
class Logmel:
    """Stage 1: the finer spectrogram of stats and cnn."""

    bands: int = setting(64, "Mel bands.", 8, 512)


@dataclass(frozen=True)
class Report:
    """Stage 9: tables and the page."""

    baseline: str = setting("gmm", "The system that each other one is tested against.")
    excerpts: bool = setting(False, "Put playable audio of the worst mistakes into the page.")


@dataclass(frozen=True)
class Package:
    """Stage 10: exp/model."""

    system: str = setting("fusion", "The system to package.")
    split: str = setting("full", "The split whose training it keeps: full, or one like fold1.")
