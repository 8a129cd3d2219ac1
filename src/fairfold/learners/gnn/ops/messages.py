"""Messages with edge features, without a row for each arc. Their plain forms are PyG's layers."""

from typing import NamedTuple

import numpy as np
from torch import Tensor

from fairfold.bundle import Array
from fairfold.jit import kernel
from fairfold.learners.gnn.engine.tape import Value, leaf


class Arcs(NamedTuple):
    """The arcs of a batch, grouped by the node that they leave."""

    offsets: Array
    targets: Array
    kinds: Array
    """For each arc, its row of the edge embeddings."""

    @classmethod
    def loops(cls, nodes: int) -> "Arcs":
        """Return an arc of the kind 0 from each node to itself."""
        numbers = np.arange(nodes + 1)
        return cls(numbers, numbers[:-1], np.zeros(nodes, np.int64))


def messages(x: Value, arcs: Arcs, edges: Value | None, scale: Array) -> Value:
    """Return Σ s(u) s(v) ReLU(x(u) + e(u, v)) for each node v, over the arcs from u to v.

    `edges` has e for each kind of arc, and `scale` has s for each node. Without `edges`, a message
    is s(u) s(v) x(u).
    """
    relu, result = edges is not None, np.zeros_like(x.data)
    e = Value(x.data[:0]) if edges is None else edges
    _send(*arcs, scale, x.data, e.data, relu, result)

    def backward(grad: Array) -> None:
        _send_backward(*arcs, scale, x.data, e.data, relu, grad, x.gradient(), e.gradient())

    return x.record(result, backward, requires_grad=relu)


def add_own(received: Value, x: Value, eps: Tensor) -> Value:
    """Return `received` + (1 + ε) x, for a parameter ε."""
    epsilon = leaf(eps)
    factor = 1 + epsilon.data

    def backward(grad: Array) -> None:
        epsilon.gradient()[0] += np.vdot(grad, x.data)
        x.accumulate(factor * grad)
        received.accumulate(grad)

    return x.record(received.data + factor * x.data, backward, requires_grad=True)


@kernel
def _send(
    offsets: Array,
    targets: Array,
    kinds: Array,
    scale: Array,
    x: Array,
    e: Array,
    relu: bool,
    out: Array,
) -> None:
    zero = x.dtype.type(0)
    for source in range(len(x)):
        for arc in range(offsets[source], offsets[source + 1]):
            target, kind = targets[arc], kinds[arc]
            weight = x.dtype.type(scale[source] * scale[target])
            if relu:
                for j in range(x.shape[1]):
                    message = x[source, j] + e[kind, j]
                    out[target, j] += weight * (zero if message < zero else message)
            else:
                for j in range(x.shape[1]):
                    out[target, j] += weight * x[source, j]


@kernel
def _send_backward(
    offsets: Array,
    targets: Array,
    kinds: Array,
    scale: Array,
    x: Array,
    e: Array,
    relu: bool,
    grad: Array,
    dx: Array,
    de: Array,
) -> None:
    zero = x.dtype.type(0)
    for source in range(len(x)):
        for arc in range(offsets[source], offsets[source + 1]):
            target, kind = targets[arc], kinds[arc]
            weight = x.dtype.type(scale[source] * scale[target])
            if relu:
                for j in range(x.shape[1]):
                    upstream = weight * grad[target, j]
                    passed = upstream if x[source, j] + e[kind, j] > zero else zero
                    dx[source, j] += passed
                    de[kind, j] += passed
            else:
                for j in range(x.shape[1]):
                    dx[source, j] += weight * grad[target, j]
