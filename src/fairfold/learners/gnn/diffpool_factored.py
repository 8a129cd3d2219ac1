"""DiffPool's clusters in the fast form, which keeps their adjacency as a product of thin factors.

Let T be the product of the assignments S of all levels so far. The clusters then have the adjacency
Tᵀ A T. A is sparse, and T has a row for each distinct node of a graph: often fewer than clusters.
"""

from typing import Self

import numpy as np
from torch import nn

from fairfold.bundle import Array
from fairfold.jit import kernel
from fairfold.learners.gnn.engine.batches import Level
from fairfold.learners.gnn.engine.lifting import Counts
from fairfold.learners.gnn.engine.tape import Value
from fairfold.learners.gnn.ops import clusters as ops
from fairfold.learners.gnn.ops import links, maxima
from fairfold.learners.gnn.ops.blocks import narrow_result, widen
from fairfold.learners.gnn.ops.dense import transform
from fairfold.learners.gnn.ops.gram import Gram
from fairfold.learners.gnn.ops.sparse import aggregate, take


class FactoredClusters:
    """Graphs of clusters with the adjacency Tᵀ A T and the features Sᵀ Z.

    `features` is Sᵀ Z if `is_multiplied`. If not, T is S, and `features` is Z, which has fewer
    rows. Each of them is then multiplied by the number of nodes that it stands for.
    `gram` has G = S Sᵀ, if T is S and G is the cheaper way to the link loss.
    """

    def __init__(
        self, factors: ops.Factors, features: Value, is_multiplied: bool, gram: Gram | None = None
    ) -> None:
        self._factors, self._gram = factors, gram
        self._features, self._is_multiplied = features, is_multiplied
        self._graphs, clusters = len(factors.offsets) - 1, len(factors.degrees.data)
        self._ones, self._rows = np.ones(clusters), np.arange(clusters, dtype=np.int32)

    @classmethod
    def of_nodes(
        cls, level: Level, s: Value, u: Value, third: nn.Linear, is_last: bool
    ) -> tuple[Self, Value]:
        """Pool the rows of `level`. Return the clusters and the link loss."""
        offsets, rows, counts = level.members
        multiplicity = counts.astype(np.float64)
        if len(rows) > len(s.data):  # A graph that is twice in the batch needs its rows twice.
            s, u = take(s, rows), take(u, rows)
        *matrix, arcs, entries, gram_size = _edges_by_graph(*level.members, *level.neighbours)
        factors = ops.factors(s, Counts(*matrix), offsets)

        # For each graph, G takes rows² × clusters multiplications, and Sᵀ S rows × clusters².
        # A further level needs ‖Sᵀ A S‖², which G gives as well, and which costs twice Sᵀ S.
        if gram_size <= (1 if is_last else 3) * s.data.size:
            gram = Gram(s, factors.edges, offsets)
            terms = gram.trace(), gram.overlap(counts)
        else:
            weighted = ops.scale_rows(s, np.sqrt(multiplicity))
            gram, terms = None, (links.trace(factors), links.overlap(weighted, offsets))
        link = links.link_loss(Value(np.array(arcs)), *terms, max(entries, 1), s.data.dtype)

        u, is_multiplied = ops.scale_rows(u, multiplicity), len(factors.degrees.data) <= len(rows)
        features = widen(ops.pool(s, u, offsets) if is_multiplied else u, third)
        return cls(factors, features, is_multiplied, gram), link

    def pool(self, s: Value, u: Value, third: nn.Linear, is_last: bool) -> tuple[Self, Value]:
        t, edges, offsets, _ = self._factors
        clusters = t.data.shape[1]
        starts = np.arange(len(offsets)) * clusters
        # With T′ = T S, the next adjacency Sᵀ (Tᵀ A T) S is T′ᵀ A T′: one dense product.
        factors = ops.factors(ops.unpool(t, s, offsets), edges, offsets)
        terms = self._squared_norm(), links.trace(factors), links.overlap(s, starts)
        link = links.link_loss(*terms, self._graphs * clusters**2, s.data.dtype)
        return type(self)(factors, widen(ops.pool(s, u, starts), third), is_multiplied=True), link

    def convolve_features(self, layer: nn.Linear) -> Value:
        factors, z = self._factors, self._features
        if self._is_multiplied:
            return self.convolve(z, layer)
        if self._gram:  # Sᵀ A S (Sᵀ Z) Wᵀ = Sᵀ (A G Z Wᵀ), with no cluster inside the brackets.
            return ops.collect(self._gram.spread_product(z, layer), factors)
        return self._mean(ops.pool(factors.assignments, transform(z, layer), factors.offsets))

    def convolve(self, h: Value, layer: nn.Linear) -> Value:
        return ops.collect(ops.spread_product(h, self._factors, layer), self._factors)

    def multiplicity(self, step: int) -> Array:
        return self._ones

    def narrow_result(self, h1: Value, h2: Value) -> Value:
        return narrow_result(h1, h2, self._mean(h2), (self._rows, self._rows))

    def maximum_of_features(self) -> Value:
        if self._is_multiplied:
            return maxima.maximum(self._features, self._graphs)
        s, _, offsets, _ = self._factors
        return maxima.maximum_of_pooled(s, self._features, offsets)

    def maximum(self, u: Value, third: nn.Linear) -> Value:
        return maxima.maximum_of_widened(u, third, self._graphs)

    def _mean(self, h: Value) -> Value:
        return ops.collect(ops.spread(h, self._factors), self._factors)

    def _squared_norm(self) -> Value:
        """Return ‖Tᵀ A T‖², summed over the graphs."""
        if self._gram:
            return self._gram.coarse_norm()
        t, edges, offsets, _ = self._factors
        return links.squared_norm(ops.pool(t, aggregate(t, edges), offsets))


@kernel
def _edges_by_graph(
    offsets: Array,
    rows: Array,
    multiplicity: Array,
    edge_offsets: Array,
    columns: Array,
    counts: Array,
) -> tuple[Array, Array, Array, float, float, int]:
    """Return A with a row and a column for each entry of `rows`, as offsets, columns and counts.

    They are followed by the sums over the graphs of arcs, of nodes² and of rows².
    """
    new_offsets = np.zeros(len(rows) + 1, np.int64)
    for at, row in enumerate(rows):
        new_offsets[at + 1] = new_offsets[at] + edge_offsets[row + 1] - edge_offsets[row]
    new_columns = np.empty(new_offsets[-1], columns.dtype)
    new_counts = np.empty(new_offsets[-1], counts.dtype)
    arcs, entries, pairs = 0.0, 0.0, 0
    for graph in range(len(offsets) - 1):
        nodes = 0.0
        for at in range(offsets[graph], offsets[graph + 1]):
            row = rows[at]
            for entry in range(new_offsets[at], new_offsets[at + 1]):
                source = edge_offsets[row] + entry - new_offsets[at]
                # A graph's rows are consecutive, so its columns move as far as its rows.
                new_columns[entry], new_counts[entry] = columns[source] + at - row, counts[source]
                arcs += counts[source]
            nodes += multiplicity[at]
        entries, pairs = entries + nodes**2, pairs + (offsets[graph + 1] - offsets[graph]) ** 2
    return new_offsets, new_columns, new_counts, arcs, entries, pairs
