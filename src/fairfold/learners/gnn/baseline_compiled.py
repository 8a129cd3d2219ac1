"""A whole epoch of the fingerprint baseline in one compiled call.

Its input is a fixed sparse row for each graph, and a step is so small that calling each operation
from Python would take several times as long as the arithmetic.
"""

from typing import Any, NamedTuple, cast

import numpy as np
from scipy import sparse

from fairfold.bundle import Array
from fairfold.jit import kernel
from fairfold.learners.gnn.engine.lifting import Counts
from fairfold.learners.gnn.engine.optimisers import FlatOptimiser, adam
from fairfold.learners.gnn.ops.dense import shift_backward
from fairfold.learners.gnn.ops.losses import loss_and_gradient
from fairfold.learners.gnn.training_loop import TrainingLoop


class Parameters(NamedTuple):
    """NumPy views of the baseline's weights, or of their gradients."""

    hidden: Array
    """Features × hidden units, so that each feature of a graph adds one row."""
    hidden_bias: Array
    output: Array
    output_bias: Array


class FingerprintTrainingLoop(TrainingLoop):
    """The training loop of the `fingerprint` baseline, on precomputed sums of node features.

    `members` counts each graph's nodes by their row of the feature `table`. The other arguments are
    those of `TrainingLoop`.
    """

    def __init__(self, members: Counts, table: Array, *rest: Any) -> None:
        super().__init__(*rest)
        first, *others = self.network.parameters()
        # Store the first weight matrix transposed, in the same part of the optimiser's buffer.
        transposed = first.data.view(first.T.shape).copy_(first.data.T.clone())
        first.data = transposed.T
        self._parameters = Parameters(transposed.numpy(), *(other.data.numpy() for other in others))
        grads = (cast(Any, parameter.grad).numpy() for parameter in (first, *others))
        self._grads = Parameters(next(grads).reshape(transposed.shape), *grads)

        shape = len(members.offsets) - 1, len(table)
        sums = sparse.csr_array(members[::-1], shape) @ sparse.csr_array(table)
        self._sums = Counts(sums.indptr, sums.indices, sums.data.astype(transposed.numpy().dtype))

    def _train(self, graphs: Array, targets: Array, learning_rate: float, seed: int) -> float:
        optimiser = cast(FlatOptimiser, self._optimiser)
        matrix = np.ascontiguousarray(targets.reshape(len(graphs), -1), np.float64)
        class_weights = np.array(self._fold.weights or [1] * len(self._fold.classes), np.float64)
        optimiser.steps, loss = _epoch(
            (*self._sums,),
            (graphs, matrix),
            (self._objective.loss_number, class_weights),
            self._batch_size,
            (*self._parameters,),
            (*self._grads,),
            optimiser.buffers,
            optimiser.steps,
            learning_rate,
            float(optimiser.config.weight_decay),
        )
        return float(loss)

    def _evaluate(self) -> tuple[Array, float]:
        _, scores = _forward((*self._sums,), self._fold.validation.units, (*self._parameters,))
        return scores.astype(np.float64), 0.0


@kernel
def _epoch(
    sums: Any,
    examples: tuple[Array, Array],
    objective: tuple[int, Array],
    batch_size: int,
    parameters: Any,
    grads: Any,
    buffers: tuple[Array, Array, Array, Array],
    steps: int,
    learning_rate: float,
    weight_decay: float,
) -> tuple[int, float]:
    """Train for one epoch with Adam. Return the steps since training began, and the mean loss."""
    (graphs, targets), (loss, class_weights), total = examples, objective, 0.0
    for start in range(0, len(graphs), batch_size):
        span = slice(start, start + batch_size)
        states, scores = _forward(sums, graphs[span], parameters)
        dscores = np.empty_like(scores)
        mean = loss_and_gradient(scores, targets[span], loss, class_weights, dscores)
        total += mean * len(scores)
        _backward(sums, graphs[span], parameters, grads, states, dscores)
        steps += 1
        adam(*buffers, steps, learning_rate, weight_decay)
    return steps, total / len(graphs)


@kernel
def _forward(sums: Any, graphs: Array, parameters: Any) -> tuple[Array, Array]:
    """Return the hidden states and the scores of `graphs`."""
    (offsets, columns, counts), (hidden, hidden_bias, output, output_bias) = sums, parameters
    states, zero = np.empty((len(graphs), len(hidden_bias)), hidden.dtype), hidden.dtype.type(0)
    for row, graph in enumerate(graphs):
        for j in range(len(hidden_bias)):
            states[row, j] = hidden_bias[j]
        for entry in range(offsets[graph], offsets[graph + 1]):
            column, count = np.uint64(columns[entry]), counts[entry]
            for j in range(len(hidden_bias)):
                states[row, j] += count * hidden[column, j]
        for j in range(len(hidden_bias)):
            state = states[row, j]
            states[row, j] = zero if state < zero else state
    return states, np.dot(states, output.T) + output_bias


@kernel
def _backward(
    sums: Any, graphs: Array, parameters: Any, grads: Any, states: Array, dscores: Array
) -> None:
    """Write the parameters' gradients into `grads`, given the gradient of the scores."""
    (offsets, columns, counts), (hidden, hidden_bias, output, output_bias) = sums, grads
    shift_backward(dscores, dscores, False, output_bias)
    np.dot(dscores.T, states, output)
    dstates = np.dot(dscores, parameters[2])
    shift_backward(dstates, states, True, hidden_bias)
    for row, graph in enumerate(graphs):
        for entry in range(offsets[graph], offsets[graph + 1]):
            column, count = np.uint64(columns[entry]), counts[entry]
            for j in range(len(hidden_bias)):
                hidden[column, j] += count * dstates[row, j]
