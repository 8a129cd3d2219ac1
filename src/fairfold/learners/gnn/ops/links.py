"""DiffPool's link loss and its terms, in the fast form.

‖A − S Sᵀ‖² = ‖A‖² − 2 tr(Sᵀ A S) + ‖S Sᵀ‖²

Each term is summed over the graphs. Those sums are in float64, since the terms nearly cancel.
"""

import math

import numpy as np

from fairfold.bundle import Array
from fairfold.jit import kernel
from fairfold.learners.gnn.engine.tape import Value
from fairfold.learners.gnn.ops.blas import add_product, write_gram
from fairfold.learners.gnn.ops.clusters import Factors, sum_neighbours

TINY = 1e-15
"""The least squared distance. At zero, the distance would have no gradient."""


def link_loss(
    a_squared: Value, cross_term: Value, g_squared: Value, entries: float, dtype: np.dtype
) -> Value:
    """Return ‖A − S Sᵀ‖ / entries, from the three terms ‖A‖², tr(Sᵀ A S) and ‖S Sᵀ‖²."""
    squared = float(a_squared.data) - 2 * float(cross_term.data) + float(g_squared.data)
    norm = math.sqrt(max(squared, TINY))

    def backward(grad: Array) -> None:
        dsquared = float(grad) / (2 * norm * entries) if squared > TINY else 0.0
        for term, factor in ((a_squared, 1), (cross_term, -2), (g_squared, 1)):
            term.accumulate(np.array(factor * dsquared))

    return g_squared.record(np.array(norm / entries, dtype), backward)


def squared_norm(x: Value) -> Value:
    """Return ‖X‖², the sum of the squares of all entries."""
    return quadratic(x, x.data)


def trace(graph: Factors) -> Value:
    """Return tr(Tᵀ A T)."""
    return quadratic(graph.assignments, sum_neighbours(*graph.edges, graph.assignments.data))


def quadratic(x: Value, mapped: Array) -> Value:
    """Return the inner product of X and `mapped`, which is a symmetric linear map of X.

    The map counts as constant, so the gradient is 2 · `mapped`.
    """
    flat = mapped.ravel()
    return x.record(
        np.array(_inner(x.data.ravel(), flat)),
        lambda grad: _add_scaled(2 * float(grad), flat, x.gradient().ravel()),
    )


def overlap(s: Value, offsets: Array) -> Value:
    """Return ‖S Sᵀ‖². That equals ‖Sᵀ S‖², so each graph takes the smaller of the two matrices."""
    products, total = _smaller_grams(s.data, offsets)

    def backward(grad: Array) -> None:
        np.multiply(products, 4 * float(grad), out=products)
        _overlap_backward(products, s.data, offsets, s.gradient())

    return s.record(np.array(total), backward)


@kernel
def _smaller_grams(s: Array, offsets: Array) -> tuple[Array, float]:
    """Return each graph's S Sᵀ or Sᵀ S in one flat array, and the sum of its squares."""
    flat, at = np.empty(s.size, s.dtype), 0
    for graph in range(len(offsets) - 1):
        block = s[offsets[graph] : offsets[graph + 1]]
        size = min(block.shape)
        gram = flat[at : at + size * size].reshape(size, size)
        if len(block) == size:
            write_gram(block, gram)
        else:
            write_gram(block.T, gram)
        at += size * size
    return flat[:at], _inner(flat[:at], flat[:at])


@kernel
def _overlap_backward(flat: Array, s: Array, offsets: Array, ds: Array) -> None:
    at = 0
    for graph in range(len(offsets) - 1):
        start, stop = offsets[graph], offsets[graph + 1]
        size = min(stop - start, s.shape[1])
        gram = flat[at : at + size * size].reshape(size, size)
        if stop - start == size:
            add_product(gram, s[start:stop], ds[start:stop])
        else:
            add_product(s[start:stop], gram, ds[start:stop])
        at += size * size


@kernel
def _inner(a: Array, b: Array) -> float:
    """Return Σ a b. Partial sums are added in float64, since a long float32 sum would drift."""
    total = 0.0
    for start in range(0, len(a), 4096):
        total += np.dot(a[start : start + 4096], b[start : start + 4096])
    return total


@kernel
def _add_scaled(factor: float, x: Array, out: Array) -> None:
    scale = x.dtype.type(factor)
    for i in range(len(x)):
        out[i] += scale * x[i]
