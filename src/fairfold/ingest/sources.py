"""The sources of data files: the user's disk, a site or mirror, or a generator."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import quote

from fairfold.bundle import Json
from fairfold.code_digest.digests import code_digest
from fairfold.core.importing import resolve
from fairfold.errors import FairfoldError
from fairfold.readers.files.archive import files_in
from fairfold.readers.files.download import fetch, is_url
from fairfold.store.entries import Store
from fairfold.store.keys import Recipe, digest, digest_file

_MIRROR = "FAIRFOLD_MIRROR"


@dataclass(frozen=True)
class Source:
    """Where a file comes from."""

    kind: str
    """`local`, `remote` or `generated`."""
    location: str
    """A path, a URL, or the import path of a function that writes the file."""
    digest: str | None = None
    """The digest of the content or of the generator's code, if it is known in advance."""
    mirror_path: str | None = None
    """The file's path within a mirror."""
    parts: Sequence[str] = ()
    """The files to fetch below a URL, if it is not the file itself."""
    options: Json | None = None
    """The options with which a known data set can be read."""

    @classmethod
    def local(cls, path: Path) -> "Source":
        if not path.exists():
            raise FairfoldError(f"there is no file or folder {path}.")
        return cls("local", str(path), digest_path(path))

    @classmethod
    def remote(cls, url: str, mirror_path: str, parts: Sequence[str] = ()) -> "Source":
        """Return the source at `url`, or in the site or folder that FAIRFOLD_MIRROR names."""
        mirror = os.environ.get(_MIRROR)
        if not mirror:
            return cls("remote", url, None, mirror_path, tuple(parts))
        if is_url(mirror):
            return cls("remote", f"{mirror.rstrip('/')}/{quote(mirror_path)}", None, mirror_path)
        path = Path(mirror.removeprefix("file://"), mirror_path).expanduser().absolute()
        content = _cached_digest(path, _file_version(path)) if path.is_file() else None
        return cls("remote", str(path), content, mirror_path)

    @classmethod
    def generated(cls, generator: str) -> "Source":
        return cls("generated", generator, digest(code_digest(generator).parts))

    def obtain(self, store: Store, check: Callable[[Path], object]) -> Path:
        """Return the file's path on this machine, after downloading or generating it if needed.

        A download is stored only if `check` accepts it.
        """
        if self.kind == "local":
            return Path(self.location)
        if self.kind == "generated":
            recipe = Recipe("generated", {"by": self.location}, code_digest(self.location))
        else:
            origin = {"content": self.digest} if self.digest else {"url": self.location}
            recipe = Recipe("downloads", origin)
        entry = store.get(recipe)
        if entry is None:
            with store.draft() as draft:
                self._make(draft / "data", check)
                entry = store.commit(recipe, draft, {})
        return entry.folder / "data"

    def _make(self, destination: Path, check: Callable[[Path], object]) -> None:
        if self.kind == "generated":
            resolve(self.location)(destination)
            return
        try:
            fetch(self.location, destination, check, self.parts)
        except FairfoldError as error:
            raise FairfoldError(
                f"{error} Set {_MIRROR} to a folder or URL that holds a good {self.mirror_path}."
            ) from None


def digest_path(path: Path) -> str:
    """Return the digest of a file's content, or of the names and contents of a folder's files.

    Hidden files and fairfold's own output are left out.
    """
    if not path.is_dir():
        return digest_file(path)
    return digest({file.relative_to(path).as_posix(): digest_file(file) for file in files_in(path)})


@cache
def _cached_digest(path: Path, _version: object) -> str:
    """Return a file's digest, which is cached for as long as its `_version` is the same.

    Hundreds of cells can share one archive of a mirror.
    """
    return digest_file(path)


def _file_version(path: Path) -> object:
    """Return a value that changes whenever the file does."""
    facts = path.stat()
    return facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns
