"""Moving states between rows: along edges, from level to level, and from nodes to graphs."""

from collections.abc import Sequence
from functools import singledispatch
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fairfold.bundle import Array
from fairfold.errors import FairfoldError, unknown
from fairfold.jit import kernel
from fairfold.learners.gnn.engine.batches import Level
from fairfold.learners.gnn.engine.lifting import Counts
from fairfold.learners.gnn.engine.tape import State, Value, leaf
from fairfold.learners.gnn.engine.uploads import AS_IS, ENTRIES

_AGGREGATIONS = ("sum", "add", "mean", "max")

Rows = Any
"""Numbers of rows: an array, or for the plain operations also a tensor on their device."""


def sum_into(sums: Tensor, rows: Tensor, terms: Tensor) -> Tensor:
    """Add each row of `terms` to its row of `sums` in place, and return `sums`."""
    # Unlike index_add, scatter_add does not keep the terms for the backward pass.
    return sums.scatter_add_(0, rows[:, None].expand_as(terms), terms)


@singledispatch
def aggregate(x: State, matrix: Counts, how: str = "sum") -> State:
    """Aggregate states over each node's neighbours, or over each graph's nodes.

    Parameters
    ----------
    x : state of shape (rows, width)
        The states to aggregate, with a row for each column of `matrix`.
    matrix : Counts
        A level's `neighbours`, to pass messages from the level before, or its `members`, to pool
        the states of that level.
    how : {"sum", "mean", "max"}, default="sum"
        The aggregation. "add" is PyG's name for "sum".

    Returns
    -------
    state of shape (rows of `matrix`, width)
        A row that has nothing to aggregate is zero.
    """
    _check_aggregation(how)
    entries = ENTRIES.of(matrix, x)
    zeros = x.new_zeros(len(matrix.offsets) - 1, x.shape[1])
    sent = x.index_select(0, entries.columns)
    if how == "max":
        index = entries.rows[:, None].expand_as(sent)
        return zeros.scatter_reduce(0, index, sent, "amax", include_self=False)
    weights = entries.shares if how == "mean" else entries.counts
    return sum_into(zeros, entries.rows, weights * sent)


@aggregate.register
def _(x: Value, matrix: Counts, how: str = "sum") -> Value:
    _check_aggregation(how)
    result = np.zeros((len(matrix.offsets) - 1, x.shape[1]), x.data.dtype)
    if how == "max":
        argmax = np.empty(result.shape, np.int32)
        _maximum(matrix.offsets, matrix.columns, x.data, result, argmax)
        return x.record(result, lambda grad: _maximum_backward(argmax, grad, x.gradient()))
    mean = how == "mean"
    multiply(*matrix, mean, x.data, result)
    return x.record(result, lambda grad: multiply_transposed(*matrix, mean, grad, x.gradient()))


def _check_aggregation(how: str) -> None:
    if how not in _AGGREGATIONS:
        raise FairfoldError(f"`aggregate`: {unknown('aggregation', how, _AGGREGATIONS)}")


@singledispatch
def combine(x: State, level: Level, eps: Tensor) -> State:
    """Return GIN's (1 + ε) x(v) + Σ x(u), over the neighbours u of each node v.

    Parameters
    ----------
    x : state of shape (rows of the level before, width)
        The states on the level before `level`.
    level : Level
        The level of the result, one of `batch.levels[1:]`.
    eps : torch.Tensor of shape (1,)
        ε. It is learnt if it is a parameter that requires a gradient.

    Returns
    -------
    state of shape (rows of `level`, width)
    """
    return aggregate(x, level.neighbours) + (1 + eps) * take(x, level.parents)


@combine.register
def _(x: Value, level: Level, eps: Tensor) -> Value:
    epsilon, result = leaf(eps), np.empty((len(level.parents), x.shape[1]), x.data.dtype)
    self_weight = 1 + float(epsilon.data[0])
    _take(level.parents, self_weight, x.data, result, 0)
    multiply(*level.neighbours, False, x.data, result)

    def backward(grad: Array) -> None:
        if eps.requires_grad:
            epsilon.gradient()[0] += np.vdot(grad, x.data.take(level.parents, axis=0))
        _take_backward(level.parents, self_weight, grad, 0, x.gradient())
        multiply_transposed(*level.neighbours, False, grad, x.gradient())

    return x.record(result, backward, requires_grad=eps.requires_grad)


def take(x: State, rows: Rows) -> State:
    """Select rows of a state.

    Parameters
    ----------
    x : state of shape (rows, width)
        The input.
    rows : ndarray of int, of shape (selected,)
        The rows to select, where -1 gives a row of zeros. With a level's `parents`, each node gets
        its own state from the level before.

    Returns
    -------
    state of shape (selected, width)
    """
    if isinstance(x, Value):
        return side_by_side(x, parts=[(x, rows)])
    index = rows if isinstance(rows, Tensor) else AS_IS.of(rows, x)
    if isinstance(rows, Tensor) or (rows < 0).any():  # Reading a tensor would wait for the device.
        x, index = torch.nn.functional.pad(x, (0, 0, 1, 0)), index + 1
    return x.index_select(0, index)


def concatenate(states: Sequence[State]) -> State:
    """Concatenate states along their width.

    Parameters
    ----------
    states : sequence of states
        States with the same rows: those of one level, or one for each graph.

    Returns
    -------
    state of shape (rows, sum of the widths)
    """
    if not isinstance(states[0], Value):
        return torch.cat(list(states), dim=1)
    rows = np.arange(states[0].shape[0], dtype=np.int32)
    return side_by_side(states[0], parts=[(state, rows) for state in states])


