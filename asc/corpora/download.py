"""Fetching a published corpus: resumable, checked, and unpacked only inside its own folder."""

import hashlib
import logging
import shutil
import sys
import tarfile
import tomllib
import zipfile
from pathlib import Path

from asc.base.errors import AscError
from asc.base.files import read_text
from asc.base.progress import log

ARCHIVES = Path(__file__).with_name("archives.toml")


def download(name: str, licence: str, into: Path, mirror: str = "") -> Path:
    """The corpus's folder. Archives that are unpacked already are not fetched again."""
    entry = tomllib.loads(read_text(ARCHIVES))[name]
    base = f"{mirror.rstrip('/')}/" if mirror else entry["url"]
    archives = [(file.replace("*", entry["folder"]), *rest) for file, *rest in entry["archives"]]
    wanted = [archive for archive in archives if not (into / f".{archive[0]}.unpacked").exists()]
    if wanted:
        size = sum(size for _, size, _ in wanted)
        log.info("Downloading %.1f GB from %s\nLicence: %s", size / 1e9, base, licence)
        into.mkdir(parents=True, exist_ok=True)
        if (free := shutil.disk_usage(into).free) < size:
            raise AscError(f"{into.absolute()} has {free / 1e9:.1f} GB free, which is too little.")
    for number, (file, _, md5) in enumerate(wanted, 1):
        log.info("%d of %d: %s", number, len(wanted), file)
        _fetch(base + file, into / file, md5)
        _unpack(into / file, into)
        (into / f".{file}.unpacked").touch()
        (into / file).unlink()
    return into / str(entry["folder"])


def _fetch(url: str, path: Path, md5: str) -> None:
    from pypdl import Pypdl

    if path.exists() and md5 and _md5(path) == md5:
        return
    # Left to itself, the library writes a log file into the current folder.
    quiet = logging.Logger("pypdl")
    quiet.addHandler(logging.NullHandler())
    downloader = Pypdl(logger=quiet)
    # It resumes only segmented downloads, and one segment is polite to the host.
    # Not every host sends an ETag to resume by, and the checksum is the better guard.
    downloader.start(
        url, str(path), segments=1, retries=2, etag_validation=False, display=sys.stderr.isatty()
    )
    if downloader.failed or not path.exists():
        raise AscError(
            f"{url} could not be downloaded. Run again to resume, or unpack the corpus yourself "
            "and pass --corpus-dir."
        )
    if md5 and _md5(path) != md5:
        path.unlink()
        raise AscError(f"{url} arrived with the wrong checksum. Run again to fetch it anew.")


def _md5(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "md5").hexdigest()


def _unpack(archive: Path, into: Path) -> None:
    try:
        if archive.suffix != ".zip":
            with tarfile.open(archive) as tar:
                tar.extractall(into, filter="data")
            return
        with zipfile.ZipFile(archive) as zipped:
            for name in zipped.namelist():
                if Path(name).is_absolute() or ".." in Path(name).parts:
                    raise zipfile.BadZipFile(f"'{name}' would land outside the folder")
            zipped.extractall(into)
    except (tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
        archive.unlink()
        raise AscError(f"{archive.name} is damaged or unsafe: {error}") from error
