"""The store on disk. An entry is a folder that is renamed into place whole and never changed."""

import logging
import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from fairfold.bundle import Bundle, Json
from fairfold.errors import FairfoldError
from fairfold.store.files import read_json, write_json
from fairfold.store.keys import Recipe, digest, digest_file

log = logging.getLogger(__name__)

_RECORD = "record.json"
_ABANDONED_SECONDS = 7 * 86400


def default_root() -> Path:
    return Path(os.environ.get("FAIRFOLD_STORE") or "fairfold-store").expanduser()


@dataclass(frozen=True)
class Entry:
    """One stored artifact."""

    address: str
    folder: Path
    record: Json

    @property
    def meta(self) -> Json:
        meta: Json = self.record["meta"]
        return meta

    @property
    def pointer(self) -> Json:
        """Where the entry lies and what it holds. Keys downstream take the digest alone, so an
        edit to a stage that leaves its output as it was recomputes nothing after it."""
        return {"address": self.address, "digest": self.record["digest"]}

    def load(self) -> Bundle:
        """The content. Arrays are mapped copy-on-write: shared between jobs, safe from them."""
        arrays = {
            name.removesuffix(".npy"): np.asarray(np.load(self.folder / name, mmap_mode="c"))
            for name in self.record["files"]
            if name.endswith(".npy")
        }
        return Bundle(arrays, self.meta)


@dataclass(frozen=True)
class Store:
    root: Path

    def memo(self, recipe: Recipe, make: Callable[[], Bundle]) -> Entry:
        """The entry for `recipe`, made first if the store lacks it."""
        if entry := self.get(recipe):
            return entry
        self.explain_miss(recipe)
        return self.put(recipe, make())

    def get(self, recipe: Recipe) -> Entry | None:
        return self.verified(recipe.address)

    def follow(self, pointer: Json) -> Entry:
        """The entry that an earlier stage made."""
        if entry := self.verified(pointer["address"]):
            return entry
        raise FairfoldError(
            f"the store {self.root} has lost {pointer['address']}. Run again to remake it."
        )

    def holds(self, pointer: Json) -> bool:
        return Path(self.root, pointer["address"], _RECORD).is_file()

    def addresses(self, *kinds: str) -> list[str]:
        """Of all entries, or those of some kinds."""
        folders = (path for kind in kinds or "*" for path in self.root.glob(f"{kind}/??/*/*/"))
        return sorted(folder.relative_to(self.root).as_posix() for folder in folders)

    def entries(self, *kinds: str) -> list[Entry]:
        """Unverified, and without those whose record is damaged."""
        records = {a: _readable(self.root / a / _RECORD) for a in self.addresses(*kinds)}
        return [Entry(a, self.root / a, record) for a, record in records.items() if record]

    def discard(self, entries: Iterable[Entry]) -> None:
        """Each vanishes at once. So do the drafts that a killed job left over a week ago."""
        with self.draft() as bin_:
            for number, entry in enumerate(entries):
                with suppress(OSError):  # It has gone already, or has neighbours.
                    entry.folder.rename(bin_ / str(number))
                    entry.folder.parent.rmdir()
        for draft in (self.root / "drafts").iterdir():
            if time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(draft, ignore_errors=True)

    def put(self, recipe: Recipe, bundle: Bundle) -> Entry:
        with self.draft() as folder:
            for name, array in bundle.arrays.items():
                np.save(folder / f"{name}.npy", array, allow_pickle=False)
            return self.commit(recipe, folder, dict(bundle.meta))

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """A scratch folder, which vanishes unless it is committed."""
        folder = self.root / "drafts" / uuid.uuid4().hex
        folder.mkdir(parents=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def commit(self, recipe: Recipe, draft: Path, meta: Json) -> Entry:
        """Make a draft the entry for `recipe`. Of two writers the first wins."""
        content = _content(draft, meta)
        created = datetime.now(UTC).isoformat(timespec="seconds")
        write_json(
            draft / _RECORD,
            {**asdict(recipe), "created": created, **content, "digest": digest(content)},
        )
        folder = self.root / recipe.address
        folder.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.rename(folder)
        except OSError:
            if not folder.is_dir():
                raise
        log.debug("stored %s", recipe.address, extra={"stored": recipe.kind})
        return Entry(recipe.address, folder, read_json(folder / _RECORD))

    def explain_miss(self, recipe: Recipe) -> None:
        """If other code once made this artifact from the same inputs, say what has changed."""
        earlier = (self.root / recipe.address).parent.glob(f"*/{_RECORD}")
        records = [record for path in earlier if (record := _readable(path))]
        if records:
            code = max(records, key=lambda record: record["created"])["code"]
            changed = sorted({name for name, _ in code.items() ^ recipe.code.items()})
            log.warning("Recomputing %s, because %s changed.", recipe.kind, ", ".join(changed))

    def verified(self, address: str) -> Entry | None:
        """The entry at `address`. One that does not match its digest is dropped."""
        folder = self.root / address
        if not folder.is_dir():
            return None
        record = _readable(folder / _RECORD)
        if record and record["digest"] == digest(_content(folder, record["meta"])):
            return Entry(address, folder, record)
        log.warning("Dropping the damaged store entry %s.", folder)
        shutil.rmtree(folder, ignore_errors=True)
        return None


def _content(folder: Path, meta: Json) -> Json:
    """What an entry's digest covers. Hidden files are the file manager's, not ours."""
    paths = sorted(path for path in folder.glob("[!.]*") if path.name != _RECORD)
    return {"meta": meta, "files": {path.name: digest_file(path) for path in paths}}


def _readable(path: Path) -> Json | None:
    try:
        record = read_json(path)
    except (FileNotFoundError, ValueError):
        return None
    return record if record.keys() >= {"code", "created", "meta", "files", "digest"} else None
