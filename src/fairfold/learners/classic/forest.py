"""A fitted scikit-learn forest as plain arrays, which do not depend on the library's version."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from fairfold.bundle import Array, Bundle
from fairfold.core.endpoints import ByEndpoint, Problem
from fairfold.data.labels import TargetKind
from fairfold.data.ragged import offsets_of

_CHUNK_ROWS = 512
"""The number of rows that are made dense and predicted at a time."""


@dataclass(frozen=True)
class Forest:
    """The nodes of all trees, concatenated. A saved model stores the fields by name."""

    roots: Array
    children: Array
    """Each node's child for values up to its threshold, and for larger ones. A leaf has -1."""
    columns: Array
    """The feature that each node splits on."""
    thresholds: Array
    shares: Array
    """The class proportions in each node, or its mean target as a single column."""

    @classmethod
    def fit(cls, rows: Any, problem: Problem, extra: bool = False, **settings: Any) -> Self:
        """Fit a random forest, or `extra` (extremely randomised) trees, to a problem's `rows`."""
        from sklearn import ensemble  # Prediction starts faster without it.

        if problem.classes:
            kind = ensemble.ExtraTreesClassifier if extra else ensemble.RandomForestClassifier
        else:
            kind = ensemble.ExtraTreesRegressor if extra else ensemble.RandomForestRegressor
        fitted = kind(**settings).fit(rows, problem.targets, sample_weight=problem.weights)
        return cls.of(fitted, problem.classes)

    @classmethod
    def of(cls, fitted: Any, classes: int) -> Self:
        """Convert a fitted forest. `classes` also counts unseen ones, and is 0 for numbers."""
        trees = [estimator.tree_ for estimator in fitted.estimators_]
        starts = offsets_of(np.array([tree.node_count for tree in trees]))
        children = np.concatenate([np.c_[t.children_left, t.children_right] for t in trees])
        children += (children >= 0) * starts[:-1].repeat(np.diff(starts))[:, None]
        shares = np.zeros((starts[-1], max(classes, 1)), np.float32)
        seen = fitted.classes_ if classes else [0]
        shares[:, seen] = np.concatenate([tree.value[:, 0] for tree in trees])
        columns = np.concatenate([tree.feature for tree in trees]).astype(np.int32)
        thresholds = np.concatenate([tree.threshold for tree in trees])
        return cls(starts[:-1], children.astype(np.int32), columns, thresholds, shares)

    def probabilities(self, rows: Any) -> Array:
        """Return the trees' mean class probabilities for dense or sparse `rows`."""
        sums = self._sums(rows)
        return np.asarray(sums / sums.sum(axis=1, keepdims=True))

    def means(self, rows: Any) -> Array:
        """Return the trees' mean number for dense or sparse `rows`, as a single column."""
        return self._sums(rows) / len(self.roots)

    def _sums(self, rows: Any) -> Array:
        parts = (
            rows[start : start + _CHUNK_ROWS] for start in range(0, rows.shape[0], _CHUNK_ROWS)
        )
        dense = (part.toarray() if sparse.issparse(part) else part for part in parts)
        return np.concatenate([self._vote(part.astype(np.float32)) for part in dense])

    def _vote(self, rows: Array) -> Array:
        """Return, for each row, the sum of the `shares` in the leaves that it reaches."""
        nodes = np.tile(self.roots, len(rows))
        active = np.arange(len(nodes))
        # Each pair of a row and a tree descends one level at a time, until it is at a leaf.
        while len(active := active[self.children[nodes[active], 0] >= 0]):
            current = nodes[active]
            values = rows[active // len(self.roots), self.columns[current]]
            nodes[active] = self.children[
                current, (values > self.thresholds[current]).view(np.int8)
            ]
        votes: Array = self.shares[nodes].reshape(len(rows), len(self.roots), -1).sum(1, float)
        return votes


Forests = ByEndpoint[Forest]


def predicted(forests: Forests, rows: Any) -> Array:
    """Return the prediction for `rows`, with a column for each class or endpoint."""
    read = Forest.means if forests.kind is TargetKind.REGRESSION else Forest.probabilities
    return forests.predict(rows.shape[0], lambda forest: read(forest, rows))


def loaded(saved: Bundle) -> Forests:
    """Return the forests that were saved by their fields."""
    return ByEndpoint.load(saved, lambda arrays: Forest(**arrays))
