"""Adam, AdamW and SGD: torch's own for the plain operations, and fused ones for the fast ones."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from torch import nn

from fairfold.bundle import Array
from fairfold.core.learner import Point
from fairfold.jit import kernel
from fairfold.learners.gnn.engine.batches import FAST
from fairfold.learners.gnn.engine.stopping import Validation

_BETAS = (0.9, 0.999)
_EPSILON = 1e-8


@dataclass(frozen=True)
class OptimiserConfig:
    """The choice of optimiser and its settings, apart from the learning rate."""

    adam: bool = True
    """Whether to use Adam. If not, plain SGD is used."""
    weight_decay: float = 0.0
    max_norm: float | None = None
    """The norm to which all the gradients together are clipped, or None for no clipping."""
    decoupled: bool = False
    """Whether Adam's weight decay shrinks the weights directly, which makes it AdamW."""

    def at(self, point: Point) -> Self:
        """Return the config with a point's `weight_decay`, and any `optimiser` and `clip_norm`.

        The optimiser is `Adam` or `AdamW`. A `clip_norm` of 0 turns clipping off.
        """
        return replace(
            self,
            weight_decay=point["weight_decay"],
            max_norm=point.get("clip_norm", self.max_norm),
            decoupled=point.get("optimiser") == "AdamW",
        )

    def build(self, network: nn.Module, device: str, batches: int = 1) -> "Optimiser":
        """Return an optimiser that suits the device, for epochs of so many `batches`."""
        return (FlatOptimiser if device == FAST else TorchOptimiser)(network, self)


class Optimiser(ABC):
    """What the training loop needs of an optimiser."""

    @abstractmethod
    def step(self, learning_rate: float) -> None:
        """Apply the gradients, and clear them."""

    def minimise(self, backward: Callable[[], Any], learning_rate: float) -> None:
        """Take a step on one batch. `backward` computes its gradients, and returns its loss."""
        backward()
        self.step(learning_rate)

    def end_epoch(self, validation: Validation) -> None:  # noqa: B027
        """Receive an epoch's validation result, for a learning-rate schedule that depends on it."""

    @abstractmethod
    def state(self) -> Any:
        """Return the state, such as moments and step count, from which `restore` resumes."""

    @abstractmethod
    def restore(self, state: Any) -> None: ...


class TorchOptimiser(Optimiser):
    """Wraps torch's own Adam, AdamW or SGD, for the plain operations."""

    def __init__(self, network: nn.Module, config: OptimiserConfig) -> None:
        self._parameters, self._max_norm = list(network.parameters()), config.max_norm
        adaptive = torch.optim.AdamW if config.decoupled else torch.optim.Adam
        kind = adaptive if config.adam else torch.optim.SGD
        self._optimiser = kind(self._parameters, weight_decay=config.weight_decay)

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
    """Updates all parameters in one pass over a flat buffer, for the fast operations.

    It moves the parameters and their gradients into its own buffers, so it must be created before
    their first use.
    """

    def __init__(self, network: nn.Module, config: OptimiserConfig) -> None:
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
        self.config, self.steps = config, 0

    @property
    def buffers(self) -> tuple[Array, Array, Array, Array]:
        """The weights, the gradients and both moments, in the order that `adam` takes them."""
        return self._weights, self._grads, *self._moments

    def step(self, learning_rate: float) -> None:
        weights, grads, config = self._weights, self._grads, self.config
        self.steps += 1
        if config.max_norm:
            shrink = config.max_norm / (math.sqrt(np.dot(grads, grads)) + 1e-6)
            if shrink < 1:
                grads *= shrink
        if config.decoupled:
            weights *= 1 - learning_rate * config.weight_decay
            adam(*self.buffers, self.steps, learning_rate, 0.0)
        elif config.adam:
            adam(*self.buffers, self.steps, learning_rate, config.weight_decay)
        else:
            _sgd(weights, grads, learning_rate, config.weight_decay)

    def state(self) -> Any:
        return self._moments, self.steps

    def restore(self, state: Any) -> None:
        self._moments, self.steps = state


@kernel
def adam(
    weights: Array, grads: Array, first: Array, second: Array, steps: int, rate: float, l2: float
) -> None:
    """Take Adam's step number `steps` in place, and clear the gradients.

    `first` and `second` are the moments, `rate` is the learning rate and `l2` the weight decay.
    """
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
    """Take a step of SGD in place, and clear the gradients."""
    step, decay = weights.dtype.type(rate), weights.dtype.type(l2)
    for i in range(len(weights)):
        weights[i] -= step * (grads[i] + decay * weights[i])
        grads[i] = 0
