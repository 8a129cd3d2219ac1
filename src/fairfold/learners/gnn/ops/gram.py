"""G = S Sᵀ for each graph, and what DiffPool computes from it. There is only a fast form.

G takes one symmetric product. All of its uses add to one gradient, which takes one product back to
S. Everything else is sparse, or as narrow as a hidden state.
"""

import numpy as np
from torch import nn

from fairfold.bundle import Array
from fairfold.jit import kernel
from fairfold.learners.gnn.engine.lifting import Counts
from fairfold.learners.gnn.engine.tape import Value, arrays_of
from fairfold.learners.gnn.ops.blas import BAND, add_product, write_gram
from fairfold.learners.gnn.ops.clusters import sum_neighbours
from fairfold.learners.gnn.ops.dense import product
from fairfold.learners.gnn.ops.links import quadratic


class Gram:
    """The matrices G of a batch. A is `edges`, and `offsets` says where each graph's rows start."""

    def __init__(self, s: Value, edges: Counts, offsets: Array) -> None:
        self._edges, self._offsets = edges, offsets
        self._flat = s.record(
            _grams(s.data, offsets), lambda g: _grams_backward(g, s.data, offsets, s.gradient())
        )

    def spread_product(self, z: Value, layer: nn.Linear) -> Value:
        """Return A G Z Wᵀ."""
        flat, edges, offsets = self._flat, self._edges, self._offsets
        weight, _, dweight, _ = arrays_of(layer)
        arguments = flat.data, z.data, weight, offsets
        x, result = _times(*arguments)

        def backward(grad: Array) -> None:
            grad = sum_neighbours(*edges, grad)
            _times_backward(grad, x, *arguments, flat.gradient(), z.gradient(), dweight)

        return flat.record(sum_neighbours(*edges, result), backward)

    def overlap(self, multiplicity: Array) -> Value:
        """Return ‖S Sᵀ‖² = ‖G‖², in which a row or column counts once for each of its nodes."""
        return quadratic(self._flat, _weighted(self._flat.data, multiplicity, self._offsets))

    def coarse_norm(self) -> Value:
        """Return ‖Sᵀ A S‖² = tr(A G A G)."""
        return quadratic(self._flat, _between_edges(self._flat.data, *self._edges, self._offsets))

    def trace(self) -> Value:
        """Return tr(Sᵀ A S) = tr(A G)."""
        flat, edges = self._flat, self._edges
        places, total = _trace(flat.data, *edges, self._offsets)

        def backward(grad: Array) -> None:
            _trace_backward(float(grad), places, edges.counts, flat.gradient())

        return flat.record(np.array(total), backward)


@kernel
def _starts(offsets: Array) -> Array:
    """Return where each graph's matrix starts in the flat array, and where the last one ends."""
    starts = np.zeros(len(offsets), np.int64)
    for graph in range(len(offsets) - 1):
        starts[graph + 1] = starts[graph] + (offsets[graph + 1] - offsets[graph]) ** 2
    return starts


@kernel
def _blocks(flat: Array, offsets: Array) -> list[tuple[int, int, Array]]:
    """Return each graph's first row, the row after its last, and its matrix as a view of `flat`."""
    blocks, at = [], 0
    for graph in range(len(offsets) - 1):
        start, stop = offsets[graph], offsets[graph + 1]
        size = stop - start
        blocks.append((start, stop, flat[at : at + size * size].reshape(size, size)))
        at += size * size
    return blocks


@kernel
def _grams(s: Array, offsets: Array) -> Array:
    flat = np.empty(_starts(offsets)[-1], s.dtype)
    for start, stop, gram in _blocks(flat, offsets):
        write_gram(s[start:stop], gram)
    return flat


@kernel
def _grams_backward(grad: Array, s: Array, offsets: Array, ds: Array) -> None:
    """Add (dG + dGᵀ) S to `ds`. The sum in brackets overwrites `grad`."""
    for start, stop, dgram in _blocks(grad, offsets):
        for first in range(0, len(dgram), BAND):
            last = min(first + BAND, len(dgram))
            for column in range(last):
                for row in range(max(first, column), last):
                    both = dgram[row, column] + dgram[column, row]
                    dgram[row, column] = dgram[column, row] = both
        add_product(dgram, s[start:stop], ds[start:stop])


@kernel
def _times(flat: Array, z: Array, weight: Array, offsets: Array) -> tuple[Array, Array]:
    """Return X = Z Wᵀ and G X."""
    x = product(z, weight)
    out = np.zeros_like(x)
    for start, stop, gram in _blocks(flat, offsets):
        add_product(gram, x[start:stop], out[start:stop])
    return x, out


@kernel
def _times_backward(
    grad: Array,
    x: Array,
    flat: Array,
    z: Array,
    weight: Array,
    offsets: Array,
    dflat: Array,
    dz: Array,
    dweight: Array,
) -> None:
    dx = np.zeros_like(x)
    for start, stop, gram in _blocks(flat, offsets):
        add_product(gram, grad[start:stop], dx[start:stop])
    for start, stop, dgram in _blocks(dflat, offsets):
        add_product(grad[start:stop], x[start:stop].T, dgram)
    add_product(dx.T, z, dweight)
    add_product(dx, weight, dz)


@kernel
def _weighted(flat: Array, multiplicity: Array, offsets: Array) -> Array:
    """Return M G M for the diagonal matrix M of the multiplicities."""
    out = flat.copy()
    for start, stop, block in _blocks(out, offsets):
        weights = multiplicity[start:stop]
        for row in range(len(block)):
            weight = flat.dtype.type(weights[row])
            for column in range(len(block)):
                block[row, column] *= weight * weights[column]
    return out


@kernel
def _between_edges(
    flat: Array, edge_offsets: Array, columns: Array, counts: Array, offsets: Array
) -> Array:
    """Return A G A, as A (A G)ᵀ."""
    out = flat.copy()
    for start, stop, block in _blocks(out, offsets):
        first, last = edge_offsets[start], edge_offsets[stop]
        own_offsets = edge_offsets[start : stop + 1] - first
        edges = own_offsets, columns[first:last] - np.int32(start), counts[first:last]
        transposed = sum_neighbours(*edges, block).T.copy()
        result = sum_neighbours(*edges, transposed)
        for row in range(len(block)):
            for column in range(len(block)):
                block[row, column] = result[row, column]
    return out


@kernel
def _trace(
    flat: Array, edge_offsets: Array, columns: Array, counts: Array, offsets: Array
) -> tuple[Array, float]:
    """Return the place of each entry of A in the flat array, and tr(A G)."""
    places, starts, total = np.empty(len(columns), np.int64), _starts(offsets), 0.0
    for graph in range(len(offsets) - 1):
        start, stop = offsets[graph], offsets[graph + 1]
        for row in range(start, stop):
            shift = starts[graph] + (row - start) * (stop - start) - start
            for entry in range(edge_offsets[row], edge_offsets[row + 1]):
                places[entry] = shift + columns[entry]
                total += np.float64(counts[entry]) * flat[places[entry]]
    return places, total


@kernel
def _trace_backward(grad: float, places: Array, counts: Array, dflat: Array) -> None:
    for entry in range(len(places)):
        dflat[places[entry]] += grad * counts[entry]
