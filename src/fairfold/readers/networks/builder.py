"""Building a `Network` from nodes and links as files list them, with a count of every repair."""

from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from fairfold.bundle import Array
from fairfold.data.labels import as_number
from fairfold.data.network import Network
from fairfold.data.ragged import offsets_of
from fairfold.errors import FairfoldError

UNTYPED = "link"
"""The type of a link for which the file gives none."""


class FeatureEntries(NamedTuple):
    """Entries of the feature matrix, in coordinate form."""

    rows: Sequence[int] | Array
    columns: Sequence[int] | Array
    values: Sequence[float] | Array


@dataclass(frozen=True)
class Place:
    """A line of a file, or a node of a format without lines, for error messages."""

    file: str
    line: int
    unit: str = "line"

    def __str__(self) -> str:
        return f"{self.file}, {self.unit} {self.line}"

    def number(self, cell: str) -> float:
        """Parse a finite number, or raise an error that names this line."""
        if (value := as_number(cell)) is None:
            raise FairfoldError(f"{self}: expected a finite number, found {cell[:60]!r}.")
        return value


class NetworkBuilder:
    """Collects a network. Readers add the nodes first, and then the links between them."""

    def __init__(self) -> None:
        self.places: list[Place] = []
        self.labels: list[str] = []
        self.groups: list[str] = []
        """The group of each node, or an empty list if the nodes have no groups."""
        self.split_keys: list[str] = []
        """The text by which a given split places each node, or an empty list."""
        self.lists_each_edge_once = False
        """Whether the format has undirected edges, each of which stands for two links."""
        self.entries: list[FeatureEntries] = []
        self.features: list[str] = []
        self.repairs: Counter[str] = Counter()
        self.choices: dict[str, str] = {}
        """The column that was chosen for each role."""
        self._nodes: dict[tuple[str, str], int] = {}
        self._types: dict[str, int] = {}
        self._links = array("i")
        self._dangling: list[str] = []

    def add_node(self, name: str, label: str, place: Place, scope: str = "") -> int:
        """Add a node and return its position. Ids need be distinct only within a `scope`."""
        if not name:
            raise FairfoldError(f"{place}: the node has no id.")
        node = self._nodes.setdefault((scope, name), len(self.places))
        if node < len(self.places):
            first = self.places[node]
            raise FairfoldError(f"{place}: the id {name!r} is also on {first.unit} {first.line}.")
        self.places.append(place)
        self.labels.append(label)
        return node

    def add_link(self, source: str, target: str, kind: str, place: Place, scope: str = "") -> None:
        """Add a link between two ids of one `scope`. If either is absent, count it as dropped."""
        ends = self._nodes.get((scope, source), -1), self._nodes.get((scope, target), -1)
        if min(ends) >= 0:
            self._links.extend((self._types.setdefault(kind, len(self._types)), *ends))
            return
        self.repairs["links to absent nodes dropped"] += 1
        self._dangling = self._dangling or [f"{place}: {(target if ends[0] >= 0 else source)!r}"]

    def add_links(self, pairs: Array) -> None:
        """Add a link without a type for each row of `pairs`, which holds two nodes' positions."""
        if len(pairs):
            kinds = np.full(len(pairs), self._types.setdefault(UNTYPED, len(self._types)))
            self._links.frombytes(np.column_stack((kinds, pairs)).astype(np.intc).tobytes())

    def links(self) -> Array:
        """Return a row of type, source and target for each link so far, repeats included."""
        self._check()
        return np.array(self._links, np.intc).reshape(-1, 3)

    def keep(self, stays: Array) -> None:
        """Drop the nodes that the mask `stays` leaves out, with their links."""
        links, position = self.links(), np.cumsum(stays) - 1
        self.places = [*compress(self.places, stays)]
        for texts in (self.labels, self.groups, self.split_keys):
            texts[:] = compress(texts, stays)
        self._nodes = {key: node for node, key in enumerate(compress(self._nodes, stays))}
        rows, columns, values = self._all_entries()
        kept = stays[rows]
        self.entries = [FeatureEntries(position[rows[kept]], columns[kept], values[kept])]
        links = links[stays[links[:, 1:]].all(axis=1)]
        links[:, 1:] = position[links[:, 1:]]
        self._links = array("i", links.tobytes())

    def ids(self) -> list[str]:
        """Return each node's id, in the order in which the nodes were added."""
        return [name for _, name in self._nodes]

    def id_set(self) -> set[str]:
        return {name for _, name in self._nodes}

    def place(self, node: int | None) -> str:
        """Name the file and line of a node, for a message. None stands for the whole file."""
        return self.places[0].file if node is None else str(self.places[node])

    def finish(self, undirected: bool, grouped: bool) -> Network:
        """Return the network, without self-links and repeated links.

        If `undirected`, each link also gets its reverse. Unless `grouped`, the groups are ignored.
        """
        self._check()
        nodes, (rows, columns, values) = len(self.places), self._all_entries()
        order = np.lexsort((columns, rows))
        links = self._clean_links(undirected)
        self.repairs["isolated nodes kept"] = nodes - len(np.unique(links[:, 1:]))
        groups = np.unique(self.groups, return_inverse=True)[1] if grouped and self.groups else None
        return Network(
            feature_offsets=offsets_of(np.bincount(rows, minlength=nodes)),
            feature_columns=columns[order],
            feature_values=values[order],
            width=len(self.features),
            links=links,
            link_types=tuple(sorted(self._types)),
            groups=groups,
            feature_names=tuple(self.features),
        )

    def _check(self) -> None:
        if not self.places:
            raise FairfoldError("it lists no node.")
        if self._dangling and not self._links:
            raise FairfoldError(
                f"{self._dangling[0]} is no node's id, and no link joins two nodes."
            )

    def _all_entries(self) -> tuple[Array, Array, Array]:
        """Return the rows, the columns and the values of all the features."""
        return (
            _concatenated([part.rows for part in self.entries], np.int32),
            _concatenated([part.columns for part in self.entries], np.int32),
            _concatenated([part.values for part in self.entries], np.float64),
        )

    def _clean_links(self, undirected: bool) -> Array:
        """Return the distinct links, sorted so that their order in the file changes no result."""
        listed = self.links().astype(np.int64)
        rank = np.argsort(np.argsort(list(self._types)))
        kinds, sources, targets = listed[listed[:, 1] != listed[:, 2]].T
        shape = max(len(rank), 1), len(self.places), len(self.places)
        keys = np.unique(np.ravel_multi_index((rank[kinds], sources, targets), shape))
        self.repairs["self-links dropped"] = len(listed) - len(kinds)
        self.repairs["repeated links merged"] = len(kinds) - len(keys)
        if undirected:
            keys = np.union1d(keys, np.ravel_multi_index((rank[kinds], targets, sources), shape))
        return np.column_stack(np.unravel_index(keys, shape)).astype(np.int32)


def _concatenated(parts: Sequence[Sequence[float] | Array], dtype: type[np.generic]) -> Array:
    return np.concatenate([np.empty(0, dtype), *(np.asarray(part, dtype) for part in parts)])
