"""The files of a zip archive or a folder. Members are streamed, so nothing is ever unpacked."""

import codecs
import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from fairfold.errors import FairfoldError

MAX_UNPACKED_BYTES = 4 * 2**30

# What zipfile raises for a damaged, encrypted or strangely compressed archive.
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)


@dataclass(frozen=True)
class Member:
    path: PurePosixPath
    size: int
    _open: Callable[[], IO[bytes]]

    def __str__(self) -> str:
        return self.path.name

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        """The member as text, whatever its line ends, in UTF-8 or UTF-16."""
        try:
            with self._open() as raw:
                wide = raw.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            with self._open() as raw:
                yield io.TextIOWrapper(raw, "utf-16" if wide else "utf-8-sig", "fairfold-cp1252")
        except (*_ZIP_FAULTS, OSError) as error:
            raise FairfoldError(f"{self} cannot be read ({error}). Get a fresh copy.") from None


@contextmanager
def members(path: Path) -> Iterator[list[Member]]:
    """The files in `path`, without hidden ones and the litter of macOS."""
    if path.is_dir():
        yield _visible(
            Member(PurePosixPath(file.relative_to(path)), file.stat().st_size, partial(_read, file))
            for file in sorted(path.rglob("*"))
            if file.is_file()
        )
        return
    try:
        archive = zipfile.ZipFile(path)
    except (*_ZIP_FAULTS, UnicodeDecodeError):
        raise FairfoldError(_why_not_a_zip(path)) from None
    with archive:
        yield _visible(
            Member(
                PurePosixPath(info.filename.replace("\\", "/")),
                info.file_size,
                partial(archive.open, info),
            )
            for info in archive.infolist()
            if not info.is_dir()
        )


def check_size(wanted: list[Member]) -> None:
    """Refuse by the declared sizes, which zipfile never reads beyond."""
    if (size := sum(member.size for member in wanted)) > MAX_UNPACKED_BYTES:
        raise FairfoldError(
            f"it unpacks to {size / 2**30:.1f} GiB, and the limit is "
            f"{MAX_UNPACKED_BYTES / 2**30:g} GiB."
        )


def _read(file: Path) -> IO[bytes]:
    return file.open("rb")


def _visible(found: Iterator[Member]) -> list[Member]:
    return [m for m in found if not m.path.name.startswith(".") and "__MACOSX" not in m.path.parts]


def _why_not_a_zip(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(512).lstrip()
    if not start:
        return "the file is empty."
    if start.startswith(b"PK"):
        return "the zip archive is cut short or damaged. Get a fresh copy."
    if start.startswith(b"<"):
        return "this is a web page, not a zip archive."
    return "this is not a zip archive. Give a zip archive or a folder of TU files."


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeDecodeError):
        raise error
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("fairfold-cp1252", _as_windows_1252)
