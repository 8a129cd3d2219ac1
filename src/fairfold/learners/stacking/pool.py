"""A logarithmic opinion pool: the softmax of a weighted sum of scores, and a bias for each class.

One weight serves all the classes of an opinion, so a few hundred instances are enough to fit it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from fairfold.bundle import Array


@dataclass(frozen=True)
class Pool:
    """Opinions have an axis for instances, one for those who give them, and one for classes."""

    weights: Array
    biases: Array

    @classmethod
    def fit(
        cls, opinions: Array, codes: Array, importance: Array | None, prior: Array, penalty: float
    ) -> Self:
        """By the least cross-entropy. No weight is negative. The `penalty` is on the squared
        distance of the weights from the `prior`, and of the biases from 0."""
        instances, voices, classes = opinions.shape
        counts = np.ones(instances) if importance is None else importance / importance.mean()
        targets = np.eye(classes)[codes] * counts[:, None]
        start = np.concatenate((prior, np.zeros(classes)))

        def loss(values: Array) -> tuple[float, Array]:
            logs = log_softmax(cls(*np.split(values, [voices]))._scores(opinions), axis=1)
            errors, gap = np.exp(logs) * counts[:, None] - targets, values - start
            slope = np.concatenate((np.einsum("ivc,ic->v", opinions, errors), errors.sum(axis=0)))
            return penalty * (gap @ gap) / 2 - (targets * logs).sum(), slope + penalty * gap

        bounds = [(0, None)] * voices + [(None, None)] * classes
        best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12)
        return cls(*np.split(best.x, [voices]))

    def probabilities(self, opinions: Array) -> Array:
        return np.asarray(softmax(self._scores(opinions), axis=1))

    def _scores(self, opinions: Array) -> Array:
        return np.asarray(np.einsum("ivc,v->ic", opinions, self.weights) + self.biases)
