"""An exported model: a zip archive of `model.json` and arrays. Reading one runs no code.

The archive's comment seals it: that is the first half of the SHA-256 of all the bytes before it.
"""

import hashlib
import io
import json
import lzma
import zipfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from fairfold.bundle import Array, Bundle, Json
from fairfold.core.registry import TASKS
from fairfold.data.labels import TargetKind
from fairfold.errors import FairfoldError, unknown
from fairfold.readers.files.archive import MAX_UNPACKED_BYTES
from fairfold.store.files import write_bytes
from fairfold.version import FIRST_VERSION

FORMAT = 2

_RECORD = "model.json"
_BUNDLES = ("saved", "calibration", "molecules")
"""The fields that have arrays. Each has a folder in the archive, where format 1 had none."""
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    KeyError,
    TypeError,
    ValueError,
    RuntimeError,
)
_SEAL_BYTES = 32


@dataclass(frozen=True)
class Exported:
    """A trained model, with all that is needed to apply it to new data."""

    task: str
    learner: str
    """A shipped model's name, or `module:Class` for a user's own."""
    point: Json
    classes: list[str]
    """The classes, or the endpoints."""
    layout: Json
    """What the task needs to read new data as it read the training data."""
    saved: Bundle
    about: Json
    """The data set, the score and the versions, for display."""
    code: dict[str, str] = field(default_factory=dict)
    """The sources and the listed files of a user's own model, by the path of each."""
    members: list[Json] = field(default_factory=list)
    """The members of an ensemble. Each has a `learner` and `members` of its own."""
    kind: TargetKind = TargetKind.CLASSIFICATION
    calibration: Bundle | None = None
    """A `Calibration`, if the model gives intervals or sets."""
    molecules: Bundle | None = None
    """The `KnownMolecules`, if the model tells how similar a new molecule is to them."""

    def write(self, path: Path) -> None:
        content = io.BytesIO()
        bundles = {name: bundle for name in _BUNDLES if (bundle := getattr(self, name))}
        record = {"format": FORMAT, **vars(self)} | {k: b.meta for k, b in bundles.items()}
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            with archive.open(_RECORD, "w") as file:
                file.write(json.dumps(record).encode())
            for folder, bundle in bundles.items():
                for name, array in bundle.arrays.items():
                    with archive.open(f"{folder}/{name}.npy", "w", force_zip64=True) as file:
                        np.save(file, array, allow_pickle=False)
            archive.comment = bytes(_SEAL_BYTES)
        body = content.getvalue()[:-_SEAL_BYTES]
        write_bytes(path, body + _seal(body))

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a model file, or raise an error if it is damaged or from a newer fairfold."""
        if not path.is_file():
            raise FairfoldError(f"there is no file {path}.")
        content = path.read_bytes()
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                if sum(info.file_size for info in archive.infolist()) > MAX_UNPACKED_BYTES:
                    raise FairfoldError(f"{path} unpacks to more than any model needs.")
                record = json.loads(archive.read(_RECORD))
                if (version := record["format"]) > FORMAT:
                    raise FairfoldError(
                        f"{path} has format {version}, and this fairfold reads up to {FORMAT}. "
                        "Upgrade it."
                    )
                if not _is_whole(content, archive, record):
                    raise zipfile.BadZipFile
                del record["format"]
                if record["task"] not in TASKS:
                    raise FairfoldError(
                        f"{path}: {unknown('task', record['task'], TASKS)} Upgrade fairfold."
                    )
                bundles = {
                    name: Bundle(_arrays(archive, f"{name}/" if version > 1 else ""), record[name])
                    for name in _BUNDLES
                    if record.get(name) is not None
                }
            kind = TargetKind(record.get("kind", TargetKind.CLASSIFICATION))
            return cls(**record | bundles | {"kind": kind})
        except _DAMAGE:
            raise FairfoldError(
                f"{path} is not a model that `fairfold export` wrote, or it is damaged."
            ) from None


def _arrays(archive: zipfile.ZipFile, folder: str) -> dict[str, Array]:
    return {
        name.removeprefix(folder).removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)))
        for name in archive.namelist()
        if name.startswith(folder) and name.endswith(".npy")
    }


def _seal(body: bytes) -> bytes:
    return hashlib.sha256(body).hexdigest()[:_SEAL_BYTES].encode()


def _is_whole(content: bytes, archive: zipfile.ZipFile, record: Json) -> bool:
    """Return whether a model file is undamaged.

    The first release wrote no seal. Its files have a checksum for each member, and end with the
    number of their members.
    """
    if record["about"]["versions"]["fairfold"] != FIRST_VERSION:
        return content[-_SEAL_BYTES:] == _seal(content[:-_SEAL_BYTES])
    members = int.from_bytes(content[-12:-10], "little")
    return archive.testzip() is None and len(archive.namelist()) == members
