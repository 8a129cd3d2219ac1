"""Adam as `torch.optim.Adam` defines it, in one pass over one flat buffer."""

import math

import numpy as np
import torch
from torch import nn

from fairfold.learners.gnn import kernels

_BETAS = (0.9, 0.999)
_EPSILON = 1e-8


class FlatAdam:
    """Moves the network's parameters and their gradients into buffers of its own."""

    def __init__(self, network: nn.Module, weight_decay: float = 0.0) -> None:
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
        self._weight_decay = weight_decay
        self._steps = 0

    def step(self, learning_rate: float) -> None:
        """Apply the gradients, and clear them."""
        self._steps += 1
        first, second = _BETAS
        settings = (
            learning_rate / (1 - first**self._steps),
            1 / math.sqrt(1 - second**self._steps),
            self._weight_decay,
            1 - first,
            1 - second,
            _EPSILON,
        )
        kernels.adam(
            self._weights, self._grads, *self._moments, np.array(settings, self._weights.dtype)
        )
