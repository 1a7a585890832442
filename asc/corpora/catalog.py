"""Every corpus: its reader, and where it comes from."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from asc.base.errors import AscError, unknown
from asc.base.files import value_digest
from asc.base.layout import DOWNLOADS_FOLDER
from asc.base.settings import Settings
from asc.corpora import demo, events
from asc.corpora.dcase import read_dcase
from asc.corpora.download import download
from asc.corpora.folder import read_folder
from asc.corpora.kaldi_dir import is_data_dir, read_data_dir
from asc.corpora.label_files import with_label_files
from asc.corpora.listing import Clip, Listing

_TAMPERE = "non-commercial research only; see the licence file in the corpus (Tampere University)"


@dataclass(frozen=True)
class Corpus:
    name: str
    read: Callable[[Path, Settings], Listing] | None  # None: a Kaldi data directory
    archives: str = ""  # its entry in archives.toml
    licence: str = ""
    eval_archives: str = ""

    def obtain(self, settings: Settings) -> Path:
        """Its folder in the work directory, for a user who names none."""
        if self.name == "demo":
            folder = DOWNLOADS_FOLDER / f"demo-{value_digest(settings.values(['demo']))[:8]}"
            demo.generate(folder, settings.demo)
            return folder
        if not self.archives:
            raise AscError(f"--corpus {self.name} needs --corpus-dir.")
        return download(self.archives, self.licence, DOWNLOADS_FOLDER, settings.corpus.mirror)

    def obtain_evaluation_set(self, settings: Settings) -> Path:
        if not self.eval_archives:
            raise AscError(f"no published evaluation set is known for {self.name}.")
        return download(self.eval_archives, self.licence, DOWNLOADS_FOLDER, settings.corpus.mirror)

    def list_clips(self, path: Path, settings: Settings, origin: Path, kind: str = "") -> Listing:
        """`kind` is given for an evaluation set, which may be a data directory in any corpus."""
        if not path.exists():
            raise AscError(f"{path} does not exist.")
        if self.read is None or (kind and is_data_dir(path)):
            if kind == "audio" and not (path / "wav.scp").exists():
                raise AscError(f"{path} has no wav.scp, and the corpus is audio.")
            listing = read_data_dir(path, kind or settings.corpus.features, origin)
        else:
            listing = self.read(path, settings)
        if self.read is None:
            listing.clips = with_label_files(listing.clips, listing.notes)
        if kind and listing.kind != kind:
            raise AscError(f"{path} holds {listing.kind}, and the corpus holds {kind}.")
        if not listing.clips:
            raise AscError(f"{path} holds no audio files.")
        return listing


_ALL = (
    Corpus("demo", read_folder),
    Corpus("esc10", events.read_esc10, "esc50", "CC BY 3.0; it comes inside ESC-50, CC BY-NC 3.0"),
    Corpus("esc50", events.read_esc50, "esc50", "CC BY-NC 3.0 (Karol Piczak)"),
    Corpus("urbansound8k", events.read_urbansound8k, "urbansound8k", "CC BY-NC (Salamon et al.)"),
    *(
        Corpus(name, read_dcase, name, _TAMPERE, f"{name}-eval")
        for name in ("dcase2016", "dcase2017")
    ),
    *(
        Corpus(name, read_dcase, name, _TAMPERE)
        for name in ("dcase2018", "tau2019", "tau2020", "tau2022")
    ),
    Corpus("folder", read_folder),
    Corpus("kaldi", None),
)
CORPORA = {corpus.name: corpus for corpus in _ALL}

Reader = Callable[[Path], Iterable[Clip]]


def register_corpus(name: str) -> Callable[[Reader], Reader]:
    """Decorates a function from --corpus-dir to its clips."""

    def register(reader: Reader) -> Reader:
        def read(folder: Path, _: Settings) -> Listing:
            return Listing([replace(clip, source=Path(clip.source)) for clip in reader(folder)])

        CORPORA[name] = Corpus(name, read)
        return reader

    return register


def find_corpus(name: str) -> Corpus:
    if name not in CORPORA:
        raise unknown("corpus", name, CORPORA)
    return CORPORA[name]
