"""Reverse-mode differentiation on NumPy arrays.

A lifted batch is so small that autograd's bookkeeping would cost more than the arithmetic. Here an
operation only appends its backward function to a list, which is then played in reverse.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from torch import Tensor

from fairfold.bundle import Array

Backward = Callable[[Array], None]
"""Hands the gradient of a result, which it may overwrite, on to the inputs and the parameters."""

Tape = list[tuple["Value", Backward]]

State = Any
"""A `Value`, or a torch tensor."""


class Value:
    __slots__ = ("data", "grad", "tape", "varies")

    def __init__(self, data: Array, tape: Tape | None = None, varies: bool = False) -> None:
        self.data = data
        self.tape = tape
        """None if nothing is recorded, as in evaluation."""
        self.varies = varies
        """Whether any parameter bears on it. If none does, it needs no gradient."""
        self.grad: Array | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.data.shape

    def then(self, result: Array, backward: Backward, varies: bool = False) -> "Value":
        """Record an operation. `varies` says that it has other inputs or parameters that do."""
        value = Value(result, self.tape, self.varies or varies)
        if value.varies and self.tape is not None:
            self.tape.append((value, backward))
        return value

    def receive(self, grad: Array) -> None:
        """Add to the gradient. The array becomes this value's own."""
        if self.grad is None:
            self.grad = grad
        else:
            self.grad += grad

    def gradient(self) -> Array:
        """The gradient so far, for a kernel to add to."""
        if self.grad is None:
            self.grad = np.zeros(self.data.shape, self.data.dtype)
        return self.grad

    def backward(self, grad: Array | None = None) -> None:
        self.grad = np.ones(self.data.shape, self.data.dtype) if grad is None else grad
        while self.tape:
            value, backward = self.tape.pop()
            if value.grad is not None:
                backward(value.grad)

    def __add__(self, other: "Value") -> "Value":
        def backward(grad: Array) -> None:
            self.receive(grad.copy())
            other.receive(grad)

        return self.then(self.data + other.data, backward, other.varies)

    def reshape(self, *shape: int) -> "Value":
        return self.then(self.data.reshape(shape), lambda g: self.receive(g.reshape(self.shape)))


def leaf(tensor: Any) -> Value:
    """A parameter or buffer as a value that shares its memory, and that of its gradient."""
    value: Value | None = tensor.__dict__.get("_value")
    if value is None:
        value = tensor.__dict__["_value"] = Value(tensor.detach().numpy())
        if tensor.grad is not None:
            value.grad = tensor.grad.numpy()
    return value


def array(state: State) -> Array:
    """The numbers of a state, on the CPU."""
    return state.detach().cpu().numpy() if isinstance(state, Tensor) else np.asarray(state.data)
