"""Batch normalisation over nodes, in which a row counts once for each node that it stands for.

A batch with fewer than two nodes has no variance, and leaves the running statistics alone.
"""

import math
from functools import singledispatch

import numpy as np
import torch
from torch import Tensor, nn

from fairfold.bundle import Array
from fairfold.errors import FairfoldError
from fairfold.jit import kernel
from fairfold.learners.gnn.engine.tape import State, Value, arrays_of
from fairfold.learners.gnn.engine.uploads import REPEATS
from fairfold.learners.gnn.ops.dense import linear, product, product_backward

_BLOCK = 32
"""Sums over this many rows are added up in float64. Plain float32 sums drift on large graphs."""


@singledispatch
def normalise(x: State, norm: nn.BatchNorm1d, multiplicity: Array) -> State:
    """Apply batch normalisation, counting each row `multiplicity` times."""

    def batch_norm(nodes: Tensor) -> Tensor:
        running, affine = (norm.running_mean, norm.running_var), (norm.weight, norm.bias)
        momentum = norm.momentum or 0.0
        return nn.functional.batch_norm(nodes, *running, *affine, norm.training, momentum, norm.eps)

    if not norm.training:
        return batch_norm(x)
    if multiplicity.sum() < 2:  # A lone node is its own mean.
        return (x - x) * norm.weight + norm.bias
    if (multiplicity == 1).all():
        return batch_norm(x)
    repeats = REPEATS.of(multiplicity, x)
    # The gradients of a row's nodes nearly cancel, so the backward pass adds them up in float64.
    nodes = x.double().index_select(0, repeats.rows).to(x.dtype)
    return batch_norm(nodes).index_select(0, repeats.examples)


@normalise.register
def _(x: Value, norm: nn.BatchNorm1d, multiplicity: Array) -> Value:
    gain, offset, dgain, doffset, *_ = arrays_of(norm)
    no_bias, settings = np.zeros(x.shape[1], x.data.dtype), settings_of(norm)
    result, moments = normalised(x.data, no_bias, multiplicity, gain, offset, False, *settings)

    def backward(grad: Array) -> None:
        saved = x.data, result, False, multiplicity, moments[0], moments[1]
        standardise_backward(grad, *saved, gain, dgain, doffset)
        x.accumulate(grad)

    return x.record(result, backward, requires_grad=True)


@singledispatch
def dense_block(x: State, layer: nn.Linear, norm: nn.BatchNorm1d, multiplicity: Array) -> State:
    """Apply a linear layer, batch normalisation over the nodes, and ReLU.

    Parameters
    ----------
    x : state of shape (rows, layer.in_features)
        The input.
    layer : torch.nn.Linear
        The linear layer, with or without a bias.
    norm : torch.nn.BatchNorm1d
        The normalisation, with `layer.out_features` features.
    multiplicity : ndarray of shape (rows,)
        The number of nodes that each row stands for: `level.multiplicity` of the level of `x`.

    Returns
    -------
    state of shape (rows, layer.out_features)
    """
    _check_norm(norm)
    return torch.relu(normalise(linear(x, layer), norm, multiplicity))


@dense_block.register
def _(x: Value, layer: nn.Linear, norm: nn.BatchNorm1d, multiplicity: Array) -> Value:
    _check_norm(norm)
    # Normalising cancels the bias, so it enters only the running mean and has no gradient.
    weight, bias, dweight, _ = arrays_of(layer)
    gain, offset, dgain, doffset, *_ = arrays_of(norm)
    z = product(x.data, weight)
    result, moments = normalised(z, bias, multiplicity, gain, offset, True, *settings_of(norm))

    def backward(grad: Array) -> None:
        saved = z, result, True, multiplicity, moments[0], moments[1]
        standardise_backward(grad, *saved, gain, dgain, doffset)
        product_backward(grad, x, weight, dweight)

    return x.record(result, backward, requires_grad=True)


def _check_norm(norm: nn.BatchNorm1d) -> None:
    if not (norm.affine and norm.track_running_stats) or norm.momentum is None:
        raise FairfoldError(
            "`dense_block` needs a BatchNorm1d with `affine`, `track_running_stats` and a "
            "`momentum`, as it has by default."
        )


def settings_of(norm: nn.BatchNorm1d) -> tuple[Array, Array, float, float, bool]:
    """Return the last five arguments of `normalised`, from the running mean on."""
    *_, running_mean, running_variance = arrays_of(norm)
    return running_mean, running_variance, norm.momentum or 0.0, norm.eps, norm.training


