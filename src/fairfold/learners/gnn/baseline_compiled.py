"""A whole epoch of either baseline in one compiled call.

A step is so small that calling each operation from Python would take several times as long as the
arithmetic. The first layer reads rows of a fixed table: for `fingerprint` the sum of each graph's
node features, and for `multiset` each distinct vector of node features.
"""

from typing import Any, cast

import numpy as np
from scipy import sparse

from fairfold.bundle import Array
from fairfold.jit import kernel
from fairfold.learners.gnn.engine.batches import gather, number_rows
from fairfold.learners.gnn.engine.lifting import Counts
from fairfold.learners.gnn.engine.optimisers import FlatOptimiser, adam
from fairfold.learners.gnn.ops.blas import add_product, matmul
from fairfold.learners.gnn.ops.dense import affine, product, shift_backward
from fairfold.learners.gnn.ops.losses import loss_and_gradient
from fairfold.learners.gnn.ops.sparse import multiply, multiply_transposed
from fairfold.learners.gnn.training_loop import TrainingLoop

Table = tuple[Array, Array, Array, Array]
"""The offsets, columns and values of a sparse matrix, and its dense form if that is faster.

If it is not, the last array has no rows.
"""
Members = tuple[Array, Array, Array, Array]
"""The `Counts` of each graph's nodes by their row of the table, and scratch for `number_rows`."""
Layer = tuple[Array, Array]
"""A layer's weights and bias, or their gradients."""
Layers = tuple[Layer, ...]
Saved = tuple[tuple[Array, Array, Array], Array, Array, Array]
"""What the backward pass of `multiset` needs: the pooling matrix, the rows, and two states."""

_DENSE = 0.25
"""The share of non-zero node features above which a dense product is faster than a sparse one."""


class CompiledTrainingLoop(TrainingLoop):
    """The training loop of the baselines on the CPU.

    `members` counts each graph's nodes by their row of the feature `table`. The other arguments are
    those of `TrainingLoop`.
    """

    def __init__(self, members: Counts, table: Array, *rest: Any) -> None:
        super().__init__(*rest)
        first, *others = self.network.parameters()
        # Store the first weight matrix transposed, in the same part of the optimiser's buffer, so
        # that each feature adds one of its rows.
        transposed = first.data.view(first.T.shape).copy_(first.data.T.clone())
        first.data = transposed.T
        weights = [transposed.numpy(), *(other.data.numpy() for other in others)]
        grads = [cast(Any, parameter.grad).numpy() for parameter in (first, *others)]
        grads[0] = grads[0].reshape(transposed.shape)
        self._layers, self._grads = (
            tuple(zip(a[::2], a[1::2], strict=True)) for a in (weights, grads)
        )

        rows, dense = sparse.csr_array(table), table[:0]
        self._members: Members | None = None
        if self.network.embed is None:
            rows = sparse.csr_array(members[::-1], (len(members.offsets) - 1, len(table))) @ rows
        else:
            self._members = (*members, np.zeros(len(table), np.int32))
            dense = table if rows.nnz > _DENSE * table.size else dense
        real = weights[0].dtype
        self._table = rows.indptr, rows.indices, rows.data.astype(real), dense.astype(real, "C")

    def _train(self, graphs: Array, targets: Array, learning_rate: float, seed: int) -> float:
        optimiser = cast(FlatOptimiser, self._optimiser)
        matrix = np.ascontiguousarray(targets.reshape(len(graphs), -1), np.float64)
        class_weights = np.array(self._fold.weights or [1] * len(self._fold.classes), np.float64)
        optimiser.steps, loss = _epoch(
            self._table,
            self._members,
            (graphs, matrix),
            (self._objective.loss_number, class_weights),
            self._batch_size,
            self._layers,
            self._grads,
            optimiser.buffers,
            optimiser.steps,
            learning_rate,
            float(optimiser.config.weight_decay),
        )
        return float(loss)

    def _evaluate(self) -> tuple[Array, float]:
        graphs, size = self._fold.validation.units, self._evaluation_size
        scores = [
            _scores(self._table, self._members, graphs[start : start + size], self._layers)
            for start in range(0, len(graphs), size)
        ]
        return np.concatenate(scores, dtype=np.float64), 0.0


@kernel
def _epoch(
    table: Table,
    members: Members | None,
    examples: tuple[Array, Array],
    objective: tuple[int, Array],
    batch_size: int,
    layers: Layers,
    grads: Layers,
    buffers: tuple[Array, Array, Array, Array],
    steps: int,
    learning_rate: float,
    weight_decay: float,
) -> tuple[int, float]:
    """Train for one epoch with Adam. Return the steps since training began, and the mean loss.

    Without `members`, the network is `fingerprint`.
    """
    (graphs, targets), (loss, class_weights), total = examples, objective, 0.0
    for start in range(0, len(graphs), batch_size):
        span = slice(start, start + batch_size)
        if members is None:
            states = _first_layer(table, graphs[span], layers[0])
        else:
            states, saved = _multiset(table, members, graphs[span], layers)
        scores = affine(states, layers[-1][0], layers[-1][1], False)
        dscores = np.empty_like(scores)
        mean = loss_and_gradient(scores, targets[span], loss, class_weights, dscores)
        total += mean * len(scores)
        shift_backward(dscores, scores, False, grads[-1][1])
        dstates = _product_backward(dscores, states, layers[-1][0], grads[-1][0])
        if members is None:
            _first_layer_backward(dstates, states, table, graphs[span], grads[0])
        else:
            _multiset_backward(dstates, states, saved, table, layers, grads)
        steps += 1
        adam(*buffers, steps, learning_rate, weight_decay)
    return steps, total / len(graphs)


