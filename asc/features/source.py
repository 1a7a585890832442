"""What a data directory offers: audio at one rate, or somebody's features."""

from dataclasses import asdict, dataclass
from pathlib import Path

from asc.base.errors import AscError
from asc.base.files import read_json, read_text, write_json

SOURCE_FILE = "source.json"


@dataclass(frozen=True)
class Source:
    kind: str  # audio, fbank, mfcc or other
    rate: int = 0  # of the audio; for features, that of `options`
    dim: int = 0  # of given features
    frame_shift: float = 0.0  # of given features, in seconds
    options: str = ""  # Kaldi's options that made them, where they are known

    @property
    def is_audio(self) -> bool:
        return self.kind == "audio"

    @property
    def is_spectral(self) -> bool:
        """Whether neighbouring columns are neighbouring frequencies, in log energy."""
        return self.kind in ("audio", "fbank")

    def require_audio(self) -> None:
        if not self.rate:
            raise AscError(
                f"this model was trained on {self.kind} features, and doesn't know how they were "
                "made, so it takes no audio. Give it features, or train with corpus.feature_config."
            )

    def require_features(self, dim: int | None = None) -> None:
        if self.is_audio:
            raise AscError("this model takes audio; it was not trained on anybody's features.")
        if dim not in (None, self.dim):
            raise AscError(
                f"has {dim} dimensions, and the model takes {self.dim} {self.kind} features"
            )

    @classmethod
    def read(cls, data_dir: Path) -> "Source":
        """Another's data directory has no such file, and its feats.scp is taken as it is."""
        if (data_dir / SOURCE_FILE).exists():
            return cls(**read_json(data_dir / SOURCE_FILE))
        return cls("other", frame_shift=read_frame_shift(data_dir))

    def write(self, data_dir: Path) -> None:
        write_json(data_dir / SOURCE_FILE, asdict(self))


def read_frame_shift(data_dir: Path) -> float:
    path = data_dir / "frame_shift"
    try:
        shift = float(read_text(path)) if path.exists() else 0.01  # as Kaldi assumes
    except ValueError:
        shift = 0
    if not 0 < shift <= 60:
        raise AscError(f"{path} should hold the seconds from one frame to the next, such as 0.01.")
    return shift
