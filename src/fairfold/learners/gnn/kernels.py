"""The compiled loops behind `ops` and the optimiser. Each writes into arrays that it is given.

A row stands for several nodes. Its gradient is the sum of theirs, and it counts that many times
in batch statistics, which are summed in float64: in float32 they drift on large graphs.
"""

import math

import numpy as np

from fairfold.bundle import Array
from fairfold.jit import kernel


@kernel
def multiply(offsets: Array, columns: Array, counts: Array, x: Array, out: Array) -> None:
    """out += M x, for a sparse M."""
    for row in range(len(out)):
        for entry in range(offsets[row], offsets[row + 1]):
            column, count = columns[entry], counts[entry]
            for j in range(x.shape[1]):
                out[row, j] += count * x[column, j]


@kernel
def multiply_transposed(
    offsets: Array, columns: Array, counts: Array, x: Array, out: Array
) -> None:
    """out += Mᵀ x, for a sparse M."""
    for row in range(len(x)):
        for entry in range(offsets[row], offsets[row + 1]):
            column, count = columns[entry], counts[entry]
            for j in range(x.shape[1]):
                out[column, j] += count * x[row, j]


@kernel
def take_scaled(parents: Array, scale: Array, x: Array, out: Array) -> None:
    """out = scale · x[parents]."""
    factor = scale[0]
    for row in range(len(out)):
        parent = parents[row]
        for j in range(x.shape[1]):
            out[row, j] = factor * x[parent, j]


@kernel
def take_scaled_backward(parents: Array, scale: Array, x: Array, grad: Array, dx: Array) -> float:
    """Add to `dx`, and return the gradient of `scale`."""
    factor = scale[0]
    products = np.zeros(x.shape[1])
    for row in range(len(grad)):
        parent = parents[row]
        for j in range(x.shape[1]):
            dx[parent, j] += factor * grad[row, j]
            products[j] += grad[row, j] * x[parent, j]
    total = 0.0
    for product in products:
        total += product
    return total


@kernel
def batch_moments(
    z: Array, multiplicity: Array, bias: Array, running: Array, momentum: float, moments: Array
) -> None:
    """The mean and variance of `z` into `moments`, and those of `z + bias` into `running`."""
    width = z.shape[1]
    nodes, sums, squares = 0.0, np.zeros(width), np.zeros(width)
    for row in range(len(z)):
        weight = multiplicity[row]
        nodes += weight
        for j in range(width):
            # Measuring from the first row avoids cancellation, in a single pass.
            deviation = np.float64(z[row, j]) - z[0, j]
            sums[j] += weight * deviation
            squares[j] += weight * deviation * deviation
    for j in range(width if nodes else 0):
        shift = sums[j] / nodes
        mean, variance = z[0, j] + shift, max(squares[j] / nodes - shift * shift, 0.0)
        moments[0, j], moments[1, j] = mean, variance
        if nodes > 1:
            running[0, j] += momentum * (mean + bias[j] - running[0, j])
            running[1, j] += momentum * (variance * nodes / (nodes - 1) - running[1, j])


@kernel
def normalise_relu(
    z: Array, moments: Array, gain: Array, offset: Array, epsilon: float, out: Array
) -> None:
    """out = ReLU(gain · ẑ + offset), and `z` becomes ẑ, the standardised z."""
    width = z.shape[1]
    mean, inverse, zero = moments[0], np.empty(width, z.dtype), z.dtype.type(0)
    for j in range(width):
        inverse[j] = 1 / math.sqrt(moments[1, j] + epsilon)
    for row in range(len(z)):
        for j in range(width):
            z[row, j] = (z[row, j] - mean[j]) * inverse[j]
        for j in range(width):
            value = gain[j] * z[row, j] + offset[j]
            out[row, j] = zero if value < zero else value


@kernel
def normalise_relu_backward(
    grad: Array,
    out: Array,
    standard: Array,
    multiplicity: Array,
    moments: Array,
    gain: Array,
    epsilon: float,
    dz: Array,
    dgain: Array,
    doffset: Array,
) -> None:
    width, real = dz.shape[1], dz.dtype.type
    nodes, sums, products, zero = 0.0, np.zeros(width), np.zeros(width), real(0)
    for row in range(len(dz)):
        nodes += multiplicity[row]
        for j in range(width):
            passed = grad[row, j]
            dz[row, j] = passed if out[row, j] > zero else zero
        for j in range(width):
            sums[j] += dz[row, j]
            products[j] += dz[row, j] * standard[row, j]
    scale = np.empty(width, dz.dtype)
    for j in range(width):
        dgain[j], doffset[j] = products[j], sums[j]
        scale[j] = gain[j] / math.sqrt(moments[1, j] + epsilon)
    for row in range(len(dz)):
        share = real(multiplicity[row] / nodes)
        for j in range(width):
            dz[row, j] = scale[j] * (
                dz[row, j] - share * (doffset[j] + standard[row, j] * dgain[j])
            )


@kernel
def adam(weights: Array, grads: Array, first: Array, second: Array, settings: Array) -> None:
    """One step, which also clears `grads`. `settings` has the precision of the weights."""
    step, correction, decay = settings[0], settings[1], settings[2]
    first_rate, second_rate, epsilon = settings[3], settings[4], settings[5]
    for i in range(len(weights)):
        grad = grads[i] + decay * weights[i]
        grads[i] = 0
        first[i] += first_rate * (grad - first[i])
        second[i] += second_rate * (grad * grad - second[i])
        weights[i] -= step * first[i] / (math.sqrt(second[i]) * correction + epsilon)
