"""gSpan's inner loop: all ways to add one edge to a pattern, in one pass over its embeddings.

An embedding is a row with the node that each vertex of the pattern lies on. An edge is added
either backward, from the last vertex to its path from vertex 0, or forward, from that path to a new
vertex. Such an extension has a key, `slot * len(kinds) + kind`, in the order of the new codes.
"""

from typing import Any, NamedTuple

import numpy as np

from fairfold.bundle import Array
from fairfold.jit import kernel
from fairfold.learners.subgraph.codes import (
    EDGE_LABEL,
    FROM,
    FROM_LABEL,
    TO,
    TO_LABEL,
    is_least,
    kind_of,
)
from fairfold.learners.subgraph.database import Database

_KEY, _ROW, _NODE = range(3)
_LATEST, _SUPPORT, _GRAPHS, _EMBEDDINGS = range(4)
_LABEL, _DEGREE, _FORWARD, _BACKWARD = range(4)


class Workspace(NamedTuple):
    """Only the pages that get used take memory."""

    vertex: Array
    """For each node, the vertex that last lay on it."""
    found: Array
    """A row for each embedding of an extension: its key, the row it extends, and its new node."""
    tally: Array
    """For each key: its latest graph plus one, its support, and its counts. Zero between calls."""
    keys: Array
    """Those that were seen."""

    @classmethod
    def of(cls, db: Database, max_edges: int, max_embeddings: int) -> "Workspace":
        keys = 2 * (max_edges + 1) * len(db.kinds)
        return cls(
            np.zeros(len(db.owners), np.uint32),
            np.empty((max_embeddings, 3), np.uint32),
            np.zeros((keys, 4), np.int32),
            np.empty(keys, np.int64),
        )


@kernel
def embed(parent: Array, steps: Array, forward: bool) -> Array:
    """A pattern's embeddings, from its parent's and the row and new node of each of its own."""
    width = parent.shape[1]
    embeddings = np.empty((len(steps), width + forward), np.uint32)
    for row in range(np.uint64(len(steps))):
        for vertex in range(np.uint64(width)):
            embeddings[row, vertex] = parent[steps[row, 0], vertex]
        if forward:
            embeddings[row, width] = steps[row, 1]
    return embeddings


@kernel
def extend(
    db: Database,
    work: Workspace,
    code: Array,
    root: int,
    embeddings: Array,
    fertile: Array,
    final: bool,
    max_effort: int,
) -> tuple[int, Array, Array, Array, Array, Array]:
    """The frequent children of `code` that are least codes themselves, in order.

    `fertile` marks the vertices from which the parent had a frequent forward edge, for no other
    can have one now. `final` children will not be extended, and get no embeddings.

    Returns the arcs scanned, negative if a limit was passed; the children's codes; where each one's
    graphs and steps start; those graphs; those steps, as `embed` takes them; and their `fertile`.
    """
    size, kinds = embeddings.shape[1], len(db.kinds)
    vertices, sources = _openings(db.kinds, code, fertile, size)
    effort, rows, seen = _scan(db, work, root, embeddings, vertices, sources, final, max_effort)

    owners, found, tally, keys = db.owners, work.found, work.tally, work.keys[:seen]
    _sort(keys)
    codes = np.empty((seen, len(code) + 1, 5), np.int32)
    starts = np.zeros((seen + 1, 2), np.int64)
    still_fertile = np.zeros(size, np.bool_)
    count = 0
    for key in keys:
        slot, kind = key // kinds, db.kinds[key % kinds]
        u, v = (size - 1, slot) if slot < size else (2 * size - 1 - slot, size)
        is_child = effort >= 0 and tally[key, _SUPPORT] >= db.min_support
        if is_child:
            still_fertile[u] |= v > u
            _append(
                code,
                (u, v, np.int64(vertices[u, _LABEL]), kind >> 32, kind & 0xFFFFFFFF),
                codes[count],
            )
            is_child = is_least(codes[count], size + (v > u))
        starts[count + 1, 0] = starts[count, 0] + tally[key, _GRAPHS]
        starts[count + 1, 1] = starts[count, 1] + (0 if final else tally[key, _EMBEDDINGS])
        # From here on the tally holds the places to write to.
        tally[key, _LATEST], tally[key, _SUPPORT] = 0, is_child
        tally[key, _GRAPHS], tally[key, _EMBEDDINGS] = starts[count, 0], starts[count, 1]
        count += is_child

    graphs, steps = (
        np.empty(starts[count, 0], np.uint32),
        np.empty((starts[count, 1], 2), np.uint32),
    )
    for index in range(rows if count else 0):
        key, node = found[index, _KEY], found[index, _NODE]
        if tally[key, _SUPPORT]:
            if tally[key, _LATEST] != owners[node] + 1:
                tally[key, _LATEST] = owners[node] + 1
                graphs[tally[key, _GRAPHS]] = owners[node]
                tally[key, _GRAPHS] += 1
            if not final:
                place = np.uint32(tally[key, _EMBEDDINGS])
                steps[place, 0], steps[place, 1] = found[index, _ROW], node
                tally[key, _EMBEDDINGS] += 1
    for key in keys:
        for column in range(4):
            tally[key, column] = 0
    return effort, codes[:count], starts[: count + 1], graphs, steps, still_fertile


