"""The maximum of each column over a graph's clusters, in the fast form.

Its gradient has one entry for each graph and column, so it passes a linear map without a product.
"""

import numpy as np
from torch import nn

from fairfold.bundle import Array
from fairfold.jit import kernel
from fairfold.learners.gnn.engine.tape import Value, arrays_of
from fairfold.learners.gnn.ops.blocks import widened
from fairfold.learners.gnn.ops.clusters import pooled


def maximum(x: Value, graphs: int) -> Value:
    """Return the maxima of X, which has the same number of rows for each graph."""
    result, rows = _maximum(x.data, graphs)
    return x.record(result, lambda grad: _maximum_backward(grad, rows, x.gradient()))


def maximum_of_pooled(s: Value, z: Value, offsets: Array) -> Value:
    """Return the maxima of Sᵀ Z."""
    result, rows = _maximum(pooled(s.data, z.data, offsets), len(offsets) - 1)

    def backward(grad: Array) -> None:
        _pooled_maxima_backward(grad, rows, s.data, z.data, offsets, s.gradient(), z.gradient())

    return s.record(result, backward)


def maximum_of_widened(u: Value, layer: nn.Linear, graphs: int) -> Value:
    """Return the maxima of widen(U, layer), for a block's narrow result U."""
    weight, bias, dweight, dbias = arrays_of(layer)
    result, rows = _maximum(widened(u.data, weight, bias), graphs)

    def backward(grad: Array) -> None:
        _widened_maxima_backward(grad, rows, u.data, weight, u.gradient(), dweight, dbias)

    return u.record(result, backward)


@kernel
def _maximum(x: Array, graphs: int) -> tuple[Array, Array]:
    """Return the maxima, and the first row that has each. A NaN wins, so that divergence shows."""
    clusters, width, zero = len(x) // graphs, x.shape[1], x.dtype.type(0)
    out, rows = np.empty((graphs, width), x.dtype), np.empty((graphs, width), np.uint32)
    for graph in range(graphs):
        for j in range(width):
            out[graph, j], rows[graph, j] = x[graph * clusters, j], graph * clusters
        for row in range(graph * clusters + 1, (graph + 1) * clusters):
            for j in range(width):
                # See `kernel` for the zero, and for `max` in place of a choice.
                value, best, holder = x[row, j], out[graph, j] + zero, rows[graph, j]
                is_greater = (value > best) | (value != value)
                out[graph, j] = value if is_greater else best
                rows[graph, j] = max(holder, np.uint32(row if is_greater else 0))
    return out, rows


@kernel
def _maximum_backward(grad: Array, rows: Array, dx: Array) -> None:
    for graph in range(len(grad)):
        for j in range(grad.shape[1]):
            dx[rows[graph, j], j] += grad[graph, j]


@kernel
def _pooled_maxima_backward(
    grad: Array, rows: Array, s: Array, z: Array, offsets: Array, ds: Array, dz: Array
) -> None:
    for graph in range(len(grad)):
        first = np.uint32(graph * s.shape[1])
        for row in range(offsets[graph], offsets[graph + 1]):
            for j in range(grad.shape[1]):
                cluster, upstream = np.uint32(rows[graph, j] - first), grad[graph, j]
                ds[row, cluster] += upstream * z[row, j]
                dz[row, j] += upstream * s[row, cluster]


@kernel
def _widened_maxima_backward(
    grad: Array, rows: Array, u: Array, weight: Array, du: Array, dweight: Array, dbias: Array
) -> None:
    passed = 2 * weight.shape[1]
    for graph in range(len(grad)):
        for j in range(passed):
            du[rows[graph, j], j] += grad[graph, j]
        for output in range(len(weight)):
            row, upstream = rows[graph, passed + output], grad[graph, passed + output]
            means, dmeans = u[row, passed:], du[row, passed:]
            dbias[output] += upstream
            for j in range(weight.shape[1]):
                dweight[output, j] += upstream * means[j]
            for j in range(weight.shape[1]):
                dmeans[j] += upstream * weight[output, j]
