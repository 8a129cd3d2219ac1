"""The posterior mean of a Gaussian process, given its kernel matrix.

Classes are fitted as numbers, with 1 for a unit's class and 0 for the others. A softmax turns those
into probabilities, and is calibrated on the exact leave-one-out predictions (Rasmussen and Williams
2006, sections 6.5 and 5.4.2).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cho_solve, lapack
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax, softmax

from fairfold.bundle import Array
from fairfold.core.endpoints import Problem
from fairfold.errors import FairfoldError

_NOISE_RANGE = 1e-3, 10.0
_LOG_NOISE_TOLERANCE = 0.1
_LINK_PENALTY = 0.02
"""It keeps the link finite where the leave-one-out predictions separate the classes."""


@dataclass(frozen=True)
class Posterior:
    """A fitted process. A saved model stores the fields by name."""

    coefficients: Array
    """The weight of each training unit's kernel value, in each column of the scores."""
    offsets: Array
    noise: Array
    """The variance of the noise, as a multiple of the signal's."""

    @classmethod
    def fit(cls, kernel: Array, problem: Problem, noise: float | None) -> Self:
        """Fit to the kernel matrix of a problem's units. A `noise` of None is the likeliest."""
        if problem.classes:
            targets = np.eye(problem.classes)[problem.targets]
        else:
            targets = problem.targets[:, None]
        means = targets.mean(axis=0)
        centred = targets - means
        noise = likeliest_noise(kernel, centred) if noise is None else noise
        factor = _cholesky(kernel, noise)
        coefficients = cho_solve((factor, True), centred, check_finite=False)
        if problem.classes < 2:
            return cls(coefficients, means, np.array(noise))
        inverse = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
        left_out = centred - coefficients / np.einsum("ij,ij->j", inverse, inverse)[:, None]
        slope, biases = fit_link(left_out, targets, problem.weights)
        return cls(slope * coefficients, biases, np.array(noise))

    def predict(self, kernel: Array) -> Array:
        """Return class probabilities, or numbers as one column, from the kernel with its units."""
        scores = kernel @ self.coefficients + self.offsets
        return np.asarray(softmax(scores, axis=1) if len(self.offsets) > 1 else scores)


def likeliest_noise(kernel: Array, targets: Array) -> float:
    """Return the noise that maximises the marginal likelihood, with the signal's variance."""

    def deviance(log_noise: float) -> float:
        factor = _cholesky(kernel, np.exp(log_noise))
        misfit = (targets * cho_solve((factor, True), targets, check_finite=False)).sum()
        return float(len(kernel) * np.log(misfit) + 2 * np.log(factor.diagonal()).sum())

    if not targets.any():
        return _NOISE_RANGE[0]
    options = {"xatol": _LOG_NOISE_TOLERANCE}
    return float(np.exp(minimize_scalar(deviance, bounds=np.log(_NOISE_RANGE), options=options).x))


def fit_link(scores: Array, one_hot: Array, weights: Array | None) -> tuple[float, Array]:
    """Return the slope and the biases with which the softmax of `scores` fits the classes best.

    The slope is at least 1, so that even without a signal the order of the scores is kept.
    """
    counts = np.ones((len(scores), 1)) if weights is None else weights[:, None] / weights.mean()

    def loss(values: Array) -> tuple[float, Array]:
        found = log_softmax(values[0] * scores + values[1:], axis=1)
        errors = (np.exp(found) - one_hot) * counts
        gradient = np.append((errors * scores).sum(), errors.sum(axis=0))
        objective = _LINK_PENALTY * (values @ values) / 2 - (counts * one_hot * found).sum()
        return objective, gradient + _LINK_PENALTY * values

    classes = scores.shape[1]
    start, bounds = np.append(1.0, np.zeros(classes)), [(1, None)] + [(None, None)] * classes
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12).x
    return float(best[0]), best[1:]


def _cholesky(kernel: Array, noise: float) -> Array:
    """Return the lower Cholesky factor of the kernel matrix with `noise` on its diagonal."""
    matrix = kernel.astype(np.float64, order="C")
    matrix.flat[:: len(matrix) + 1] += noise
    factor, failure = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    if failure:
        raise FairfoldError(f"the kernel matrix is singular with `noise: {noise:g}`. Raise it.")
    return np.asarray(factor)