@kernel
def _openings(kinds: Array, code: Array, fertile: Array, size: int) -> tuple[Array, Array]:
    """A row for each vertex, and the vertices to extend from.

    A row has the label, the degree, and the least kind of a new edge from the vertex and back to
    it. An edge below the one by which the path leaves a vertex would have been taken before it.
    """
    vertices, sources = np.zeros((size, 4), np.int32), np.empty(size, np.uint32)
    for edge in range(len(code)):
        for end, label in ((FROM, FROM_LABEL), (TO, TO_LABEL)):
            vertices[code[edge, end], _LABEL] = code[edge, label]
            vertices[code[edge, end], _DEGREE] += 1
            vertices[code[edge, end], _BACKWARD] = len(kinds)
    last = reached = sources[0] = size - 1
    closed = code[-1, TO] if code[-1, TO] < code[-1, FROM] else -1
    count = 1
    for edge in range(len(code) - 1, -1, -1):
        u, v, edge_label = code[edge, FROM], code[edge, TO], code[edge, EDGE_LABEL]
        if u < v and v == reached:
            reached = sources[count] = u
            count += u >= len(fertile) or fertile[u]
            vertices[u, _FORWARD] = _rank(kinds, kind_of(edge_label, vertices[v, _LABEL]))
            if v != last and u > closed:
                least_label = edge_label + (vertices[last, _LABEL] < vertices[v, _LABEL])
                vertices[u, _BACKWARD] = _rank(kinds, kind_of(least_label, 0))
    return vertices, sources[:count]


@kernel
def _scan(
    db: Database,
    work: Workspace,
    root: int,
    embeddings: Array,
    vertices: Array,
    sources: Array,
    final: bool,
    max_effort: int,
) -> tuple[int, int, int]:
    """Fill the workspace. Returns the arcs scanned or -1, and the counts of rows and keys.

    Indices are unsigned, since numba tests any other for being negative. The arrays leave their
    tuples before the loop, since it counts a reference for each access.
    """
    vertex, found, tally, keys = work
    owners, arc_offsets, neighbours, arc_kinds, arc_roots, _, _, _, counted_from = db
    size, kinds = embeddings.shape[1], len(db.kinds)
    effort, rows, seen = 0, np.uint64(0), 0
    for row in range(np.uint64(len(embeddings))):
        for v in range(np.uint64(size)):
            vertex[embeddings[row, v]] = v
        graph = owners[embeddings[row, 0]]
        for source in range(len(sources)):
            u = sources[source]
            node = embeddings[row, u]
            first, stop = arc_offsets[node], arc_offsets[node + np.uint32(1)]
            if stop - first == vertices[u, _DEGREE]:
                continue
            effort += stop - first
            if effort > max_effort or np.int64(rows) + stop - first > len(found):
                return -1, 0, seen
            for arc in range(np.uint64(first), np.uint64(stop)):
                neighbour, kind = np.uint32(neighbours[arc]), arc_kinds[arc]
                v = vertex[neighbour]  # Stale unless this embedding confirms it.
                inside = embeddings[row, v if v < size else u] == neighbour
                backward = vertices[v if inside else u, _BACKWARD] if u == size - 1 else kinds
                least = backward if inside else vertices[u, _FORWARD]
                if (kind < least) | (arc_roots[arc] < root):
                    continue
                slot = np.int64(v) if inside else 2 * size - 1 - np.int64(u)
                key = np.uint32(slot * kinds + kind)
                is_new = tally[key, _LATEST] != graph + 1
                if tally[key, _LATEST] == 0:
                    keys[seen] = key
                    seen += 1
                tally[key, _LATEST] = graph + 1
                tally[key, _SUPPORT] += is_new & (graph >= counted_from)
                tally[key, _GRAPHS] += is_new
                tally[key, _EMBEDDINGS] += 1
                found[rows, _KEY], found[rows, _ROW], found[rows, _NODE] = key, row, neighbour
                rows += np.uint64(is_new | (not final))
    return effort, np.int64(rows).item(), seen


@kernel
def _append(code: Array, edge: tuple[Any, ...], longer: Array) -> None:
    for column in range(5):
        for row in range(len(code)):
            longer[row, column] = code[row, column]
        longer[len(code), column] = edge[column]


# numba takes seconds to compile np.searchsorted and np.sort, and a first run would wait for it.


@kernel
def _rank(ordered: Array, value: int) -> int:
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ordered[middle] < value else (low, middle)
    return low


@kernel
def _sort(values: Array) -> None:
    """Shell's method."""
    gap = len(values)
    while gap > 1:
        gap = gap // 3 + 1
        for end in range(gap, len(values)):
            value, place = values[end], end
            while place >= gap and values[place - gap] > value:
                values[place] = values[place - gap]
                place -= gap
            values[place] = value
