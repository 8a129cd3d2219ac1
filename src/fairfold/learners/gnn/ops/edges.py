"""Messages whose matrix is a function of the edge's weight, without a matrix for each edge.

Θ(e) = W₂ ReLU(w₁ e + b₁) + b₂ is linear in e between the kinks of the ReLUs. Both forms therefore
need only Σ x(u) and Σ e x(u) over the edges of each such piece, and visit an edge once. The fast
form keeps these sums only for the *pairs* of a node and a piece that have edges, often a third of
all. The plain one cannot count those without waiting.
"""

from functools import singledispatch

import numpy as np
import torch
from torch import nn

from fairfold.bundle import Array
from fairfold.jit import kernel
from fairfold.learners.gnn.engine.lifting import Counts
from fairfold.learners.gnn.engine.tape import State, Value, arrays_of
from fairfold.learners.gnn.engine.uploads import ENTRIES
from fairfold.learners.gnn.ops.blas import add_product, matmul
from fairfold.learners.gnn.ops.sparse import sum_into


@singledispatch
def edge_conditioned(x: State, edges: Counts, hidden: nn.Linear, output: nn.Linear) -> State:
    """Return Σ x(u) Θ(e) over the edges (u, e) into each node; Θ = output(ReLU(hidden(e)))."""
    _, rows, columns, weights, _ = ENTRIES.of(edges, x)
    (nodes, inputs), slopes, count = x.shape, hidden.weight[:, 0], hidden.out_features + 1
    # From piece to piece one unit switches, so the number of kinks below a weight names its piece.
    is_active = hidden(weights) > 0
    pieces = (is_active == (slopes > 0)).sum(dim=1)
    active = is_active.new_zeros(count, len(slopes)).index_copy_(0, pieces, is_active)

    # On a piece, Θ(e) = W₂ (active · b₁) + b₂ + e W₂ (active · w₁).
    units = active[:, None] * torch.stack((hidden.bias, slopes))
    constant = nn.functional.pad(output.bias[None], (0, 0, 0, 1))
    matrices = nn.functional.linear(units, output.weight) + constant
    one_and_e = nn.functional.pad(weights, (1, 0), value=1)
    terms = (one_and_e[:, :, None] * x.index_select(0, columns)[:, None]).flatten(1)
    sums = sum_into(x.new_zeros(nodes * count, 2 * inputs), pieces.add(rows, alpha=count), terms)
    return sums.view(nodes, count * 2 * inputs) @ matrices.view(count * 2 * inputs, -1)


@edge_conditioned.register
def _(x: Value, edges: Counts, hidden: nn.Linear, output: nn.Linear) -> Value:
    (w1, b1, dw1, db1), (w2, b2, dw2, db2) = arrays_of(hidden), arrays_of(output)
    slopes = w1[:, 0]
    pieces, examples, varied = _pieces(edges.counts, slopes, b1)
    pairs = _pairs(edges.offsets, pieces, len(examples))
    active = examples[:, None] * slopes + b1 > 0

    # Each sum is multiplied by W₂ (active · (α b₁ + β w₁)) + α b₂.
    if varied:
        active = active.repeat(2, axis=0)
        alpha = np.tile(np.array([1, 0], w1.dtype), len(examples))
        beta = 1 - alpha
    else:
        alpha, beta = np.ones(1, w1.dtype), examples.astype(w1.dtype)
    units = active * (alpha[:, None] * b1 + beta[:, None] * slopes)
    matrices = np.dot(units, w2.T) + alpha[:, None] * b2
    matrices = matrices.reshape(len(examples), (1 + varied) * x.shape[1], -1)
    sums, result = _messages(*edges, pieces, *pairs, matrices, x.data)

    def backward(grad: Array) -> None:
        saved = *edges, pieces, *pairs, matrices, sums
        dmatrices = _messages_backward(grad, *saved, x.gradient_if_required())
        dmatrices = dmatrices.reshape(len(units), -1)
        dunits = active * np.dot(dmatrices, w2)
        add_product(dmatrices.T, units, dw2)
        db2[:] += np.dot(alpha, dmatrices)
        dw1[:, 0] += np.dot(beta, dunits)
        db1[:] += np.dot(alpha, dunits)

    return x.record(result, backward, requires_grad=True)


