"""scikit-learn's support vector machine on a precomputed kernel, kept as plain arrays."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logsumexp, softmax

from fairfold.bundle import Array
from fairfold.core.endpoints import Problem

_MARGIN_LOG_ODDS = 2
"""The log-odds of a graph that lies on the margin."""
_EPSILON = 0.1
"""The error that costs a regression nothing, in deviations of its training targets."""
_PAIRS_OF_THREE = np.array([[0, 1], [0, 2], [1, 2]])
"""For each of three classes, the pairs that it is in."""
_BLOCK_ENTRIES = 2**22
"""The most odds, of one class against another for one graph, that are held at a time."""


@dataclass(frozen=True)
class Svm:
    """A one-against-one SVM, with a binary classifier for each pair of classes.

    For numbers it is one support vector regression, which has `seen` no class.
    """

    support: Array
    """The units of the support vectors."""
    coefficients: Array
    """The dual coefficients, with a row for each support vector and a column for each class
    other than its own. Without `owners`, there is a column for each pair of classes instead.
    """
    intercepts: Array
    seen: Array
    """For each class, whether it was trained on."""
    owners: Array | None = None
    """The class of each support vector, as a position among those trained on.

    It is None for up to three classes, and in all the models that release 0.1.0 saved.
    """

    @classmethod
    def fit(cls, kernel: Array, problem: Problem, cost: float) -> Self:
        """Fit to the kernel matrix of a problem's units. `cost` is the SVM's C."""
        from sklearn import config_context  # Prediction starts faster without it.
        from sklearn.svm import SVC, SVR

        if problem.classes:
            seen = np.bincount(problem.targets, minlength=problem.classes) > 0
            svm = SVC(C=cost, kernel="precomputed")
        else:
            seen, svm = np.empty(0, bool), SVR(C=cost, kernel="precomputed", epsilon=_EPSILON)
        if seen.sum() == 1:
            return cls(problem.units[:0], np.empty((0, 0)), np.empty(0), seen)
        with config_context(assume_finite=True):
            svm.fit(kernel, problem.targets, problem.weights)
        support, coefficients = problem.units[svm.support_], svm.dual_coef_.T.copy()
        if not problem.classes:
            return cls(support, coefficients, svm.intercept_, seen)
        if seen.sum() == 2:  # With two classes, scikit-learn flips the sign.
            return cls(support, -coefficients, -svm.intercept_, seen)
        owners = np.arange(seen.sum()).repeat(svm.n_support_)
        if seen.sum() == 3:
            by_pair = np.zeros((len(support), 3))
            np.put_along_axis(by_pair, _PAIRS_OF_THREE[owners], coefficients, axis=1)
            return cls(support, by_pair, svm.intercept_, seen)
        return cls(support, coefficients, svm.intercept_, seen, owners)

    def arrays(self) -> dict[str, Array]:
        """Return the fields that a saved model holds, by name."""
        return {name: array for name, array in vars(self).items() if array is not None}

    def predict(self, kernel: Array) -> Array:
        """Return class probabilities, or numbers as a single column."""
        return self.probabilities(kernel) if len(self.seen) else self.scores(kernel)

    def scores(self, kernel: Array) -> Array:
        """Return each graph's score for each pair of classes. Above 0 it favours the first."""
        if self.owners is None:
            return np.asarray(kernel @ self.coefficients + self.intercepts)
        present = self.seen.sum()
        # sums[g, c, o] is what the support vectors of class c add against their other class o.
        sums = np.empty((len(kernel), present, present - 1))
        for code in range(present):
            own = self.owners == code
            sums[:, code] = kernel[:, own] @ self.coefficients[own]
        first, second = np.triu_indices(present, 1)
        return np.asarray(sums[:, first, second - 1] + sums[:, second, first] + self.intercepts)

    def probabilities(self, kernel: Array) -> Array:
        """Return class probabilities, given the kernel between graphs and the support vectors.

        A class's probability is one over the sum of the odds that each class has against it (Price
        et al., NeurIPS 1994).
        """
        rows = max(_BLOCK_ENTRIES // len(self.seen) ** 2, 1)
        blocks = np.split(kernel, range(rows, len(kernel), rows))
        return np.concatenate([self._probabilities(block) for block in blocks])

    def _probabilities(self, kernel: Array) -> Array:
        scores = _MARGIN_LOG_ODDS * self.scores(kernel)
        first, second = np.triu_indices(present := self.seen.sum(), 1)
        against = np.zeros((len(kernel), present, present))
        against[:, first, second], against[:, second, first] = -scores, scores
        result = np.zeros((len(kernel), len(self.seen)))
        result[:, self.seen] = softmax(-logsumexp(against, axis=2), axis=1)
        return result
