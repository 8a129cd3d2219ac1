"""Digests of values and files, and the recipe whose digest is an artifact's address."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from fairfold.fingerprint import Fingerprint

_DIGITS = 32


def digest(value: Any) -> str:
    """The digest of a JSON value. The order of a mapping's keys does not count."""
    text = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:_DIGITS]


def digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_DIGITS]


@dataclass(frozen=True)
class Recipe:
    """All that determines an artifact, and nothing else: no path, name, time or limit."""

    kind: str
    inputs: Mapping[str, Any]
    """Parameters, seeds and the digests of input content, each under its role."""
    code: Fingerprint

    @cached_property
    def address(self) -> str:
        """Inputs and code are hashed apart, so that what older code made lies next door."""
        inputs = digest(self.inputs)
        return f"{self.kind}/{inputs[:2]}/{inputs[2:]}/{_digest_code(*self.code.items())}"


@cache
def _digest_code(*items: tuple[str, str]) -> str:
    return digest(dict(items))
