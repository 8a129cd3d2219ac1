"""A logarithmic opinion pool: the softmax of a weighted sum of log-probabilities, plus biases.

Each source of log-probabilities has one weight for all classes, and each class has one bias, so a
few hundred instances are enough to fit the pool. For numbers the pool is the weighted sum itself.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize, nnls
from scipy.special import log_softmax, softmax

from fairfold.bundle import Array


@dataclass(frozen=True)
class Pool:
    """A weight for each source and a bias for each class.

    `log_probabilities` have the shape (instances, sources, classes). A source is a member of an
    ensemble, or a term of a template, whose aggregates are pooled as if they were
    log-probabilities.
    """

    weights: Array
    biases: Array

    @classmethod
    def fit(
        cls,
        log_probabilities: Array,
        codes: Array,
        sample_weights: Array | None,
        prior: Array,
        penalty: float,
    ) -> Self:
        """Fit non-negative weights and the biases by minimising the cross-entropy.

        `codes` has each instance's class. `penalty` is the strength of an L2 penalty on the
        distance of the weights from `prior`, and of the biases from 0.
        """
        instances, sources, classes = log_probabilities.shape
        if sample_weights is None:
            counts = np.ones(instances)
        else:
            counts = sample_weights / sample_weights.mean()
        targets = np.eye(classes)[codes] * counts[:, None]
        start = np.concatenate((prior, np.zeros(classes)))

        def loss(values: Array) -> tuple[float, Array]:
            pool = cls(*np.split(values, [sources]))
            pooled = log_softmax(pool.scores(log_probabilities), axis=1)
            errors, deviation = np.exp(pooled) * counts[:, None] - targets, values - start
            weight_gradient = np.einsum("ivc,ic->v", log_probabilities, errors)
            gradient = np.concatenate((weight_gradient, errors.sum(axis=0)))
            objective = penalty * (deviation @ deviation) / 2 - (targets * pooled).sum()
            return objective, gradient + penalty * deviation

        bounds = [(0, None)] * sources + [(None, None)] * classes
        best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12)
        return cls(*np.split(best.x, [sources]))

    @classmethod
    def fit_numbers(cls, predictions: Array, targets: Array, prior: Array, penalty: float) -> Self:
        """Fit non-negative weights and a bias by least squares. `predictions` have one "class".

        The errors count in deviations of the targets, so `penalty` means the same in any unit. The
        bias is free.
        """
        means, spread = predictions[:, :, 0].mean(axis=0), targets.std()
        pull = np.sqrt(penalty) * np.eye(len(prior))
        weights, _ = nnls(
            np.vstack(((predictions[:, :, 0] - means) / spread, pull)),
            np.concatenate(((targets - targets.mean()) / spread, pull @ prior)),
        )
        return cls(weights, np.array([targets.mean() - means @ weights]))

    def probabilities(self, log_probabilities: Array) -> Array:
        """Return the pooled class probabilities, with a row for each instance."""
        return np.asarray(softmax(self.scores(log_probabilities), axis=1))

    def scores(self, log_probabilities: Array) -> Array:
        """Return the weighted sums with their biases. For numbers they are the prediction."""
        return np.asarray(np.einsum("ivc,v->ic", log_probabilities, self.weights) + self.biases)
