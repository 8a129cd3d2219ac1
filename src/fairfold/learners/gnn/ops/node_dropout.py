"""Dropout on states with a row for each node, where torch's draws would be much of an epoch."""

import math
from functools import singledispatch

import numpy as np
import torch
from torch import nn

from fairfold.bundle import Array
from fairfold.learners.gnn.engine.tape import State, Value


@singledispatch
def drop(x: State, layer: nn.Dropout) -> State:
    """Apply dropout in training. On the CPU, both forms draw the same mask from torch's seed."""
    if not (layer.training and layer.p and x.is_cpu):
        return layer(x)
    return x * torch.from_numpy(_mask(x.detach().numpy(), layer.p))


@drop.register
def _(x: Value, layer: nn.Dropout) -> Value:
    if not (layer.training and layer.p):
        return x
    mask = _mask(x.data, layer.p)
    return x.record(x.data * mask, lambda grad: x.accumulate(np.multiply(grad, mask, out=grad)))


def _mask(like: Array, rate: float) -> Array:
    """Return an array that is 0 with the probability `rate`, and otherwise 1 / (1 − rate)."""
    generator = np.random.SFC64(int(torch.randint(2**62, ())))
    draws = np.asarray(generator.random_raw(math.ceil(like.size / 2))).view(np.uint32)[: like.size]
    mask: Array = (draws >= int(rate * 2**32)).reshape(like.shape).astype(like.dtype)
    mask *= 1 / (1 - rate)
    return mask
