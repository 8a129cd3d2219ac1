"""Which graphs contain which patterns, by backtracking that stops at the first embedding."""

from collections.abc import Sequence

import numpy as np

from fairfold.bundle import Array
from fairfold.data.graphs import Graphs
from fairfold.errors import FairfoldError
from fairfold.jit import kernel
from fairfold.learners.subgraph.gspan import Subgraph

MAX_EFFORT = 2**30
"""Arcs to try for one pattern in all the graphs."""
_HUB = 5
"""From this degree on, a node's neighbours are counted before any is tried."""


def containing(graphs: Graphs, patterns: Sequence[Subgraph]) -> Array:
    """A row for each pattern and a column for each of the `labelled` graphs."""
    node_code = {name: code for code, name in enumerate(graphs.node_names)}
    edge_code = {name: code for code, name in enumerate(graphs.edge_names)}
    labels, arc_labels = (
        np.array(table[:, 0]) for table in (graphs.node_labels, graphs.edge_labels)
    )
    by_label = np.argsort(labels, kind="stable")
    starts = np.searchsorted(labels[by_label], np.arange(len(node_code) + 1))
    owners = np.searchsorted(graphs.node_offsets, np.arange(graphs.nodes), side="right") - 1
    adjacency = (graphs.arc_offsets, graphs.neighbours, arc_labels)

    found = np.zeros((len(patterns), len(graphs)), dtype=bool)
    for row, (nodes, edges) in zip(found, patterns, strict=True):
        wanted = np.array([node_code.get(name, -1) for name in nodes])
        steps = np.array([(u, v, edge_code.get(name, -1)) for u, v, name in edges])
        if (first := wanted[0]) >= 0:
            anchors = by_label[starts[first] : starts[first + 1]]
            if not _match(adjacency, labels, owners, anchors, wanted, steps, row, MAX_EFFORT):
                raise FairfoldError(
                    f"a graph has too many near matches of a pattern with {len(edges)} edges to "
                    "tell if it has a true one. Hubs and cliques do that. Lower `max_edges`."
                )
    return found


@kernel
def _match(
    adjacency: tuple[Array, Array, Array],
    labels: Array,
    owners: Array,
    anchors: Array,
    wanted: Array,
    steps: Array,
    found: Array,
    effort: int,
) -> bool:
    """Try vertex 0 on each of the `anchors`. A step is an edge: two vertices and a label.

    Returns whether the `effort` was enough.
    """
    arc_offsets, neighbours, arc_labels = adjacency
    image, arcs = np.empty(len(wanted), np.int64), np.empty(len(steps), np.int64)
    for anchor in anchors:
        image[0], arcs[0], step = anchor, arc_offsets[anchor], 0
        if found[owners[anchor]] or not _has_room(adjacency, labels, wanted, steps, 0, anchor):
            continue
        while step >= 0 and not found[owners[anchor]]:
            if (effort := effort - 1) < 0:
                return False
            u, v, arc = steps[step, 0], steps[step, 1], arcs[step]
            if arc == arc_offsets[image[u] + 1]:
                step -= 1
                continue
            arcs[step] += 1
            node = neighbours[arc]
            fits = arc_labels[arc] == steps[step, 2] and labels[node] == wanted[v]
            if fits and v < u:
                fits = node == image[v]
            elif fits:
                image[v] = node
                for earlier in range(v):
                    fits &= image[earlier] != node
                if fits and arc_offsets[node + 1] - arc_offsets[node] >= _HUB:
                    fits = _has_room(adjacency, labels, wanted, steps, v, np.int64(node).item())
                    effort -= arc_offsets[node + 1] - arc_offsets[node]
            if fits and step + 1 == len(steps):
                found[owners[anchor]] = True
            elif fits:
                step += 1
                arcs[step] = arc_offsets[image[steps[step, 0]]]
    return True


@kernel
def _has_room(
    adjacency: tuple[Array, Array, Array],
    labels: Array,
    wanted: Array,
    steps: Array,
    vertex: int,
    node: int,
) -> bool:
    """Whether `node` has as many edges of each kind as lead from `vertex` to new vertices."""
    arc_offsets, neighbours, arc_labels = adjacency
    for step in range(len(steps)):
        if steps[step, 0] == vertex < steps[step, 1]:
            edge_label, label, spare = steps[step, 2], wanted[steps[step, 1]], 0
            for arc in range(arc_offsets[node], arc_offsets[node + 1]):
                spare += arc_labels[arc] == edge_label and labels[neighbours[arc]] == label
            for other in range(step + 1):
                alike = steps[other, 2] == edge_label and wanted[steps[other, 1]] == label
                spare -= alike and steps[other, 0] == vertex < steps[other, 1]
            if spare < 0:
                return False
    return True
