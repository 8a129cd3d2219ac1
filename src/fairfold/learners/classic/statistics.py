"""A graph's topology as a row of numbers, after the Local Topological Profile.

Adamczyk and Czech (ICCS 2023) take the degrees around each node, and each edge's betweenness,
Jaccard index and local degree score. Here clustering, cores and distances join them. Quantiles and
fixed bins stand in for histograms over the data's range, so a row depends on its own graph alone.
"""

import numpy as np

from fairfold.bundle import Array
from fairfold.data.graphs import Graphs
from fairfold.data.ragged import offsets_of, owners_of
from fairfold.learners.classic import topology

_QUANTILES = np.array([0, 0.1, 0.25, 0.5, 0.75, 0.9, 1])
_DEGREE_BINS = np.array([0, 1, 2, 3, 4, 5, 6, 7, 8, 11, 16, 23, 32, 45, 64, 128, 256, np.inf])
_DECIMALS = 6
"""Beyond them a sum depends on the order of the nodes."""


def profiles(graphs: Graphs) -> Array:
    rows = [_profile(*_simple(graphs, graph)) for graph in range(len(graphs))]
    return np.array(rows).round(_DECIMALS).astype(np.float32)


def _simple(graphs: Graphs, graph: int) -> tuple[Array, Array]:
    """Its own lists of neighbours, without self-loops."""
    first, end = graphs.node_offsets[graph : graph + 2]
    offsets = graphs.arc_offsets[first : end + 1]
    tails, heads = owners_of(offsets), graphs.neighbours[offsets[0] : offsets[-1]] - first
    degrees = np.bincount(tails[tails != heads], minlength=end - first)
    return offsets_of(degrees), heads[tails != heads].astype(np.uint32)


def _profile(offsets: Array, heads: Array) -> Array:
    degrees, tails, size = np.diff(offsets), owners_of(offsets), len(offsets) - 1
    common = topology.common_neighbours(offsets, heads)
    load, reached, total, farthest = topology.shortest_paths(offsets, heads)
    near, far, pairs = degrees[tails], degrees[heads], max(size * (size - 1), 1)

    def mean_around(values: Array) -> Array:
        return np.asarray(np.bincount(tails, values, size) / degrees.clip(min=1))

    ranked = np.sort(tails * size - far)  # Each node's neighbours, by falling degree.
    greatest, least = np.zeros((2, size))
    linked = np.flatnonzero(degrees)
    greatest[linked] = linked * size - ranked[offsets[linked]]
    least[linked] = linked * size - ranked[offsets[linked + 1] - 1]
    mean = mean_around(far)
    of_nodes = [
        degrees,
        least,
        greatest,
        mean,
        np.sqrt(mean_around((far - mean[tails]) ** 2)),
        mean_around(common) / (degrees - 1).clip(min=1),  # Clustering.
        topology.core_numbers(offsets, heads),
        total / reached.clip(min=1),
        farthest,
        (np.bincount(tails, load, size) - reached) / pairs,  # Betweenness.
    ]

    rank = 1 + np.searchsorted(ranked, tails * size - far) - offsets[tails]
    score = 1 - np.log(rank) / np.log(near.clip(min=2))
    score = np.maximum(score, score[np.argsort(heads, kind="stable")])  # Of an arc and its reverse.
    of_edges = [2 * load / pairs, common / (near + far - common), score]

    bins = np.histogram(degrees, _DEGREE_BINS)[0]
    components, largest = (1 / (1 + reached)).sum(), reached.max(initial=0) + 1
    whole = [size, len(heads) / 2, len(heads) / pairs, common.sum() / 6, components]
    whole += [largest / max(size, 1), len(heads) / 2 - size + components, _correlation(near, far)]
    summaries = _summaries(np.array(of_nodes)), _summaries(np.array(of_edges)[:, tails < heads])
    return np.concatenate((whole, bins, bins / max(size, 1), *summaries))


def _summaries(values: Array) -> Array:
    """The mean, the deviation and the quantiles of each row."""
    ordered = np.sort(values, axis=1) if values.size else np.zeros((len(values), 1))
    quantiles = ordered[:, (_QUANTILES * (ordered.shape[1] - 1)).round().astype(int)]
    return np.column_stack((ordered.mean(axis=1), ordered.std(axis=1), quantiles)).ravel()


def _correlation(near: Array, far: Array) -> float:
    """Of the degrees at the two ends of an edge. It is 0 where they never vary."""
    if not len(near) or not near.var():
        return 0
    return float(((near - near.mean()) * (far - near.mean())).mean() / near.var())
