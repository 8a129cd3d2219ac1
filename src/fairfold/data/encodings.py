"""Positional encodings of nodes. Each graph's depend on that graph alone, and ignore edge features.

They are rounded to 32 bits, so that nodes which are equal by symmetry get equal rows.
"""

from collections.abc import Iterator
from itertools import islice, pairwise

import numpy as np

from fairfold.bundle import Array
from fairfold.data.graphs import Graphs
from fairfold.data.ragged import owners_of
from fairfold.errors import FairfoldError
from fairfold.jit import kernel

MAX_LAPLACIAN_NODES = 10_000
_SAME_EIGENVALUE = 1e-9
_NEGLIGIBLE = 1e-6


def random_walks(graphs: Graphs, steps: int) -> Array:
    """Return each node's probabilities that a random walk from it is back after 1, 2... steps."""
    returns = np.zeros((graphs.nodes, steps))
    _walk(graphs.node_offsets, graphs.arc_offsets, graphs.neighbours, returns)
    return returns.astype(np.float32)


@kernel
def _walk(node_offsets: Array, arc_offsets: Array, neighbours: Array, returns: Array) -> None:
    """Follow the distribution of a walk from each node, and write its share at that node."""
    now, then = np.zeros(len(returns)), np.zeros(len(returns))
    for graph in range(len(node_offsets) - 1):
        first, end = node_offsets[graph], node_offsets[graph + 1]
        for start in range(first, end):
            now[first:end] = 0
            now[start] = 1
            for step in range(returns.shape[1]):
                then[first:end] = 0
                for node in range(first, end):
                    degree = arc_offsets[node + 1] - arc_offsets[node]
                    if now[node] and degree:
                        share = now[node] / degree
                        for arc in range(arc_offsets[node], arc_offsets[node + 1]):
                            then[neighbours[arc]] += share
                now, then = then, now
                returns[start, step] = now[start]


def laplacian_eigenvectors(graphs: Graphs, count: int) -> Array:
    """Return each graph's `count` lowest eigenvectors of I − D^-½ A D^-½, as columns of length 1.

    Those of the eigenvalue 0, which only mark the components, are skipped. A graph that has too few
    others gets columns of zeros.
    """
    if (largest := int(np.diff(graphs.node_offsets).max(initial=0))) > MAX_LAPLACIAN_NODES:
        raise FairfoldError(
            f"a graph has {largest:,} nodes, and Laplacian eigenvectors are for at most "
            f"{MAX_LAPLACIAN_NODES:,}. Use `random_walk`."
        )
    vectors, owners = np.zeros((graphs.nodes, count)), owners_of(graphs.arc_offsets)
    degrees = graphs.degrees
    weights = (degrees[owners] * degrees[graphs.neighbours]) ** -0.5
    for first, end in pairwise(graphs.node_offsets):
        arcs = slice(graphs.arc_offsets[first], graphs.arc_offsets[end])
        laplacian = np.diag(1.0 * (degrees[first:end] > 0))
        laplacian[owners[arcs] - first, graphs.neighbours[arcs] - first] -= weights[arcs]
        for column, vector in enumerate(islice(_eigenvectors(laplacian), count)):
            vectors[first:end, column] = vector
    return (vectors.round(10) + 0.0).astype(np.float32)  # Adding 0 turns -0 into 0.


def _eigenvectors(laplacian: Array) -> Iterator[Array]:
    """Yield the eigenvectors of positive eigenvalues in rising order, free of the solver's choices.

    An eigenspace's basis is the Gram-Schmidt one of the nodes' projections onto it, in node order.
    A vector is then negated if the sum of its cubes is negative.
    """
    values, vectors = np.linalg.eigh(laplacian)
    starts = np.flatnonzero(np.diff(values, prepend=0.0) > _SAME_EIGENVALUE)
    for start, end in pairwise([*starts, len(values)]):
        space = vectors[:, start:end]
        for _ in range(end - start):
            lengths = np.linalg.norm(space, axis=1)
            node = np.argmax(lengths > _NEGLIGIBLE)
            direction = space[node] / lengths[node]
            vector = space @ direction
            space = space - np.outer(vector, direction)
            yield -vector if (vector**3).sum() < -_NEGLIGIBLE else vector
