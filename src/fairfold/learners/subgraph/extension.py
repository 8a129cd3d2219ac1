"""gSpan's inner loop: all ways to add one edge to a pattern, in one pass over its embeddings.

An embedding is a row with the node that each vertex of the pattern lies on. An edge is added
either backward, from the last vertex to its path from vertex 0, or forward, from that path to a new
vertex. Such an extension has a key, `slot * len(kinds) + kind`, in the order of the new codes.
"""

from typing import NamedTuple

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
    for row in range(len(steps)):
        for vertex in range(width):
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
    labels, sources, least_forward, least_backward = _openings(db.kinds, code, fertile, size)
    effort, found, seen = _scan(
        db, work, root, embeddings, sources, least_forward, least_backward, final, max_effort
    )

    tally, keys = work.tally, work.keys[:seen]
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
            _append(code, (u, v, labels[u], kind >> 32, kind & 0xFFFFFFFF), codes[count])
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
    for index in range(found if count else 0):
        key, node = work.found[index, _KEY], work.found[index, _NODE]
        if tally[key, _SUPPORT]:
            if tally[key, _LATEST] != db.owners[node] + 1:
                tally[key, _LATEST] = db.owners[node] + 1
                graphs[tally[key, _GRAPHS]] = db.owners[node]
                tally[key, _GRAPHS] += 1
            if not final:
                place = tally[key, _EMBEDDINGS]
                steps[place, 0], steps[place, 1] = work.found[index, _ROW], node
                tally[key, _EMBEDDINGS] += 1
    for key in keys:
        for column in range(4):
            tally[key, column] = 0
    return effort, codes[:count], starts[: count + 1], graphs, steps, still_fertile


@kernel
def _openings(
    kinds: Array, code: Array, fertile: Array, size: int
) -> tuple[Array, Array, Array, Array]:
    """The labels, the vertices to extend from, and the least kind of edge from and back to each.

    An edge below the one by which the path leaves a vertex would have been taken before it.
    """
    labels, sources = np.empty(size, np.int64), np.empty(size, np.uint32)
    forward, backward = np.zeros(size, np.int32), np.empty(size, np.int32)
    for edge in range(len(code)):
        for end, label in ((FROM, FROM_LABEL), (TO, TO_LABEL)):
            labels[code[edge, end]], backward[code[edge, end]] = code[edge, label], len(kinds)
    last = reached = sources[0] = size - 1
    closed = code[-1, TO] if code[-1, TO] < code[-1, FROM] else -1
    count = 1
    for edge in range(len(code) - 1, -1, -1):
        u, v, edge_label = code[edge, FROM], code[edge, TO], code[edge, EDGE_LABEL]
        if u < v and v == reached:
            reached = sources[count] = u
            count += u >= len(fertile) or fertile[u]
            forward[u] = _rank(kinds, kind_of(edge_label, labels[v]))
            if v != last and u > closed:
                backward[u] = _rank(kinds, kind_of(edge_label + (labels[last] < labels[v]), 0))
    return labels, sources[:count], forward, backward


@kernel
def _scan(
    db: Database,
    work: Workspace,
    root: int,
    embeddings: Array,
    sources: Array,
    least_forward: Array,
    least_backward: Array,
    final: bool,
    max_effort: int,
) -> tuple[int, int, int]:
    """Fill the workspace. Returns the arcs scanned or -1, and the counts of rows and keys."""
    vertex, found, tally, keys = work
    size, kinds = embeddings.shape[1], len(db.kinds)
    effort, rows, seen = np.int64(0), 0, 0
    for row in range(len(embeddings)):
        for v in range(size):
            vertex[embeddings[row, v]] = v
        graph = db.owners[embeddings[row, 0]]
        for u in sources:
            node = embeddings[row, u]
            first, stop = np.uint64(db.arc_offsets[node]), np.uint64(db.arc_offsets[node + 1])
            effort += np.int64(stop - first)
            if effort > max_effort or rows + np.int64(stop - first) > len(found):
                return -1, rows, seen
            for arc in range(first, stop):
                neighbour, kind = np.uint32(db.neighbours[arc]), db.arc_kinds[arc]
                v = vertex[neighbour]  # Stale unless this embedding confirms it.
                if v < size and embeddings[row, v] == neighbour:
                    if u != size - 1 or kind < least_backward[v]:
                        continue
                    slot = np.int64(v)
                elif kind < least_forward[u]:
                    continue
                else:
                    slot = 2 * size - 1 - np.int64(u)
                if db.arc_roots[arc] < root:
                    continue
                key = np.uint32(slot * kinds + kind)
                if tally[key, _LATEST] != graph + 1:
                    if tally[key, _LATEST] == 0:
                        keys[seen] = key
                        seen += 1
                    tally[key, _LATEST] = graph + 1
                    tally[key, _SUPPORT] += graph >= db.counted_from
                    tally[key, _GRAPHS] += 1
                elif final:
                    continue
                tally[key, _EMBEDDINGS] += 1
                found[rows, _KEY], found[rows, _ROW], found[rows, _NODE] = key, row, neighbour
                rows += 1
    return int(effort), rows, seen


@kernel
def _append(code: Array, edge: tuple[int, ...], longer: Array) -> None:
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
