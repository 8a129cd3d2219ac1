"""Measurements on a common scale, fitted on the training nodes. Zeros and ones stay as they are."""

import numpy as np
from scipy import sparse

from fairfold.bundle import Array
from fairfold.learners.stacking.relations import Matrix


def scaled(features: Matrix, training: Array) -> Matrix:
    """A column that is mostly filled is standardised, and a sparser one divided by its largest
    magnitude. A missing value gets the mean of the former, or the zero of the latter."""
    if (features.data == 1).all():
        return features
    known = features[training]
    measured = np.unique(known.indices[known.data != 1])
    seen = known[:, measured]
    filled = 2 * np.bincount(seen.indices, minlength=len(measured)) > len(training)

    thin = features.copy()
    thin.data[np.isnan(thin.data)] = 0
    largest = abs(thin[training]).max(axis=0).toarray().ravel()
    thin.data /= np.where(largest > 0, largest, 1)[thin.indices]

    values = np.ma.masked_invalid(features[:, measured[filled]].toarray())
    mean, spread = values[training].mean(axis=0), values[training].std(axis=0)
    standard = ((values - mean) / spread).filled(0)  # Division by no spread is masked too.
    rest = np.delete(np.arange(features.shape[1]), measured[filled])
    return sparse.hstack((thin[:, rest], sparse.csr_array(standard)), format="csr")
