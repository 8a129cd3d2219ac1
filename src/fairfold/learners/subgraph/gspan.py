"""gSpan (Yan and Han, 2002): each frequent connected subgraph once, as a tree of DFS codes.

A pattern has at least one edge. A graph contains it if it has a subgraph, induced or not, that is
isomorphic to it with equal labels.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fairfold.bundle import Array
from fairfold.data.graphs import Graphs
from fairfold.data.ragged import offsets_of, owners_of
from fairfold.learners.subgraph.codes import FROM, FROM_LABEL, TO, TO_LABEL
from fairfold.learners.subgraph.database import database, rarest_first
from fairfold.learners.subgraph.extension import Workspace, embed, extend

MAX_EDGES = 100
MAX_EMBEDDINGS = 2**24
"""Of all the children of one pattern."""
MAX_BYTES = 2**29
"""For the embeddings of a pattern and its ancestors."""
MAX_EFFORT = 2**29
"""Arcs to scan for the children of one pattern."""


class TooManyEmbeddings(Exception):  # noqa: N818
    """A pattern cannot be extended within the limits above."""


class Subgraph(NamedTuple):
    """A pattern in the data's own names. Each edge starts at a vertex that is reached already."""

    nodes: list[str]
    edges: list[tuple[int, int, str]]


class Brood(NamedTuple):
    """What the children of one pattern share."""

    embeddings: Array
    """The parent's."""
    fertile: Array
    held: int
    """Bytes, with those of the ancestors."""


class Pattern(NamedTuple):
    code: Array
    graphs: Array
    """Those that contain it, in order."""
    root: int
    steps: Array
    brood: Brood


class Miner:
    def __init__(
        self, graphs: Graphs, min_support: int, max_edges: int = MAX_EDGES, counted_from: int = 0
    ) -> None:
        """`graphs` are `labelled`. Support counts those from the position `counted_from` on."""
        self.graphs, self.max_edges = graphs, max_edges
        self._db = database(graphs, min_support, counted_from)
        self._work = Workspace.of(self._db, max_edges, MAX_EMBEDDINGS)
        self._node_names = [graphs.node_names[code] for code in rarest_first(graphs.node_labels)]
        self._edge_names = [graphs.edge_names[code] for code in rarest_first(graphs.edge_labels)]

    def mine(self, prune: Callable[[Pattern], bool] | None = None) -> Iterator[Pattern]:
        """In the order of their codes. Where `prune` holds, a pattern's descendants are skipped."""
        stack = self.roots()[::-1]
        while stack:
            yield (pattern := stack.pop())
            if len(pattern.code) < self.max_edges and not (prune and prune(pattern)):
                stack += reversed(self.extend(pattern)[0])

    def roots(self) -> list[Pattern]:
        """The single edges."""
        db = self._db
        sources = owners_of(db.arc_offsets)
        upward = db.kinds[db.arc_kinds] & 0xFFFFFFFF == db.roots[db.arc_roots, TO_LABEL]
        arcs = np.flatnonzero(upward)[np.argsort(db.arc_roots[upward], kind="stable")]
        steps = np.column_stack((sources[arcs], db.neighbours[arcs])).astype(np.uint32)
        starts = offsets_of(np.bincount(db.arc_roots[arcs], minlength=len(db.roots)))
        owners = db.owners.view(np.uint32)[sources[arcs]]
        nodes = np.arange(len(db.owners), dtype=np.uint32)[:, None]
        brood = Brood(nodes, np.ones(0, dtype=bool), held=0)
        return [
            Pattern(db.roots[root, None], np.unique(owners[a:b]), root, steps[a:b], brood)
            for root, (a, b) in enumerate(pairwise(starts))
        ]

    def extend(self, pattern: Pattern) -> tuple[list[Pattern], int]:
        """The patterns whose codes are one edge longer, and the arcs scanned to find them."""
        code, _, root, steps, brood = pattern
        held = brood.held + 4 * len(steps) * (brood.embeddings.shape[1] + 1)
        if held > MAX_BYTES:
            raise TooManyEmbeddings
        embeddings = embed(brood.embeddings, steps, code.item(-1, TO) > code.item(-1, FROM))
        final = len(code) + 1 == self.max_edges
        effort, codes, starts, graphs, steps, fertile = extend(
            self._db, self._work, code, root, embeddings, brood.fertile, final, MAX_EFFORT
        )
        if effort < 0:
            raise TooManyEmbeddings
        brood, bounds = Brood(embeddings, fertile, held + steps.nbytes), starts.tolist()
        children = [
            Pattern(codes[n], graphs[a[0] : b[0]], root, steps[a[1] : b[1]], brood)
            for n, (a, b) in enumerate(pairwise(bounds))
        ]
        return children, effort

    def subgraph(self, code: Array) -> Subgraph:
        rows = code.tolist()
        labels = [rows[0][FROM_LABEL], *(row[TO_LABEL] for row in rows if row[TO] > row[FROM])]
        return Subgraph(
            [self._node_names[label] for label in labels],
            [(u, v, self._edge_names[label]) for u, v, _, label, _ in rows],
        )
