"""The files at a path, in the two further forms that networks and corpora come in: tar and XML."""

import io
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, cast

from fairfold.data.archive import Member, members
from fairfold.errors import FairfoldError


@contextmanager
def files_at(path: Path) -> Iterator[list[Member]]:
    itself = Member(PurePosixPath(path.name), path.stat().st_size, lambda: path.open("rb"))
    start = b"" if path.is_dir() else itself.start(512)
    if b"<corpus" in start and start.lstrip().startswith(b"<"):  # Other markup is an error page.
        yield [itself]
        return
    with _tar_members(itself) if start[257:262] == b"ustar" else members(path) as found:
        yield found


@contextmanager
def _tar_members(packed: Member) -> Iterator[list[Member]]:
    """From a gunzipped copy, since going back in a gzip file means starting again. No member is
    written under its own name."""
    with tempfile.TemporaryFile() as copy:
        with packed.binary() as raw:
            while block := cast(io.BufferedIOBase, raw).read1(2**20):
                copy.write(block)
        copy.seek(0)
        try:
            with tarfile.open(fileobj=copy, mode="r:") as archive:
                read = cast(Callable[[tarfile.TarInfo], IO[bytes]], archive.extractfile)
                files = (info for info in archive if info.isfile())
                found = (Member(PurePosixPath(f.name), f.size, partial(read, f)) for f in files)
                yield [member for member in found if not member.path.name.startswith(".")]
        except tarfile.TarError:
            raise FairfoldError("the tar archive is damaged. Get a fresh copy.") from None
