"""Products between rows and their soft clusters, taken graph by graph.

These operations have only a fast form. Together they compute what `diffpool_dense` defines.

S has a column for each cluster, and `offsets` says where each graph's rows start in it. A state of
the clusters has the same number of rows for every graph, one graph after another.
"""

from typing import NamedTuple

import numpy as np
from torch import nn

from fairfold.bundle import Array
from fairfold.jit import kernel
from fairfold.learners.gnn.engine.lifting import Counts
from fairfold.learners.gnn.engine.tape import Value, arrays_of
from fairfold.learners.gnn.ops.blas import add_product, matmul
from fairfold.learners.gnn.ops.dense import product
from fairfold.learners.gnn.ops.sparse import multiply


class Factors(NamedTuple):
    """The adjacency Tᵀ A T of clusters, which is never multiplied out."""

    assignments: Value
    """T, the share of each row's nodes that each cluster has."""
    edges: Counts
    """A, the symmetric matrix that counts the edges between the nodes of two rows."""
    offsets: Array
    degrees: Value
    """The degree of each cluster."""


def factors(t: Value, edges: Counts, offsets: Array) -> Factors:
    """Return the adjacency Tᵀ A T. The rows of T add up to 1, so its degrees are Tᵀ (A 1)."""
    of_rows, sums = _degrees(t.data, edges.offsets, edges.counts, offsets)
    degrees = t.record(sums, lambda g: _degrees_backward(g, of_rows, offsets, t.gradient()))
    return Factors(t, edges, offsets, degrees)


@kernel
def _degrees(t: Array, edge_offsets: Array, counts: Array, offsets: Array) -> tuple[Array, Array]:
    """Return A 1 and Tᵀ A 1."""
    of_rows, out = np.zeros(len(t), t.dtype), np.zeros((len(offsets) - 1, t.shape[1]), t.dtype)
    for graph in range(len(out)):
        for row in range(offsets[graph], offsets[graph + 1]):
            for entry in range(edge_offsets[row], edge_offsets[row + 1]):
                of_rows[row] += counts[entry]
            degree = of_rows[row]
            for j in range(t.shape[1]):
                out[graph, j] += degree * t[row, j]
    return of_rows, out.reshape(-1)


@kernel
def _degrees_backward(grad: Array, of_rows: Array, offsets: Array, dt: Array) -> None:
    for graph in range(len(offsets) - 1):
        upstream = grad[graph * dt.shape[1] :]
        for row in range(offsets[graph], offsets[graph + 1]):
            degree = of_rows[row]
            for j in range(dt.shape[1]):
                dt[row, j] += degree * upstream[j]


def pool(s: Value, x: Value, offsets: Array) -> Value:
    """Return Sᵀ X for each graph, which maps rows to clusters."""

    def backward(grad: Array) -> None:
        x.accumulate(_pool_backward(grad, s.data, x.data, offsets, s.gradient()))

    return s.record(pooled(s.data, x.data, offsets), backward)


def unpool(s: Value, x: Value, offsets: Array) -> Value:
    """Return S X for each graph, which maps clusters to rows."""

    def backward(grad: Array) -> None:
        _unpool_backward(grad, s.data, x.data, offsets, s.gradient(), x.gradient())

    return s.record(_unpool(s.data, x.data, offsets), backward)


def spread(x: Value, graph: Factors) -> Value:
    """Return A T X, the first half of a sum over each cluster's neighbours."""
    t, edges, offsets, _ = graph

    def backward(grad: Array) -> None:
        _spread_backward(grad, t.data, x.data, offsets, *edges, t.gradient(), x.gradient())

    return t.record(_spread(t.data, x.data, offsets, *edges), backward)


def spread_product(x: Value, graph: Factors, layer: nn.Linear) -> Value:
    """Return A T X Wᵀ. W is applied to the rows or to the clusters, whichever is less work."""
    (t, edges, offsets, _), (weight, _, dweight, _) = graph, arrays_of(layer)
    # Applying W to the rows saves multiplications if they are fewer than the clusters. But the
    # product with T then has the width of W's input, and not of its output.
    saved = (len(x.data) - len(t.data)) * weight.size
    on_rows = saved > t.data.size * (weight.shape[1] - weight.shape[0])
    arguments = t.data, x.data, weight, on_rows, offsets, *edges
    between, result = _spread_product(*arguments)

    def backward(grad: Array) -> None:
        _spread_product_backward(grad, between, *arguments, t.gradient(), x.gradient(), dweight)

    return t.record(result, backward)


def collect(y: Value, graph: Factors) -> Value:
    """Return Tᵀ Y / degrees, where a degree counts as at least 1.

    For Y = A T X, this is the mean of X over each cluster's neighbours.
    """
    t, _, offsets, degrees = graph
    result = _collect(t.data, y.data, offsets, degrees.data)

    def backward(grad: Array) -> None:
        saved = result, t.data, y.data, offsets, degrees.data
        y.accumulate(_collect_backward(grad, *saved, t.gradient(), degrees.gradient()))

    return t.record(result, backward)


@kernel
def _spread(
    t: Array, x: Array, offsets: Array, edge_offsets: Array, columns: Array, counts: Array
) -> Array:
    return sum_neighbours(edge_offsets, columns, counts, _unpool(t, x, offsets))


