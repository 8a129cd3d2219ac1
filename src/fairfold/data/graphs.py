"""A collection of graphs as flat arrays. It holds no class labels."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from fairfold.bundle import Array, Bundle, Json
from fairfold.data.ragged import offsets_of, owners_of, positions_of

_NAMES = ("node_names", "edge_names", "node_attribute_names", "edge_attribute_names")
_FIELDS = "node_fields"


@dataclass(frozen=True)
class Graphs:
    """Undirected graphs, with the nodes numbered across the collection.

    An edge is two arcs, one in the list of each end, and a self-loop is one. Each list of
    neighbours is sorted and has no repeats. Labels and attributes have a row for each node or arc,
    and no columns where the data has none.
    """

    node_offsets: Array
    """Where each graph's nodes start."""
    arc_offsets: Array
    """Where each node's arcs start in `neighbours`."""
    neighbours: Array
    node_labels: Array
    node_attributes: Array
    edge_labels: Array
    edge_attributes: Array
    node_names: tuple[str, ...] = ()
    """If node labels are text, their names. `node_labels` is then one column of positions here."""
    edge_names: tuple[str, ...] = ()
    """If edge labels are text, their names. `edge_labels` is then one column of positions here."""
    node_attribute_names: tuple[str, ...] = ()
    edge_attribute_names: tuple[str, ...] = ()
    smiles: tuple[str, ...] = ()
    """Each graph's SMILES with its stereochemistry, if the data set was read to keep them."""
    node_fields: Mapping[str, Array] = field(default_factory=dict)
    """Further values that are no features, such as `pos`, with an entry or a row for each node."""

    def __len__(self) -> int:
        return len(self.node_offsets) - 1

    @property
    def nodes(self) -> int:
        """The number of nodes in all graphs together."""
        return len(self.arc_offsets) - 1

    @property
    def degrees(self) -> Array:
        """The number of distinct neighbours of each node. A self-loop adds one."""
        return np.diff(self.arc_offsets)

    def attribute_names(self, what: str) -> list[str]:
        """Return the names of the attributes of `what`, which is "node" or "edge".

        If the file named none, they are numbered.
        """
        numbers = range(1, getattr(self, f"{what}_attributes").shape[1] + 1)
        return list(getattr(self, f"{what}_attribute_names")) or [f"attribute {n}" for n in numbers]

    def count_edges(self) -> int:
        """Return the number of undirected edges. A self-loop counts as one."""
        return int(np.count_nonzero(owners_of(self.arc_offsets) <= self.neighbours))

    def take(self, units: Array) -> "Graphs":
        """Return the graphs `units` as a collection of their own."""
        nodes = positions_of(self.node_offsets, units)
        arcs, degrees = positions_of(self.arc_offsets, nodes), self.degrees[nodes]
        moved_by = np.repeat(np.arange(len(nodes)) - nodes, degrees)
        return Graphs(
            offsets_of(np.diff(self.node_offsets)[units]),
            offsets_of(degrees),
            (self.neighbours[arcs] + moved_by).astype(np.int32),
            self.node_labels[nodes],
            self.node_attributes[nodes],
            self.edge_labels[arcs],
            self.edge_attributes[arcs],
            **{key: getattr(self, key) for key in _NAMES},
            smiles=tuple(self.smiles[unit] for unit in units) if self.smiles else (),
            node_fields={name: values[nodes] for name, values in self.node_fields.items()},
        )

    def to_bundle(self) -> Bundle:
        arrays = dict(vars(self))
        meta = {key: arrays.pop(key) for key in _NAMES}
        smiles = arrays.pop("smiles")  # An empty list would change the digest of all other data.
        arrays |= Bundle(arrays.pop("node_fields")).nested(_FIELDS)
        return Bundle(arrays, meta | ({"smiles": smiles} if smiles else {}))

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        fields: Json = {key: array for key, array in bundle.arrays.items() if "." not in key}
        fields |= {key: tuple(bundle.meta[key]) for key in _NAMES}
        smiles = tuple(bundle.meta.get("smiles", ()))
        return cls(**fields, smiles=smiles, node_fields=bundle.part(_FIELDS))