@kernel
def normalised(
    z: Array,
    bias: Array,
    multiplicity: Array,
    gain: Array,
    offset: Array,
    relu: bool,
    running_mean: Array,
    running_variance: Array,
    momentum: float,
    epsilon: float,
    training: bool,
) -> tuple[Array, Array]:
    """Apply batch normalisation to `z + bias`, and optionally ReLU.

    Returns the result, and a row each for the mean of `z`, 1 / its standard deviation, and its
    variance.
    """
    result, moments = np.empty_like(z), np.empty((3, len(bias)), z.dtype)
    mean, inverse_std, variance = moments[0], moments[1], moments[2]
    if training:
        running = running_mean, running_variance
        write_moments(z, multiplicity, bias, momentum, *running, mean, variance)
    else:
        for j in range(len(bias)):
            mean[j], variance[j] = running_mean[j] - bias[j], running_variance[j]
    standardise(z, mean, variance, epsilon, gain, offset, relu, inverse_std, result)
    return result, moments


@kernel
def write_moments(
    z: Array,
    multiplicity: Array,
    bias: Array,
    momentum: float,
    running_mean: Array,
    running_variance: Array,
    mean: Array,
    variance: Array,
) -> None:
    """Write the batch's `mean` and `variance` of `z`, and update the running ones of `z + bias`."""
    width = z.shape[1]
    nodes, sums, squares = 0.0, np.zeros(width), np.zeros(width)
    for row in range(len(z)):
        weight = multiplicity[row]
        nodes += weight
        for j in range(width):
            # Measuring from the first row avoids cancellation, in a single pass.
            deviation = np.float64(z[row, j]) - z[0, j]
            sums[j] += weight * deviation
            squares[j] += weight * deviation * deviation
    for j in range(width):
        mean[j], variance[j] = 0, 0
        if nodes > 0:
            mean_deviation = sums[j] / nodes
            mean[j], variance[j] = (
                z[0, j] + mean_deviation,
                max(squares[j] / nodes - mean_deviation * mean_deviation, 0.0),
            )
        if nodes > 1:
            unbiased = variance[j] * nodes / (nodes - 1)
            running_mean[j] += momentum * (mean[j] + bias[j] - running_mean[j])
            running_variance[j] += momentum * (unbiased - running_variance[j])


@kernel
def standardise(
    z: Array,
    mean: Array,
    variance: Array,
    epsilon: float,
    gain: Array,
    offset: Array,
    relu: bool,
    inverse_std: Array,
    result: Array,
) -> None:
    """Write the normalised `z` into `result`, and 1 / standard deviation into `inverse_std`."""
    width, floor = z.shape[1], z.dtype.type(0 if relu else -np.inf)
    scale = np.empty(width, z.dtype)
    for j in range(width):
        inverse_std[j] = 1 / math.sqrt(variance[j] + epsilon)
        scale[j] = gain[j] * inverse_std[j]
    for row in range(len(z)):
        for j in range(width):
            value = (z[row, j] - mean[j]) * scale[j] + offset[j]
            result[row, j] = floor if value < floor else value


@kernel
def standardise_backward(
    grad: Array,
    z: Array,
    result: Array,
    relu: bool,
    multiplicity: Array,
    mean: Array,
    inverse_std: Array,
    gain: Array,
    dgain: Array,
    doffset: Array,
) -> None:
    """Turn `grad` into the gradient of `z` in place, and add to `dgain` and `doffset`."""
    (rows, width), real = z.shape, z.dtype.type
    zero, nodes, totals = real(0), 0.0, np.zeros((2, width))
    sums, products = np.zeros(width, z.dtype), np.zeros(width, z.dtype)
    for row in range(rows):
        nodes += multiplicity[row]
        if relu:
            for j in range(width):
                upstream = grad[row, j] + zero  # See `kernel` for this zero.
                grad[row, j] = upstream if result[row, j] > zero else zero
        for j in range(width):
            sums[j] += grad[row, j]
            products[j] += grad[row, j] * (z[row, j] - mean[j])
        if row % _BLOCK == _BLOCK - 1 or row == rows - 1:
            for j in range(width):
                totals[0, j] += sums[j]
                totals[1, j] += products[j]
                sums[j] = products[j] = zero
    scale = np.empty(width, z.dtype)
    for j in range(width):
        doffset[j] += totals[0, j]
        dgain[j] += totals[1, j] * inverse_std[j]
        scale[j] = gain[j] * inverse_std[j]
        sums[j], products[j] = totals[0, j], totals[1, j] * inverse_std[j] * inverse_std[j]
    for row in range(rows):
        fraction = real(multiplicity[row] / nodes)
        for j in range(width):
            centring = sums[j] + (z[row, j] - mean[j]) * products[j]
            grad[row, j] = scale[j] * (grad[row, j] - fraction * centring)
