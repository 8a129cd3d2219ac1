"""Linear maps, activations and dropout."""

from functools import singledispatch

import numpy as np
import torch
from torch import nn

from fairfold.bundle import Array
from fairfold.jit import kernel
from fairfold.learners.gnn.engine.tape import State, Value, arrays_of, leaf
from fairfold.learners.gnn.ops.blas import matmul


@singledispatch
def linear(x: State, layer: nn.Linear, relu: bool = False) -> State:
    """Apply a linear layer to each row, and optionally ReLU.

    Parameters
    ----------
    x : state of shape (rows, layer.in_features)
        The input.
    layer : torch.nn.Linear
        The layer, with or without a bias.
    relu : bool, default=False
        Whether ReLU follows the layer.

    Returns
    -------
    state of shape (rows, layer.out_features)
    """
    return torch.relu(layer(x)) if relu else layer(x)


@linear.register
def _(x: Value, layer: nn.Linear, relu: bool = False) -> Value:
    weight, bias, dweight, dbias = arrays_of(layer)
    result = affine(x.data, weight, bias, relu)

    def backward(grad: Array) -> None:
        shift_backward(grad, result, relu, dbias)
        product_backward(grad, x, weight, dweight)

    return x.record(result, backward, requires_grad=True)


@kernel
def affine(x: Array, weight: Array, bias: Array, relu: bool) -> Array:
    """Return x Wᵀ + b, optionally after ReLU."""
    result = product(x, weight)
    floor = x.dtype.type(0 if relu else -np.inf)
    for row in range(len(result)):
        for j in range(len(bias)):
            value = result[row, j] + bias[j]
            result[row, j] = floor if value < floor else value  # A NaN stays, and shows divergence.
    return result


def product_backward(grad: Array, x: Value, weight: Array, dweight: Array) -> None:
    """Pass the gradient of x Wᵀ on to `dweight`, and to `x` if that requires one."""
    dweight += np.dot(grad.T, x.data)  # NumPy's BLAS does this a quarter sooner than the kernels'.
    if x.requires_grad:
        x.accumulate(matmul(grad, weight))


@singledispatch
def transform(x: State, layer: nn.Linear) -> State:
    """Apply the layer's weight matrix without its bias."""
    return nn.functional.linear(x, layer.weight)


@transform.register
def _(x: Value, layer: nn.Linear) -> Value:
    weight, _, dweight, _ = arrays_of(layer)

    def backward(grad: Array) -> None:
        product_backward(grad, x, weight, dweight)

    return x.record(product(x.data, weight), backward, requires_grad=True)


@kernel
def product(x: Array, weight: Array) -> Array:
    """Return x Wᵀ."""
    return matmul(x, weight.T)


@singledispatch
def shift(x: State, layer: nn.Linear, relu: bool = False) -> State:
    """Add the layer's bias, and optionally apply ReLU."""
    return torch.relu(x + layer.bias) if relu else x + layer.bias


@shift.register
def _(x: Value, layer: nn.Linear, relu: bool = False) -> Value:
    bias, result = leaf(layer.bias), np.empty_like(x.data)
    add_bias(x.data, bias.data, relu, result)

    def backward(grad: Array) -> None:
        shift_backward(grad, result, relu, bias.gradient())
        x.accumulate(grad)

    return x.record(result, backward, requires_grad=True)


@kernel
def add_bias(x: Array, bias: Array, relu: bool, result: Array) -> None:
    """Write `x + bias` into `result`, optionally after ReLU."""
    floor = x.dtype.type(0 if relu else -np.inf)
    for row in range(len(x)):
        for j in range(len(bias)):
            value = x[row, j] + bias[j]
            result[row, j] = floor if value < floor else value


@kernel
def shift_backward(grad: Array, result: Array, relu: bool, dbias: Array) -> None:
    """Backpropagate `grad` in place through the optional ReLU, and add its rows to `dbias`."""
    zero = grad.dtype.type(0)
    for row in range(len(grad)):
        if relu:
            for j in range(len(dbias)):
                upstream = grad[row, j] + zero  # See `kernel` for this zero.
                passed = upstream if result[row, j] > zero else zero
                grad[row, j] = passed
                dbias[j] += passed
        else:
            for j in range(len(dbias)):
                dbias[j] += grad[row, j]


@singledispatch
def tanh(x: State) -> State:
    """Apply the hyperbolic tangent to each entry.

    Parameters
    ----------
    x : state of shape (rows, width)
        The input.

    Returns
    -------
    state of shape (rows, width)
    """
    return torch.tanh(x)


@tanh.register
def _(x: Value) -> Value:
    result = np.tanh(x.data)

    def backward(grad: Array) -> None:
        _tanh_backward(grad.reshape(-1), result.reshape(-1))
        x.accumulate(grad)

    return x.record(result, backward)


@kernel
def _tanh_backward(grad: Array, result: Array) -> None:
    one = grad.dtype.type(1)
    for i in range(len(grad)):
        grad[i] *= one - result[i] * result[i]


@singledispatch
def dropout(x: State, layer: nn.Dropout) -> State:
    """Apply dropout in training, and return `x` unchanged in evaluation.

    Use it after pooling: nodes that share a row would share their mask.

    Parameters
    ----------
    x : state of shape (rows, width)
        The input.
    layer : torch.nn.Dropout
        The layer that gives the rate, and says whether the network is training.

    Returns
    -------
    state of shape (rows, width)
    """
    return layer(x)


@dropout.register
def _(x: Value, layer: nn.Dropout) -> Value:
    if not layer.training or not layer.p:
        return x
    kept, share = np.empty(x.shape, np.int32), 1 - layer.p
    torch.from_numpy(kept).bernoulli_(share)  # The draws that torch's own dropout makes.
    result = _masked(x.data, kept, share)
    return x.record(result, lambda grad: x.accumulate(_masked(grad, kept, share)))


@kernel
def _masked(x: Array, kept: Array, share: float) -> Array:
    real, result = x.dtype.type, np.empty_like(x)
    scale = real(1) / real(share)
    values, marks, results = x.reshape(-1), kept.reshape(-1), result.reshape(-1)
    for i in range(len(values)):
        results[i] = values[i] * (real(marks[i]) * scale)
    return result