@kernel
def _scores(table: Table, members: Members | None, graphs: Array, layers: Layers) -> Array:
    if members is None:
        states = _first_layer(table, graphs, layers[0])
    else:
        states = _multiset(table, members, graphs, layers)[0]
    return affine(states, layers[-1][0], layers[-1][1], False)


@kernel
def _multiset(table: Table, members: Members, graphs: Array, layers: Layers) -> tuple[Array, Saved]:
    """Return the hidden states of `graphs`, and what the backward pass needs.

    The sum over the nodes commutes with the hidden layer's weights, so those are applied to
    whichever has fewer rows: the distinct node features, or the graphs.
    """
    offsets, columns, counts = gather(members[0], members[1], members[2], graphs)
    rows, (weight, bias) = number_rows(columns, counts, members[3])[0], layers[1]
    embedded = _first_layer(table, rows, layers[0])
    sums = np.zeros((len(graphs), len(bias)), bias.dtype)
    if len(rows) < len(graphs):
        terms = product(embedded, weight)
        states = sums
        for graph in range(len(graphs)):
            for j in range(len(bias)):
                states[graph, j] = bias[j]
        multiply(offsets, columns, counts, False, terms, states)
        _rectify(states)
    else:
        multiply(offsets, columns, counts, False, embedded, sums)
        states = affine(sums, weight, bias, True)
    return states, ((offsets, columns, counts), rows, embedded, sums)


@kernel
def _multiset_backward(
    grad: Array, states: Array, saved: Saved, table: Table, layers: Layers, grads: Layers
) -> None:
    (pooling, rows, embedded, sums), weight, (dweight, dbias) = saved, layers[1][0], grads[1]
    shift_backward(grad, states, True, dbias)
    if len(rows) < len(states):
        dterms = np.zeros_like(embedded)
        multiply_transposed(*pooling, False, grad, dterms)
        dembedded = _product_backward(dterms, embedded, weight, dweight)
    else:
        dembedded, dsums = np.zeros_like(embedded), _product_backward(grad, sums, weight, dweight)
        multiply_transposed(*pooling, False, dsums, dembedded)
    _first_layer_backward(dembedded, embedded, table, rows, grads[0])


@kernel
def _first_layer(table: Table, rows: Array, layer: Layer) -> Array:
    """Return ReLU(W x + b) for the chosen `rows` x of the table."""
    (offsets, columns, values, dense), (weight, bias) = table, layer
    states = np.empty((len(rows), len(bias)), bias.dtype)
    for at, row in enumerate(rows):
        for j in range(len(bias)):
            states[at, j] = bias[j]
        if not len(dense):
            for entry in range(offsets[row], offsets[row + 1]):
                column, value = np.uint64(columns[entry]), values[entry]
                for j in range(len(bias)):
                    states[at, j] += value * weight[column, j]
    if len(dense):
        add_product(_chosen(dense, rows), weight, states)
    _rectify(states)
    return states


@kernel
def _first_layer_backward(
    grad: Array, states: Array, table: Table, rows: Array, grads: Layer
) -> None:
    (offsets, columns, values, dense), (dweight, dbias) = table, grads
    shift_backward(grad, states, True, dbias)
    if len(dense):
        add_product(_chosen(dense, rows).T, grad, dweight)
        return
    for at, row in enumerate(rows):
        for entry in range(offsets[row], offsets[row + 1]):
            column, value = np.uint64(columns[entry]), values[entry]
            for j in range(len(dbias)):
                dweight[column, j] += value * grad[at, j]


@kernel
def _chosen(dense: Array, rows: Array) -> Array:
    """Return `dense[rows]`, which numba takes seconds to compile."""
    chosen = np.empty((len(rows), dense.shape[1]), dense.dtype)
    for at, row in enumerate(rows):
        for j in range(dense.shape[1]):
            chosen[at, j] = dense[row, j]
    return chosen


@kernel
def _rectify(x: Array) -> None:
    """Apply ReLU in place. A NaN stays, so that divergence shows."""
    flat, zero = x.reshape(-1), x.dtype.type(0)
    for i in range(len(flat)):
        value = flat[i] + zero  # See `kernel` for this zero.
        flat[i] = zero if value < zero else value


@kernel
def _product_backward(grad: Array, x: Array, weight: Array, dweight: Array) -> Array:
    """Given the gradient of x Wᵀ, add to `dweight` and return the gradient of `x`."""
    add_product(grad.T, x, dweight)
    return matmul(grad, weight)
