"""Adam and SGD: torch's own for the plain operations, one pass over a buffer for the fast."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from fairfold.bundle import Array
from fairfold.jit import kernel
from fairfold.learners.gnn.engine.batches import FAST
from fairfold.learners.gnn.engine.stopping import Validation

_BETAS = (0.9, 0.999)
_EPSILON = 1e-8


@dataclass(frozen=True)
class Descent:
    """How a model descends."""

    adam: bool = True
    """Otherwise plain SGD."""
    weight_decay: float = 0.0
    max_norm: float | None = None
    """Of all the gradients together."""

    def optimiser(self, network: nn.Module, device: str) -> "Optimiser":
        return (FlatOptimiser if device == FAST else TorchOptimiser)(network, self)


class Optimiser(ABC):
    @abstractmethod
    def step(self, learning_rate: float) -> None:
        """Apply the gradients, and clear them."""

    def end_epoch(self, validation: Validation) -> None:  # noqa: B027
        """For a schedule that depends on it."""

    @abstractmethod
    def state(self) -> Any:
        """All that it has learnt."""

    @abstractmethod
    def restore(self, state: Any) -> None: ...


class TorchOptimiser(Optimiser):
    def __init__(self, network: nn.Module, descent: Descent) -> None:
        self._parameters, self._max_norm = list(network.parameters()), descent.max_norm
        kind = torch.optim.Adam if descent.adam else torch.optim.SGD
        self._optimiser = kind(self._parameters, weight_decay=descent.weight_decay)

    def step(self, learning_rate: float) -> None:
        if self._max_norm:
            nn.utils.clip_grad_norm_(self._parameters, self._max_norm)
        self._optimiser.param_groups[0]["lr"] = learning_rate
        self._optimiser.step()
        self._optimiser.zero_grad()

    def state(self) -> Any:
        return self._optimiser.state_dict()

    def restore(self, state: Any) -> None:
        self._optimiser.load_state_dict(state)


class FlatOptimiser(Optimiser):
    """Moves the parameters and their gradients into buffers of its own, before their first use."""

    def __init__(self, network: nn.Module, descent: Descent) -> None:
        parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
        weights = nn.utils.parameters_to_vector(parameters).detach()
        grads = torch.zeros_like(weights)
        sizes = [parameter.numel() for parameter in parameters]
        for parameter, weight, grad in zip(
            parameters, torch.split(weights, sizes), torch.split(grads, sizes), strict=True
        ):
            parameter.data = weight.view_as(parameter)
            parameter.grad = grad.view_as(parameter)
        self._weights, self._grads = weights.numpy(), grads.numpy()
        self._moments = np.zeros_like(self._weights), np.zeros_like(self._weights)
        self.descent, self.steps = descent, 0

    @property
    def buffers(self) -> tuple[Array, Array, Array, Array]:
        """As `adam` takes them."""
        return self._weights, self._grads, *self._moments

    def step(self, learning_rate: float) -> None:
        weights, grads, descent = self._weights, self._grads, self.descent
        self.steps += 1
        if descent.max_norm:
            shrink = descent.max_norm / (math.sqrt(np.dot(grads, grads)) + 1e-6)
            if shrink < 1:
                grads *= shrink
        if descent.adam:
            adam(*self.buffers, self.steps, learning_rate, descent.weight_decay)
        else:
            _sgd(weights, grads, learning_rate, descent.weight_decay)

    def state(self) -> Any:
        return self._moments, self.steps

    def restore(self, state: Any) -> None:
        self._moments, self.steps = state


@kernel
def adam(
    weights: Array, grads: Array, first: Array, second: Array, steps: int, rate: float, l2: float
) -> None:
    real = weights.dtype.type
    correction = math.sqrt(1 - _BETAS[1] ** steps)
    step, epsilon = real(rate * correction / (1 - _BETAS[0] ** steps)), real(_EPSILON * correction)
    decay, first_rate, second_rate = real(l2), real(1 - _BETAS[0]), real(1 - _BETAS[1])
    for i in range(len(weights)):
        grad = grads[i] + decay * weights[i]
        grads[i] = 0
        first[i] += first_rate * (grad - first[i])
        second[i] += second_rate * (grad * grad - second[i])
        weights[i] -= step * first[i] / (math.sqrt(second[i]) + epsilon)


@kernel
def _sgd(weights: Array, grads: Array, rate: float, l2: float) -> None:
    step, decay = weights.dtype.type(rate), weights.dtype.type(l2)
    for i in range(len(weights)):
        weights[i] -= step * (grads[i] + decay * weights[i])
        grads[i] = 0
