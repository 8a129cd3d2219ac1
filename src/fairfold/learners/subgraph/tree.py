"""The part of gSpan's tree that has been explored, with the graphs that contain each pattern.

It holds no class labels, so it serves every round and every grid point. A search walks it, and
mines only where it has to go further. What is stored never changes what a search finds, visits or
counts against its budget: it is as if the whole tree were there.
"""

from typing import NamedTuple

import numpy as np

from fairfold.bundle import Array, Bundle
from fairfold.data.ragged import offsets_of, positions_of
from fairfold.jit import kernel
from fairfold.learners.subgraph import gspan
from fairfold.learners.subgraph.gspan import Miner, Pattern, TooManyEmbeddings

MAX_OCCURRENCES = 2**27
"""That one search may read, and that the tree keeps from one search to the next."""
MAX_EFFORT = 2**32
"""Arcs to scan for all the patterns that one search extends."""

_PARENT, _EDGES, _START, _STOP, _CHILD, _CHILDREN, _EFFORT = range(7)
_UNKNOWN, _BLOCKED = -1, -2
"""In place of the number of children."""
_DONE, _OUT_OF_NODES, _OUT_OF_WORK = -1, -2, -3
_TOP, _VISITED, _FOUND, _READ, _SCANNED, _BLOCKS = range(6)

_Bounds = tuple[float, float, float]
"""Σ c, the score to exceed, and the share of the best score to exceed."""


class Search(NamedTuple):
    nodes: Array
    """Those that were found, in the order of their codes. They hold until the next search."""
    scores: Array
    best: float
    """The greatest absolute score of any node that was visited."""
    visited: int
    edges: int
    """The largest patterns that it looked at."""
    limit: str | None
    """The one that kept the search from some of the tree: `max_nodes` or `embeddings`."""


class Tree:
    _nodes: Array
    """A row for each, with the root first. A node's children stand together."""
    _edges: Array
    """The last row of each node's code."""
    _graphs: Array
    _size: int
    _filled: int
    """How much of `_nodes` and of `_graphs` is in use."""
    _path: list[tuple[int, list[Pattern], int]]
    """From the root to the node that was expanded last, each with its children and its effort."""

    def __init__(self, miner: Miner, explored: Bundle | None = None) -> None:
        """`explored` is what `to_bundle` gave for the same miner."""
        self.miner = miner
        root = np.array([[0, 0, 0, 0, 0, _UNKNOWN, 0]])
        self._explored = explored or Bundle(
            {"nodes": root, "edges": np.zeros((1, 5), np.int32), "graphs": np.empty(0, np.uint32)}
        )
        self._forget()

    def to_bundle(self) -> Bundle:
        nodes, edges = self._nodes[: self._size], self._edges[: self._size]
        return Bundle({"nodes": nodes, "edges": edges, "graphs": self._graphs[: self._filled]})

    def stumps(
        self, costs: Array, above: float, share: float, max_nodes: int, edges: int | None = None
    ) -> Search:
        """Branch and bound for patterns with a large |2 Σ_{G ⊇ g} c − Σ c|, given each graph's c.

        It finds the best if that is `above` the threshold, and all that exceed a `share` of it.
        """
        bounds = (float(costs.sum()), float(above), float(share))
        found = self._within_budget(costs, bounds, max_nodes, edges or self.miner.max_edges)
        strong = np.abs(found.scores) > share * found.best
        return found._replace(nodes=found.nodes[strong], scores=found.scores[strong])

    def frequent(self, support: int, max_nodes: int) -> Search:
        """The patterns that are in at least `support` graphs. Their scores are those numbers."""
        halves, bounds = np.full(len(self.miner.graphs), 0.5), (0.0, support - 0.5, 0.0)
        return self._within_budget(halves, bounds, max_nodes, self.miner.max_edges)

    def code(self, node: int) -> Array:
        return np.asarray(self._edges[self._lineage(node)])

    def sizes(self, nodes: Array) -> Array:
        """In edges."""
        return np.asarray(self._nodes[nodes, _EDGES])

    def occurrences(self, nodes: Array) -> tuple[Array, Array]:
        """The graphs that contain each node's pattern, and where each node's graphs start."""
        spans = self._nodes[nodes, _START : _STOP + 1]
        positions = positions_of(spans.ravel(), 2 * np.arange(len(nodes)))
        return self._graphs[positions].astype(np.int32), offsets_of(spans[:, 1] - spans[:, 0])

    def _within_budget(self, costs: Array, bounds: _Bounds, max_nodes: int, edges: int) -> Search:
        """If the budget runs out, search up to the largest size for which it does not. The search
        that was cut short has seen only the first corner of the tree."""
        search, ended = self._search(costs, bounds, max_nodes, edges)
        if ended:
            return search
        fits = 1
        while fits + 1 < edges and self._search(costs, bounds, max_nodes, fits + 1)[1]:
            fits += 1
        return self._search(costs, bounds, max_nodes, fits)[0]._replace(limit=search.limit)

    def _search(
        self, costs: Array, bounds: _Bounds, max_nodes: int, edges: int
    ) -> tuple[Search, bool]:
        """With whether it came to its end."""
        if self._filled > MAX_OCCURRENCES or self._size > 4 * max_nodes:
            self._forget()
        counts, best = np.zeros(6, np.int64), np.zeros(1)
        budget = (edges, max_nodes, MAX_OCCURRENCES, MAX_EFFORT)
        stack, found = np.empty((edges + 1, 2), np.int64), np.empty((0, 2))
        node = 0
        while node >= 0:
            if self._nodes[node, _CHILDREN] == _UNKNOWN:
                self._expand(node)
            found = _with_room(found, self._size)
            node = _walk(
                self._nodes, self._graphs, costs, node, bounds, budget, stack, counts, best, found
            )
        limit = "embeddings" if counts[_BLOCKS] or node == _OUT_OF_WORK else None
        limit = "max_nodes" if node == _OUT_OF_NODES else limit
        (nodes, scores), visited = found[: counts[_FOUND]].T, int(counts[_VISITED])
        return Search(nodes.astype(int), scores, best.item(), visited, edges, limit), node == _DONE

    def _expand(self, node: int) -> None:
        try:
            _, children, effort = self._reach(node)
        except TooManyEmbeddings:
            self._nodes[node, _CHILDREN:] = _BLOCKED, gspan.MAX_EFFORT
            return
        first, edges = self._size, self._nodes.item(node, _EDGES) + 1
        self._nodes[node, _CHILD:] = first, len(children), effort
        self._size += len(children)
        self._nodes = _with_room(self._nodes, self._size)
        self._edges = _with_room(self._edges, self._size)
        for child, pattern in enumerate(children, start=first):
            start, self._filled = self._filled, self._filled + len(pattern.graphs)
            self._graphs = _with_room(self._graphs, self._filled)
            self._graphs[start : self._filled] = pattern.graphs
            self._nodes[child] = node, edges, start, self._filled, 0, _UNKNOWN, 0
            self._edges[child] = pattern.code[-1]

    def _reach(self, node: int) -> tuple[int, list[Pattern], int]:
        """Embeddings are kept only along the latest path, and found again for any other."""
        self._path = self._path or [(0, self.miner.roots(), 0)]
        lineage = self._lineage(node)
        for depth, step in enumerate(lineage, start=1):
            if depth == len(self._path) or self._path[depth][0] != step:
                del self._path[depth:]
                parent, siblings, _ = self._path[-1]
                pattern = siblings[step - self._nodes.item(parent, _CHILD)]
                self._path.append((step, *self.miner.extend(pattern)))
        return self._path[len(lineage)]

    def _lineage(self, node: int) -> list[int]:
        """From its first edge down to itself."""
        lineage = []
        while node:
            lineage.append(node)
            node = self._nodes.item(node, _PARENT)
        return lineage[::-1]

    def _forget(self) -> None:
        """Go back to what was explored at the start."""
        arrays = self._explored.arrays
        self._nodes, self._edges, self._graphs = (
            arrays[name].copy() for name in ("nodes", "edges", "graphs")
        )
        self._size, self._filled = len(self._nodes), len(self._graphs)
        self._path = []