def join(states: Sequence[State], levels: Sequence[Level], rows: Rows | None = None) -> State:
    """Concatenate each node's states from consecutive `levels`.

    The result has the chosen `rows` of the last level, and by default all of them.
    """
    if not isinstance(states[0], Value):
        joined = states[0]
        for state, level in zip(states[1:], levels[1:], strict=True):
            joined = concatenate((take(joined, level.parents), state))
        return joined if rows is None else take(joined, rows)
    if rows is None:
        rows = np.arange(states[-1].shape[0], dtype=np.int32)
    parts = []
    for state, level in zip(reversed(states), reversed(levels), strict=True):
        parts.append((state, rows))
        rows = _parents(level.parents, rows)
    return side_by_side(states[-1], parts=parts[::-1])


@singledispatch
def side_by_side(_like: State, parts: Sequence[tuple[State, Array]]) -> State:
    """Concatenate chosen rows of several states along their width. `_like` selects the form."""
    return concatenate([take(x, rows) for x, rows in parts])


@side_by_side.register
def _(like: Value, parts: Sequence[tuple[State, Array]]) -> Value:
    starts = [0]
    for x, _ in parts:
        starts.append(starts[-1] + x.shape[1])
    result = np.empty((len(parts[0][1]), starts.pop()), like.data.dtype)
    for (x, rows), start in zip(parts, starts, strict=True):
        _take(rows, 1.0, x.data, result, start)

    def backward(grad: Array) -> None:
        for (x, rows), start in zip(parts, starts, strict=True):
            if x.requires_grad:
                _take_backward(rows, 1.0, grad, start, x.gradient())

    return like.record(result, backward, requires_grad=any(x.requires_grad for x, _ in parts))


@kernel
def _parents(parents: Array, rows: Array) -> Array:
    found = np.empty(len(rows), np.int32)
    for i in range(len(rows)):
        found[i] = parents[rows[i]] if rows[i] >= 0 else -1
    return found


@kernel
def _take(rows: Array, factor: float, x: Array, out: Array, start: int) -> None:
    """Write factor · x[rows] into the columns of `out` from `start` on."""
    scale, width = x.dtype.type(factor), x.shape[1]
    for i in range(len(rows)):
        row, destination = rows[i], out[i, start:]
        if row < 0:
            for j in range(width):
                destination[j] = 0
        else:
            for j in range(width):
                destination[j] = scale * x[row, j]


@kernel
def _take_backward(rows: Array, factor: float, grad: Array, start: int, dx: Array) -> None:
    scale = dx.dtype.type(factor)
    for i in range(len(rows)):
        row, source = rows[i], grad[i, start:]
        if row >= 0:
            for j in range(dx.shape[1]):
                dx[row, j] += scale * source[j]


@kernel
def _row_scales(offsets: Array, counts: Array, mean: bool) -> Array:
    """Return a factor for each row of the matrix: 1 over its sum with `mean`, and otherwise 1."""
    scales = np.ones(len(offsets) - 1)
    for row in range(len(scales) if mean else 0):
        total = 0.0
        for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            total += counts[entry]
        scales[row] = 1 / max(total, 1.0)
    return scales


@kernel
def multiply(
    offsets: Array, columns: Array, counts: Array, mean: bool, x: Array, out: Array
) -> None:
    """Add M x to `out`. With `mean`, each row of M is first divided by its sum."""
    scales = _row_scales(offsets, counts, mean)
    for row in range(len(scales)):
        for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            column, weight = np.uint32(columns[entry]), x.dtype.type(scales[row] * counts[entry])
            for j in range(x.shape[1]):
                out[row, j] += weight * x[column, j]


@kernel
def multiply_transposed(
    offsets: Array, columns: Array, counts: Array, mean: bool, x: Array, out: Array
) -> None:
    """Add Mᵀ x to `out`, which is the backward pass of `multiply`."""
    scales = _row_scales(offsets, counts, mean)
    for row in range(len(scales)):
        for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            column, weight = np.uint32(columns[entry]), x.dtype.type(scales[row] * counts[entry])
            for j in range(x.shape[1]):
                out[column, j] += weight * x[row, j]


@kernel
def _maximum(offsets: Array, columns: Array, x: Array, out: Array, argmax: Array) -> None:
    """Write each row's maxima into `out`, and the rows of `x` that they came from into `argmax`.

    The first of equal states is taken. A NaN is always taken, so that divergence shows.
    """
    width, zero = x.shape[1], x.dtype.type(0)
    for row in range(len(out)):
        start, stop = offsets[row], offsets[row + 1]
        if start == stop:
            for j in range(width):
                argmax[row, j] = -1
            continue
        column = np.uint32(columns[start])
        for j in range(width):
            out[row, j], argmax[row, j] = x[column, j], column
        for entry in range(start + 1, stop):
            column = np.uint32(columns[entry])
            for j in range(width):
                # See `kernel` for why the old entries pass through operations without an effect.
                value, best, best_column = x[column, j], out[row, j] + zero, abs(argmax[row, j])
                is_greater = (value > best) | (value != value)
                out[row, j] = value if is_greater else best
                argmax[row, j] = np.int32(column) if is_greater else best_column


@kernel
def _maximum_backward(argmax: Array, grad: Array, dx: Array) -> None:
    for row in range(len(grad)):
        if argmax[row, 0] >= 0:
            for j in range(grad.shape[1]):
                dx[np.uint32(argmax[row, j]), j] += grad[row, j]
