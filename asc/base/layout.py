"""Where everything lies in a work directory."""

from dataclasses import dataclass
from pathlib import Path

FULL = "full"  # the split that trains on every labelled clip, and tests on the evaluation sets

#: Of the work directory itself. A run has that as its current folder.
MEMORY_FILE = "work.json"
SETTINGS_FILE = Path("exp/settings.toml")
STEPS_FILE = Path("exp/steps.json")
TASKS_FOLDER = Path("exp/tasks")
LOG_FOLDER = Path("exp/log")
PACKAGE_FOLDER = Path("exp/model")
SWEEPS_FOLDER = Path("exp/sweeps")
FEATURES_FOLDER = Path("feats")
DOWNLOADS_FOLDER = Path("download")


@dataclass(frozen=True)
class Layout:
    data: Path = Path("data")
    exp: Path = Path("exp")

    @classmethod
    def of(cls, work_dir: Path) -> "Layout":
        return cls(work_dir / "data", work_dir / "exp")

    @classmethod
    def around(cls, data_dir: Path, model_dir: Path = Path()) -> "Layout":
        """Where these would belong, if they are a split's."""
        return cls(data_dir.absolute().parent.parent, model_dir.absolute().parent.parent)

    @property
    def corpus(self) -> Path:
        return self.data / "all"

    @property
    def evaluation(self) -> Path:
        return self.test(FULL)

    @property
    def listing(self) -> Path:
        return self.data / "listing"

    @property
    def classes(self) -> Path:
        return self.data / "classes.txt"

    @property
    def class_names(self) -> Path:
        return self.corpus / "class2name"

    @property
    def fold_list(self) -> Path:
        return self.data / "folds.txt"

    def splits(self) -> list[str]:
        return [*self.fold_list.read_text().split(), FULL]

    def train(self, split: str) -> Path:
        return self.data / split / "train"

    def test(self, split: str) -> Path:
        return self.data / split / "test"

    def model(self, split: str, name: str) -> Path:
        return self.exp / split / name

    @property
    def coverage(self) -> Path:
        """What the report is to cover."""
        return self.exp / "run.json"

    @property
    def results(self) -> Path:
        return self.exp / "results.json"

    @property
    def tables(self) -> Path:
        return self.exp / "RESULTS.md"

    @property
    def page(self) -> Path:
        return self.exp / "report.html"
