"""Batch, layer or no normalisation, of states that have a row for each node."""

from functools import singledispatch

import numpy as np
import torch
from torch import nn

from fairfold.bundle import Array
from fairfold.jit import kernel
from fairfold.learners.gnn.engine.tape import State, Value, leaf
from fairfold.learners.gnn.ops.norm import normalise

NORMS: dict[str, type[nn.Module]] = {
    "batch": nn.BatchNorm1d,
    "layer": nn.LayerNorm,
    "none": nn.Identity,
}


@singledispatch
def normalise_nodes(x: State, norm: nn.Module, relu: bool = False) -> State:
    """Apply one of `NORMS`, and optionally ReLU."""
    if isinstance(norm, nn.BatchNorm1d) and len(x) < 2:  # torch refuses to train on one row.
        x = normalise(x, norm, np.ones(len(x)))
    else:
        x = norm(x)
    return torch.relu(x) if relu else x


@normalise_nodes.register
def _(x: Value, norm: nn.Module, relu: bool = False) -> Value:
    if isinstance(norm, nn.BatchNorm1d):
        x = normalise(x, norm, np.ones(len(x.data)))
    elif isinstance(norm, nn.LayerNorm):
        x = _layer_norm(x, norm)
    return _relu(x) if relu else x


def _relu(x: Value) -> Value:
    result = np.maximum(x.data, 0)

    def backward(grad: Array) -> None:
        _relu_backward(grad.reshape(-1), result.reshape(-1))
        x.accumulate(grad)

    return x.record(result, backward)


@kernel
def _relu_backward(grad: Array, result: Array) -> None:
    zero = grad.dtype.type(0)
    for i in range(len(grad)):
        upstream = grad[i]
        grad[i] = upstream if result[i] > zero else zero


def _layer_norm(x: Value, norm: nn.LayerNorm) -> Value:
    gain, offset, width = leaf(norm.weight), leaf(norm.bias), x.shape[1]
    standard = x.data - (np.einsum("ij->i", x.data) / width)[:, None]
    inverse_std = 1 / np.sqrt(np.einsum("ij,ij->i", standard, standard) / width + norm.eps)
    result = np.empty_like(standard)
    _rescale(standard, inverse_std, gain.data, offset.data, result)

    def backward(grad: Array) -> None:
        means = grad @ gain.data / width, (grad * standard) @ gain.data / width
        parameters = gain.data, gain.gradient(), offset.gradient()
        _rescale_backward(grad, standard, inverse_std, *means, *parameters)
        x.accumulate(grad)

    return x.record(result, backward, requires_grad=True)


@kernel
def _rescale(centred: Array, inverse_std: Array, gain: Array, offset: Array, result: Array) -> None:
    """Standardise the `centred` rows in place, and write them with gain and offset to `result`."""
    for row in range(len(centred)):
        factor = inverse_std[row]
        for j in range(len(gain)):
            centred[row, j] *= factor
            result[row, j] = centred[row, j] * gain[j] + offset[j]


@kernel
def _rescale_backward(
    grad: Array,
    standard: Array,
    inverse_std: Array,
    means: Array,
    products: Array,
    gain: Array,
    dgain: Array,
    doffset: Array,
) -> None:
    """Turn `grad` into the gradient of the input in place, and add to `dgain` and `doffset`.

    `means` and `products` are each row's means of grad · gain, and of that times `standard`.
    """
    for row in range(len(grad)):
        factor, mean, product = inverse_std[row], means[row], products[row]
        for j in range(len(gain)):
            dgain[j] += grad[row, j] * standard[row, j]
            doffset[j] += grad[row, j]
        for j in range(len(gain)):
            grad[row, j] = factor * (grad[row, j] * gain[j] - mean - standard[row, j] * product)