def _with_room(array: Array, rows: int) -> Array:
    if rows <= len(array):
        return array
    larger = np.empty((rows + rows // 2, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


@kernel
def _walk(
    nodes: Array,
    graphs: Array,
    costs: Array,
    node: int,
    bounds: _Bounds,
    budget: tuple[int, int, int, int],
    stack: Array,
    counts: Array,
    best: Array,
    found: Array,
) -> int:
    """Go on with a depth-first search, down into `node`.

    Returns a node whose children must be mined before the search can go on, or why it has ended.
    `stack` has the range of siblings that are still to visit at each depth.
    """
    total, above, share = bounds
    max_edges, max_nodes, max_occurrences, max_effort = budget
    descend = True
    while True:
        if descend:
            if nodes[node, _CHILDREN] == _UNKNOWN:
                return node
            counts[_SCANNED] += nodes[node, _EFFORT]
            counts[_BLOCKS] += nodes[node, _CHILDREN] == _BLOCKED
            stack[counts[_TOP], 0] = nodes[node, _CHILD]
            stack[counts[_TOP], 1] = nodes[node, _CHILD] + nodes[node, _CHILDREN]
            counts[_TOP] += 1
        while counts[_TOP] and stack[counts[_TOP] - 1, 0] >= stack[counts[_TOP] - 1, 1]:
            counts[_TOP] -= 1
        if not counts[_TOP]:
            return _DONE
        if counts[_VISITED] == max_nodes:
            return _OUT_OF_NODES
        if counts[_READ] > max_occurrences or counts[_SCANNED] > max_effort:
            return _OUT_OF_WORK
        node = stack[counts[_TOP] - 1, 0]
        stack[counts[_TOP] - 1, 0] += 1

        inside = positive = 0.0
        for graph in graphs[nodes[node, _START] : nodes[node, _STOP]]:
            inside += costs[graph]
            positive += max(costs[graph], 0.0)
        counts[_VISITED] += 1
        counts[_READ] += nodes[node, _STOP] - nodes[node, _START]
        score = 2 * inside - total
        best[0] = max(best[0], abs(score))
        threshold = max(above, share * best[0])
        if abs(score) > threshold:
            found[counts[_FOUND], 0], found[counts[_FOUND], 1] = node, score
            counts[_FOUND] += 1
        # A larger pattern can lose all the graphs of one sign and keep all those of the other.
        bound = max(2 * positive - total, 2 * (positive - inside) + total)
        descend = nodes[node, _EDGES] < max_edges and bound > threshold
