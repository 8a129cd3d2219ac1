"""Linear maps, activations, dropout and the loss."""

import math
from functools import singledispatch

import numpy as np
import torch
from torch import nn

from fairfold.bundle import Array
from fairfold.jit import kernel
from fairfold.learners.gnn.engine.tape import State, Value, leaf


@singledispatch
def linear(x: State, layer: nn.Linear, relu: bool = False) -> State:
    return torch.relu(layer(x)) if relu else layer(x)


@linear.register
def _(x: Value, layer: nn.Linear, relu: bool = False) -> Value:
    weight, bias = leaf(layer.weight), leaf(layer.bias)
    result = np.dot(x.data, weight.data.T)
    _shift(result, bias.data, relu)

    def backward(grad: Array) -> None:
        shift_backward(grad, result, relu, bias.gradient())
        product_backward(grad, x, weight)

    return x.then(result, backward, varies=True)


@singledispatch
def transform(x: State, layer: nn.Linear) -> State:
    """The layer without its bias."""
    return nn.functional.linear(x, layer.weight)


@transform.register
def _(x: Value, layer: nn.Linear) -> Value:
    weight = leaf(layer.weight)
    result = np.dot(x.data, weight.data.T)
    return x.then(result, lambda grad: product_backward(grad, x, weight), varies=True)


def product_backward(grad: Array, x: Value, weight: Value) -> None:
    weight.receive(np.dot(grad.T, x.data))
    if x.varies:
        x.receive(np.dot(grad, weight.data))


@singledispatch
def shift(x: State, layer: nn.Linear, relu: bool = False) -> State:
    """The layer's bias alone."""
    return torch.relu(x + layer.bias) if relu else x + layer.bias


@shift.register
def _(x: Value, layer: nn.Linear, relu: bool = False) -> Value:
    bias, result = leaf(layer.bias), x.data.copy()
    _shift(result, bias.data, relu)

    def backward(grad: Array) -> None:
        shift_backward(grad, result, relu, bias.gradient())
        x.receive(grad)

    return x.then(result, backward, varies=True)


@kernel
def _shift(x: Array, bias: Array, relu: bool) -> None:
    floor = x.dtype.type(0 if relu else -np.inf)
    for row in range(len(x)):
        for j in range(len(bias)):
            value = x[row, j] + bias[j]
            x[row, j] = floor if value < floor else value


@kernel
def shift_backward(grad: Array, result: Array, relu: bool, dbias: Array) -> None:
    zero = grad.dtype.type(0)
    for row in range(len(grad)):
        if relu:
            for j in range(len(dbias)):
                passed = grad[row, j]
                grad[row, j] = passed if result[row, j] > zero else zero
        for j in range(len(dbias)):
            dbias[j] += grad[row, j]


@singledispatch
def tanh(x: State) -> State:
    return torch.tanh(x)


@tanh.register
def _(x: Value) -> Value:
    result = np.tanh(x.data)

    def backward(grad: Array) -> None:
        _tanh_backward(grad.reshape(-1), result.reshape(-1))
        x.receive(grad)

    return x.then(result, backward)


@kernel
def _tanh_backward(grad: Array, result: Array) -> None:
    one = grad.dtype.type(1)
    for i in range(len(grad)):
        grad[i] *= one - result[i] * result[i]


@singledispatch
def dropout(x: State, layer: nn.Dropout) -> State:
    return layer(x)


@dropout.register
def _(x: Value, layer: nn.Dropout) -> Value:
    if not layer.training or not layer.p:
        return x
    mask = np.empty_like(x.data)
    torch.from_numpy(mask).bernoulli_(1 - layer.p)  # The draws that torch's own dropout makes.
    mask /= 1 - layer.p
    return x.then(x.data * mask, lambda grad: x.receive(np.multiply(grad, mask, out=grad)))


@singledispatch
def cross_entropy(scores: State, targets: Array, weights: Array | None = None) -> State:
    """The mean over the rows, each with the weight of its class."""
    return nn.functional.cross_entropy(
        scores,
        torch.as_tensor(targets, device=scores.device),
        None if weights is None else scores.new_tensor(weights),
    )


@cross_entropy.register
def _(scores: Value, targets: Array, weights: Array | None = None) -> Value:
    slope = np.empty_like(scores.data)
    shares = np.ones(len(targets)) if weights is None else weights[targets]
    loss = np.array(cross_entropy_slope(scores.data, targets, shares, slope), slope.dtype)
    return scores.then(loss, lambda grad: scores.receive(slope * grad))


@kernel
def cross_entropy_slope(scores: Array, targets: Array, shares: Array, slope: Array) -> float:
    rows, classes = scores.shape
    loss, whole = 0.0, shares.sum()
    for row in range(rows):
        top, total = scores[row, 0], 0.0
        for j in range(classes):
            top = max(top, scores[row, j])
        for j in range(classes):
            slope[row, j] = math.exp(scores[row, j] - top)
            total += slope[row, j]
        for j in range(classes):
            slope[row, j] = (slope[row, j] / total - (j == targets[row])) * shares[row] / whole
        loss += shares[row] * (math.log(total) + top - scores[row, targets[row]])
    return float(loss / whole)