@kernel
def _pieces(weights: Array, slopes: Array, biases: Array) -> tuple[Array, Array, bool]:
    """Return each edge's linear piece, a weight from each piece in use, and if the weights differ.

    `slopes` and `biases` are w₁ and b₁, the coefficients of the hidden units as functions of e.
    """
    pieces, examples = np.zeros(len(weights), np.uint8), np.zeros(len(slopes) + 1, np.float32)
    if len(weights) == 0 or not (weights != weights[0]).any():
        examples[0] = weights[:1].sum()
        return pieces, examples[:1], False
    # From piece to piece one unit switches, so the number of kinks below a weight names its piece.
    for unit in range(len(slopes)):
        slope, bias, rising = slopes[unit], biases[unit], slopes[unit] > 0
        for edge in range(len(weights)):
            pieces[edge] += (weights[edge] * slope + bias > 0) == rising
    numbers, count = np.full(len(slopes) + 1, -1), 0
    for edge in range(len(weights)):
        if numbers[pieces[edge]] < 0:
            numbers[pieces[edge]], examples[count] = count, weights[edge]
            count += 1
        pieces[edge] = numbers[pieces[edge]]
    return pieces, examples[:count], True


@kernel
def _pairs(offsets: Array, pieces: Array, count: int) -> tuple[Array, Array, Array]:
    """Number the pairs of one of `count` pieces and a node that have edges, piece by piece.

    Return those numbers by piece and node, each pair's node, and where each piece's pairs start.
    """
    pairs = np.zeros((count, len(offsets) - 1), np.uint32)
    for node in range(pairs.shape[1]):
        for edge in range(np.uint64(offsets[node]), np.uint64(offsets[node + 1])):
            pairs[pieces[edge], node] = 1
    nodes, starts, at = np.empty(pairs.size, np.uint32), np.zeros(count + 1, np.int64), 0
    for piece in range(count):
        for node in range(pairs.shape[1]):
            has_edges = pairs[piece, node]
            pairs[piece, node], nodes[at] = at, node
            at += has_edges
        starts[piece + 1] = at
    return pairs, nodes[:at], starts


@kernel
def _messages(
    offsets: Array,
    columns: Array,
    weights: Array,
    pieces: Array,
    pairs: Array,
    nodes: Array,
    starts: Array,
    matrices: Array,
    x: Array,
) -> tuple[Array, Array]:
    """Return each pair's sums, and for each node the total of its sums times their `matrices`.

    The sums are Σ x(u), followed by Σ e x(u) if the matrices have rows for that.
    """
    inputs, (_, width, outputs) = x.shape[1], matrices.shape
    sums, result = np.zeros((len(nodes), width), x.dtype), np.zeros((len(x), outputs), x.dtype)
    halves = sums.reshape(len(nodes), 1 + (width > inputs), inputs)
    for node in range(len(x)):
        for edge in range(np.uint64(offsets[node]), np.uint64(offsets[node + 1])):
            pair, column, weight = (
                pairs[pieces[edge], node],
                np.uint32(columns[edge]),
                weights[edge],
            )
            for j in range(inputs):
                halves[pair, 0, j] += x[column, j]
            if width > inputs:
                for j in range(inputs):
                    halves[pair, 1, j] += weight * x[column, j]
    for piece in range(len(matrices)):
        start, stop = starts[piece], starts[piece + 1]
        messages = matmul(sums[start:stop], matrices[piece])
        for row, node in enumerate(nodes[start:stop]):
            for j in range(outputs):
                result[node, j] += messages[row, j]
    return sums, result


@kernel
def _messages_backward(
    grad: Array,
    offsets: Array,
    columns: Array,
    weights: Array,
    pieces: Array,
    pairs: Array,
    nodes: Array,
    starts: Array,
    matrices: Array,
    sums: Array,
    dx: Array,
) -> Array:
    """Return the gradient of `matrices`, and add to `dx` unless that has no rows."""
    dmatrices, dsums = np.zeros_like(matrices), np.zeros_like(sums)
    for piece in range(len(matrices)):
        start, stop = starts[piece], starts[piece + 1]
        dmessages = np.empty((stop - start, grad.shape[1]), grad.dtype)
        for row, node in enumerate(nodes[start:stop]):
            for j in range(grad.shape[1]):
                dmessages[row, j] = grad[node, j]
        add_product(sums[start:stop].T, dmessages, dmatrices[piece])
        if len(dx):
            add_product(dmessages, matrices[piece].T, dsums[start:stop])
    if len(dx) == 0:
        return dmatrices
    inputs, width = dx.shape[1], sums.shape[1]
    halves = dsums.reshape(len(nodes), 1 + (width > inputs), inputs)
    for node in range(len(dx)):
        for edge in range(np.uint64(offsets[node]), np.uint64(offsets[node + 1])):
            pair, column, weight = (
                pairs[pieces[edge], node],
                np.uint32(columns[edge]),
                weights[edge],
            )
            if width > inputs:
                for j in range(inputs):
                    dx[column, j] += halves[pair, 0, j] + weight * halves[pair, 1, j]
            else:
                for j in range(inputs):
                    dx[column, j] += halves[pair, 0, j]
    return dmatrices
