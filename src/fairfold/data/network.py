"""One network of nodes with features and typed, directed links. It holds no class labels."""

from dataclasses import dataclass
from typing import Self

from fairfold.bundle import Array, Bundle
from fairfold.data.ragged import positions_of


@dataclass(frozen=True)
class Network:
    """The features are a matrix in compressed rows, in which NaN is a missing measurement."""

    feature_offsets: Array
    feature_columns: Array
    feature_values: Array
    width: int
    links: Array
    """A row of type, source and target for each link. None is repeated, or a self-link."""
    link_types: tuple[str, ...]
    groups: Array | None = None
    """For each node, a number that it shares with those that belong in its fold."""
    unit_offsets: Array | None = None
    """Where each unit's nodes start, if a unit is more than a node: a document of tokens."""

    def __len__(self) -> int:
        return len(self.feature_offsets) - 1

    def nodes_of(self, units: Array) -> Array:
        return units if self.unit_offsets is None else positions_of(self.unit_offsets, units)

    def to_bundle(self) -> Bundle:
        meta = {"width": self.width, "link_types": self.link_types}
        return Bundle(
            {k: v for k, v in vars(self).items() if k not in meta and v is not None}, meta
        )

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        link_types = tuple(bundle.meta["link_types"])
        return cls(**bundle.arrays, width=bundle.meta["width"], link_types=link_types)
