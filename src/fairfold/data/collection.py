"""What the graph readers return, and how those of one-graph-at-a-time formats put it together."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from fairfold.bundle import Array
from fairfold.data.classes import Place, classify_some
from fairfold.data.edges import undirected
from fairfold.data.graphs import Graphs
from fairfold.data.labels import Labels, natural_order
from fairfold.data.ragged import offsets_of
from fairfold.errors import FairfoldError

MAX_NODES = 100_000_000


@dataclass(frozen=True)
class Collection:
    graphs: Graphs
    labels: Labels
    repairs: dict[str, int]
    """How often each kind of repair was made."""
    choices: dict[str, str] = field(default_factory=dict)
    """What the reader settled by itself, such as the column of the labels."""


class Assembly:
    """Graphs whose nodes and edges are labelled with text."""

    def __init__(self) -> None:
        self.repairs: Counter[str] = Counter()
        self._sizes: list[int] = []
        self._nodes: list[str] = []
        self._ends: list[int] = []
        self._edges: list[str] = []

    def add(self, nodes: Sequence[str], edges: Iterable[tuple[int, int, str]]) -> None:
        """One graph. An edge is listed in either direction, by the positions of its nodes."""
        first = len(self._nodes)
        if first + len(nodes) > MAX_NODES:
            raise FairfoldError(f"there are more than {MAX_NODES:,} nodes.")
        self._sizes.append(len(nodes))
        self._nodes += nodes
        for one, other, name in edges:
            self._ends += first + one, first + other
            self._edges.append(name)

    def graphs(self) -> Graphs:
        node_names, node_labels = _coded(self._nodes)
        edge_names, edge_labels = _coded(self._edges)
        pairs = np.sort(np.array(self._ends, dtype=np.int32).reshape(-1, 2), axis=1)
        arcs = undirected(pairs, len(self._nodes), edge_labels)
        self.repairs["repeated edge lines merged"] = arcs.repeated
        self.repairs["repeated edge lines whose other labels were dropped"] = arcs.conflicting
        self.repairs["graphs without nodes kept"] = self._sizes.count(0)
        return Graphs(
            node_offsets=offsets_of(np.array(self._sizes)),
            arc_offsets=arcs.offsets,
            neighbours=arcs.neighbours,
            node_labels=node_labels,
            node_attributes=np.empty((len(self._nodes), 0)),
            edge_labels=edge_labels[arcs.rows],
            edge_attributes=np.empty((len(arcs.rows), 0)),
            node_names=node_names,
            edge_names=edge_names,
        )

    def finish(self, classes: Sequence[str], threshold: float | None, place: Place) -> Collection:
        """`classes` has a cell for each graph, which is empty if it has no class."""
        if not self._nodes:
            raise FairfoldError(f"{place(None)} holds no graph with a node.")
        graphs, labels = self.graphs(), classify_some(classes, threshold, place)
        if labels.classes:
            self.repairs["graphs without a class left out of the folds"] = len(labels) - len(
                labels.codes
            )
        return Collection(graphs, labels, dict(+self.repairs))


def _coded(names: Sequence[str]) -> tuple[tuple[str, ...], Array]:
    """The distinct names, and a column of positions among them; no column if all are empty."""
    if not any(names):
        return (), np.empty((len(names), 0), dtype=np.int32)
    distinct = tuple(sorted(set(names), key=natural_order))
    code = {name: position for position, name in enumerate(distinct)}
    return distinct, np.array([code[name] for name in names], dtype=np.int32)[:, None]