@kernel
def _spread_backward(
    grad: Array,
    t: Array,
    x: Array,
    offsets: Array,
    edge_offsets: Array,
    columns: Array,
    counts: Array,
    dt: Array,
    dx: Array,
) -> None:
    _unpool_backward(sum_neighbours(edge_offsets, columns, counts, grad), t, x, offsets, dt, dx)


@kernel
def _spread_product(
    t: Array,
    x: Array,
    weight: Array,
    on_rows: bool,
    offsets: Array,
    edge_offsets: Array,
    columns: Array,
    counts: Array,
) -> tuple[Array, Array]:
    """Return the first product, A T X if `on_rows` and otherwise X Wᵀ, and the result."""
    if on_rows:
        between = _spread(t, x, offsets, edge_offsets, columns, counts)
        return between, product(between, weight)
    between = product(x, weight)
    return between, _spread(t, between, offsets, edge_offsets, columns, counts)


@kernel
def _spread_product_backward(
    grad: Array,
    between: Array,
    t: Array,
    x: Array,
    weight: Array,
    on_rows: bool,
    offsets: Array,
    edge_offsets: Array,
    columns: Array,
    counts: Array,
    dt: Array,
    dx: Array,
    dweight: Array,
) -> None:
    if on_rows:
        add_product(grad.T, between, dweight)
        dbetween = matmul(grad, weight)
        _spread_backward(dbetween, t, x, offsets, edge_offsets, columns, counts, dt, dx)
    else:
        dbetween = np.zeros_like(between)
        _spread_backward(grad, t, between, offsets, edge_offsets, columns, counts, dt, dbetween)
        add_product(dbetween.T, x, dweight)
        add_product(dbetween, weight, dx)


@kernel
def _collect(t: Array, y: Array, offsets: Array, degrees: Array) -> Array:
    out = pooled(t, y, offsets)
    for row in range(len(out)):
        inverse = out.dtype.type(1 / max(degrees[row], 1))
        for j in range(out.shape[1]):
            out[row, j] *= inverse
    return out


@kernel
def _collect_backward(
    grad: Array,
    means: Array,
    t: Array,
    y: Array,
    offsets: Array,
    degrees: Array,
    dt: Array,
    ddegrees: Array,
) -> Array:
    """Add to `dt` and `ddegrees`, and return the gradient of `y`."""
    for row in range(len(grad)):
        if degrees[row] >= 1:
            inverse = grad.dtype.type(1 / degrees[row])
            for j in range(grad.shape[1]):
                grad[row, j] *= inverse
            ddegrees[row] -= np.dot(grad[row], means[row])
    return _pool_backward(grad, t, y, offsets, dt)


@kernel
def pooled(s: Array, x: Array, offsets: Array) -> Array:
    """Return the result of `pool`, from arrays."""
    out = np.zeros(((len(offsets) - 1) * s.shape[1], x.shape[1]), s.dtype)
    _add_pooled(s, x, offsets, out)
    return out


@kernel
def _pool_backward(grad: Array, s: Array, x: Array, offsets: Array, ds: Array) -> Array:
    """Add to `ds`, and return the gradient of `x`."""
    _add_outer(x, grad, offsets, ds)
    return _unpool(s, grad, offsets)


@kernel
def _unpool(s: Array, x: Array, offsets: Array) -> Array:
    out, clusters = np.zeros((len(s), x.shape[1]), s.dtype), s.shape[1]
    for graph in range(len(offsets) - 1):
        start, stop = offsets[graph], offsets[graph + 1]
        add_product(s[start:stop], x[graph * clusters :][:clusters], out[start:stop])
    return out


@kernel
def _unpool_backward(grad: Array, s: Array, x: Array, offsets: Array, ds: Array, dx: Array) -> None:
    _add_outer(grad, x, offsets, ds)
    _add_pooled(s, grad, offsets, dx)


@kernel
def _add_pooled(s: Array, x: Array, offsets: Array, out: Array) -> None:
    clusters = s.shape[1]
    for graph in range(len(offsets) - 1):
        start, stop = offsets[graph], offsets[graph + 1]
        add_product(s[start:stop].T, x[start:stop], out[graph * clusters :][:clusters])


@kernel
def _add_outer(of_rows: Array, of_clusters: Array, offsets: Array, out: Array) -> None:
    """Add Y Xᵀ to `out` for each graph, for a state Y of the rows and X of the clusters."""
    clusters = out.shape[1]
    for graph in range(len(offsets) - 1):
        start, stop = offsets[graph], offsets[graph + 1]
        block = of_clusters[graph * clusters :][:clusters]
        add_product(of_rows[start:stop], block.T, out[start:stop])


@kernel
def sum_neighbours(offsets: Array, columns: Array, counts: Array, x: Array) -> Array:
    """Return A X for the square matrix A. If A is symmetric, this is its own backward pass."""
    out = np.zeros_like(x)
    multiply(offsets, columns, counts, False, x, out)
    return out


def scale_rows(x: Value, factors: Array) -> Value:
    """Multiply each row by its factor."""
    return x.record(_scaled(x.data, factors), lambda grad: x.accumulate(_scaled(grad, factors)))


@kernel
def _scaled(x: Array, factors: Array) -> Array:
    out = np.empty_like(x)
    for row in range(len(x)):
        factor = x.dtype.type(factors[row])
        for j in range(x.shape[1]):
            out[row, j] = factor * x[row, j]
    return out
