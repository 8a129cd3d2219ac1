"""The form in which anything is stored: plain arrays and JSON, so loading never runs code."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Json = dict[str, Any]


@dataclass(frozen=True)
class Bundle:
    """Named numeric arrays, and whatever else JSON can hold."""

    arrays: Mapping[str, Array] = field(default_factory=dict)
    meta: Mapping[str, Any] = field(default_factory=dict)

    def nested(self, prefix: str) -> dict[str, Array]:
        """These arrays, named so that they can share a bundle with others."""
        return {f"{prefix}.{name}": array for name, array in self.arrays.items()}

    def part(self, prefix: str) -> dict[str, Array]:
        """The arrays that `nested(prefix)` put here, under their own names."""
        return {
            name.removeprefix(f"{prefix}."): array
            for name, array in self.arrays.items()
            if name.startswith(f"{prefix}.")
        }
