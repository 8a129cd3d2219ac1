"""Digests of values and files, and the recipe whose digest is an artifact's address."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from fairfold.bundle import Array
from fairfold.code_digest.digests import CodeDigest

_DIGITS = 32


def digest(value: Any) -> str:
    """Return the digest of a JSON value. The order of a mapping's keys does not count."""
    text = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:_DIGITS]


def digest_integers(*arrays: Array) -> str:
    """Return the digest of flat arrays of integers, whatever their width, far sooner than JSON."""
    content = hashlib.sha256()
    for array in arrays:
        content.update(len(array).to_bytes(8, "little"))
        content.update(
            array.astype("<i8", casting="same_kind" if len(array) else "unsafe").tobytes()
        )
    return content.hexdigest()[:_DIGITS]


def digest_file(path: Path) -> str:
    """Return the digest of a file's content.

    Most files are tiny, and `hashlib.file_digest` would clear a large buffer for each.
    """
    content = hashlib.sha256()
    with path.open("rb", buffering=0) as file:
        while block := file.read(1 << 16):
            content.update(block)
    return content.hexdigest()[:_DIGITS]


@dataclass(frozen=True)
class Recipe:
    """All that determines an artifact, and nothing else: no path, name, time or limit."""

    kind: str
    inputs: Mapping[str, Any]
    """Parameters, seeds and the digests of input content, each under its role."""
    code: CodeDigest = field(default_factory=CodeDigest)
    equivalents: Callable[[], Iterable["Recipe"]] = field(default=tuple, compare=False, repr=False)
    """Gives the recipes under which earlier releases stored the same artifact."""

    @cached_property
    def address(self) -> str:
        """Inputs and code are hashed apart, so that what older code made lies next door."""
        inputs = digest(self.inputs)
        return f"{self.kind}/{inputs[:2]}/{inputs[2:]}/{_digest_code(*self.code.parts.items())}"

    def derived(self, kind: str, **more: Any) -> "Recipe":
        """Return the recipe of another kind of artifact, with the same code and `more` inputs."""
        return Recipe(
            kind,
            {**self.inputs, **more},
            self.code,
            lambda: (recipe.derived(kind, **more) for recipe in self.equivalents()),
        )


@cache
def _digest_code(*items: tuple[str, str]) -> str:
    return digest(dict(items))
