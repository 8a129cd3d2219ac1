"""Moving states between rows: along edges, from level to level, and from nodes to graphs."""

from collections.abc import Sequence
from functools import singledispatch

import numpy as np
import torch
from torch import Tensor

from fairfold.bundle import Array
from fairfold.data.ragged import owners_of
from fairfold.jit import kernel
from fairfold.learners.gnn.engine.batches import Level
from fairfold.learners.gnn.engine.lifting import Counts
from fairfold.learners.gnn.engine.tape import State, Value, leaf


def entries(matrix: Counts, like: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The rows, the columns and a column vector of the counts, as tensors beside `like`."""
    rows = torch.as_tensor(owners_of(matrix.offsets), device=like.device)
    columns = torch.as_tensor(matrix.columns, device=like.device)
    return rows, columns, like.new_tensor(matrix.counts)[:, None]


@singledispatch
def aggregate(x: State, matrix: Counts, how: str = "sum") -> State:
    """For each row of `matrix`, the `sum`, `mean` or `max` of the states that it counts, or zero.

    With a level's `neighbours` this passes messages, and with its `members` it pools.
    """
    rows, columns, counts = entries(matrix, x)
    zeros = x.new_zeros(len(matrix.offsets) - 1, x.shape[1])
    if how == "max":
        index = rows[:, None].expand(-1, x.shape[1])
        return zeros.scatter_reduce(0, index, x[columns], "amax", include_self=False)
    sums = zeros.index_add(0, rows, counts * x[columns])
    return sums / zeros[:, :1].index_add(0, rows, counts).clamp(min=1) if how == "mean" else sums


@aggregate.register
def _(x: Value, matrix: Counts, how: str = "sum") -> Value:
    result = np.zeros((len(matrix.offsets) - 1, x.shape[1]), x.data.dtype)
    if how == "max":
        winners = np.empty(result.shape, np.int32)
        _maximum(matrix.offsets, matrix.columns, x.data, result, winners)
        return x.then(result, lambda grad: _maximum_backward(winners, grad, x.gradient()))
    mean = how == "mean"
    _multiply(*matrix, mean, x.data, result)
    return x.then(result, lambda grad: _multiply_transposed(*matrix, mean, grad, x.gradient()))


@singledispatch
def combine(x: State, level: Level, eps: Tensor) -> State:
    """(1 + ε) x(v) + Σ x(u) over the neighbours u, from the level before onto `level`."""
    return (1 + eps) * take(x, level.parents) + aggregate(x, level.neighbours)


@combine.register
def _(x: Value, level: Level, eps: Tensor) -> Value:
    epsilon, result = leaf(eps), np.empty((len(level.parents), x.shape[1]), x.data.dtype)
    own = 1 + float(epsilon.data[0])
    _take(level.parents, own, x.data, result, 0)
    _multiply(*level.neighbours, False, x.data, result)

    def backward(grad: Array) -> None:
        if eps.requires_grad:
            epsilon.gradient()[0] += np.vdot(grad, x.data.take(level.parents, axis=0))
        _take_backward(level.parents, own, grad, 0, x.gradient())
        _multiply_transposed(*level.neighbours, False, grad, x.gradient())

    return x.then(result, backward, varies=eps.requires_grad)


def take(x: State, rows: Array) -> State:
    """The chosen rows. Row -1 is zero."""
    return side_by_side(x, parts=[(x, rows)])


def concatenate(states: Sequence[State]) -> State:
    rows = np.arange(states[0].shape[0], dtype=np.int32)
    return side_by_side(states[0], parts=[(state, rows) for state in states])


def join(states: Sequence[State], levels: Sequence[Level], rows: Array) -> State:
    """Each node's states from all the `levels` side by side, for some `rows` of the last one."""
    parts = []
    for state, level in zip(reversed(states), reversed(levels), strict=True):
        parts.append((state, rows))
        rows = _parents(level.parents, rows)
    return side_by_side(states[-1], parts=parts[::-1])


@singledispatch
def side_by_side(_like: State, parts: Sequence[tuple[State, Array]]) -> State:
    """Chosen rows of several states, concatenated along their width."""
    padded = ((torch.nn.functional.pad(x, (0, 0, 0, 1)), rows) for x, rows in parts)
    return torch.cat([x[torch.as_tensor(rows, device=x.device)] for x, rows in padded], dim=1)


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
            if x.varies:
                _take_backward(rows, 1.0, grad, start, x.gradient())

    return like.then(result, backward, varies=any(x.varies for x, _ in parts))


@kernel
def _parents(parents: Array, rows: Array) -> Array:
    found = np.empty(len(rows), np.int32)
    for i in range(len(rows)):
        found[i] = parents[rows[i]] if rows[i] >= 0 else -1
    return found


@kernel
def _take(rows: Array, factor: float, x: Array, out: Array, start: int) -> None:
    """factor · x[rows], into the columns of `out` from `start` on."""
    scale, width = x.dtype.type(factor), x.shape[1]
    for i in range(len(rows)):
        row, target = rows[i], out[i, start:]
        if row < 0:
            for j in range(width):
                target[j] = 0
        else:
            for j in range(width):
                target[j] = scale * x[row, j]


@kernel
def _take_backward(rows: Array, factor: float, grad: Array, start: int, dx: Array) -> None:
    scale = dx.dtype.type(factor)
    for i in range(len(rows)):
        row, source = rows[i], grad[i, start:]
        if row >= 0:
            for j in range(dx.shape[1]):
                dx[row, j] += scale * source[j]


@kernel
def _share(offsets: Array, counts: Array, row: int, mean: bool) -> float:
    total = 0.0
    if mean:
        for entry in range(offsets[row], offsets[row + 1]):
            total += counts[entry]
    return 1 / max(total, 1.0)


@kernel
def _multiply(
    offsets: Array, columns: Array, counts: Array, mean: bool, x: Array, out: Array
) -> None:
    """out += M x. With `mean`, each row of M is first divided by its sum."""
    for row in range(len(out)):
        share = _share(offsets, counts, row, mean)
        for entry in range(offsets[row], offsets[row + 1]):
            column, weight = columns[entry], x.dtype.type(share * counts[entry])
            for j in range(x.shape[1]):
                out[row, j] += weight * x[column, j]


@kernel
def _multiply_transposed(
    offsets: Array, columns: Array, counts: Array, mean: bool, x: Array, out: Array
) -> None:
    for row in range(len(x)):
        share = _share(offsets, counts, row, mean)
        for entry in range(offsets[row], offsets[row + 1]):
            column, weight = columns[entry], x.dtype.type(share * counts[entry])
            for j in range(x.shape[1]):
                out[column, j] += weight * x[row, j]


@kernel
def _maximum(offsets: Array, columns: Array, x: Array, out: Array, winners: Array) -> None:
    """The first of equal states wins. A NaN always does, so that divergence shows."""
    width = x.shape[1]
    for row in range(len(out)):
        start, stop = offsets[row], offsets[row + 1]
        if start == stop:
            for j in range(width):
                winners[row, j] = -1
            continue
        column = columns[start]
        for j in range(width):
            out[row, j], winners[row, j] = x[column, j], column
        for entry in range(start + 1, stop):
            column = columns[entry]
            for j in range(width):
                value, best, winner = x[column, j], out[row, j], winners[row, j]
                wins = (value > best) | (value != value)
                out[row, j] = value if wins else best
                winners[row, j] = column if wins else winner


@kernel
def _maximum_backward(winners: Array, grad: Array, dx: Array) -> None:
    for row in range(len(grad)):
        if winners[row, 0] >= 0:
            for j in range(grad.shape[1]):
                dx[np.uint32(winners[row, j]), j] += grad[row, j]
