"""Which graphs contain which patterns, by backtracking that stops at the first embedding."""

from collections.abc import Sequence

import numpy as np

from fairfold.bundle import Array
from fairfold.data.graphs import Graphs
from fairfold.jit import kernel
from fairfold.learners.subgraph.gspan import Subgraph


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
            _match(adjacency, labels, owners, anchors, wanted, steps, row)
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
) -> None:
    """Try vertex 0 on each of the `anchors`. A step is an edge: two vertices and a label."""
    arc_offsets, neighbours, arc_labels = adjacency
    image, arcs = np.empty(len(wanted), np.int64), np.empty(len(steps), np.int64)
    for anchor in anchors:
        image[0], arcs[0], step = anchor, arc_offsets[anchor], 0
        while step >= 0 and not found[owners[anchor]]:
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
            if fits and step + 1 == len(steps):
                found[owners[anchor]] = True
            elif fits:
                step += 1
                arcs[step] = arc_offsets[image[steps[step, 0]]]
