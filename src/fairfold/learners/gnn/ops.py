"""The operations that models are written in. Each is one step of autograd, on lifted states.

Results are allocated by torch, which aligns them alike in every run. The rounding of a matrix
product can depend on alignment.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd import Function

from fairfold.learners.gnn import kernels
from fairfold.learners.gnn.batches import Level

_MOMENTUM = 0.1
_EPSILON = 1e-5


def aggregate(states: Tensor, level: Level, own_weight: Tensor) -> Tensor:
    """own_weight · h(v) + Σ h(u) over the neighbours u, from the level before onto `level`."""
    result: Tensor = _Aggregate.apply(states, own_weight, level)  # type: ignore[no-untyped-call]
    return result


def pool(states: Tensor, level: Level, mean: bool = False) -> Tensor:
    """The sum or the mean over each graph's nodes; zero for a graph without any."""
    sums: Tensor = _Pool.apply(states, level)  # type: ignore[no-untyped-call]
    if not mean:
        return sums
    return sums / torch.from_numpy(np.maximum(level.sizes, 1)[:, None]).to(sums.dtype)


class DenseBlock(nn.Module):
    """Linear, batch normalisation over the batch's nodes, ReLU, with torch's defaults.

    A batch with fewer than two nodes has no variance, and leaves the running statistics alone.
    """

    running: Tensor
    """The running mean above the running variance."""

    def __init__(self, inputs: int, outputs: int, normalise: bool = True) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs)
        self.normalise = normalise
        if normalise:
            self.gain = nn.Parameter(torch.ones(outputs))
            self.offset = nn.Parameter(torch.zeros(outputs))
            self.register_buffer(
                "running", torch.stack((torch.zeros(outputs), torch.ones(outputs)))
            )

    def forward(self, states: Tensor, level: Level) -> Tensor:
        linear = self.linear
        if not self.normalise:
            return torch.relu(linear(states))
        if self.training:
            result: Tensor = _DenseBlock.apply(  # type: ignore[no-untyped-call]
                states, linear.weight, self.gain, self.offset, linear.bias, self.running, level
            )
            return result
        mean, variance = self.running
        scale = self.gain * torch.rsqrt(variance + _EPSILON)
        bias = (linear.bias - mean) * scale + self.offset
        return torch.addmm(bias, states, linear.weight.T * scale).relu_()


class _Aggregate(Function):
    @staticmethod
    def forward(ctx: Any, states: Tensor, own_weight: Tensor, level: Level) -> Tensor:
        result = states.new_empty(len(level.parents), states.shape[1])
        x, scale, out = states.contiguous().numpy(), own_weight.numpy(), result.numpy()
        kernels.take_scaled(level.parents, scale, x, out)
        kernels.multiply(*level.neighbours, x, out)
        ctx.level, ctx.kept = level, (scale, x)
        return result

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        level: Level = ctx.level
        scale, x = ctx.kept
        dstates = grad.new_zeros(x.shape)
        g, dx = grad.contiguous().numpy(), dstates.numpy()
        dscale = kernels.take_scaled_backward(level.parents, scale, x, g, dx)
        kernels.multiply_transposed(*level.neighbours, g, dx)
        return dstates, grad.new_full((1,), dscale) if ctx.needs_input_grad[1] else None, None


class _Pool(Function):
    @staticmethod
    def forward(ctx: Any, states: Tensor, level: Level) -> Tensor:
        sums = states.new_zeros(len(level.sizes), states.shape[1])
        kernels.multiply(*level.members, states.contiguous().numpy(), sums.numpy())
        ctx.level = level
        return sums

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        level: Level = ctx.level
        dstates = grad.new_zeros(len(level.multiplicity), grad.shape[1])
        kernels.multiply_transposed(*level.members, grad.contiguous().numpy(), dstates.numpy())
        return dstates, None


class _DenseBlock(Function):
    """Normalising cancels the bias, so it enters only the running mean and has no gradient."""

    @staticmethod
    def forward(
        ctx: Any,
        states: Tensor,
        weight: Tensor,
        gain: Tensor,
        offset: Tensor,
        bias: Tensor,
        running: Tensor,
        level: Level,
    ) -> Tensor:
        product = nn.functional.linear(states, weight)
        result = torch.empty_like(product)
        z, gains = product.numpy(), gain.numpy()
        moments = np.zeros((2, z.shape[1]), z.dtype)
        kernels.batch_moments(
            z, level.multiplicity, bias.numpy(), running.numpy(), _MOMENTUM, moments
        )
        kernels.normalise_relu(z, moments, gains, offset.numpy(), _EPSILON, result.numpy())
        ctx.save_for_backward(states, weight, result)
        ctx.kept = z, level.multiplicity, moments, gains
        return result

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        states, weight, result = ctx.saved_tensors
        standard, multiplicity, moments, gains = ctx.kept
        dz = torch.empty_like(result)
        dgain, doffset = grad.new_empty(grad.shape[1]), grad.new_empty(grad.shape[1])
        kernels.normalise_relu_backward(
            grad.contiguous().numpy(),
            result.numpy(),
            standard,
            multiplicity,
            moments,
            gains,
            _EPSILON,
            dz.numpy(),
            dgain.numpy(),
            doffset.numpy(),
        )
        dstates = torch.mm(dz, weight) if ctx.needs_input_grad[0] else None
        return dstates, torch.mm(dz.t(), states), dgain, doffset, None, None, None
