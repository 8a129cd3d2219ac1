"""A fitted scikit-learn forest as plain arrays, which outlast the version that made them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from fairfold.bundle import Array
from fairfold.data.ragged import offsets_of

_ROWS = 512


@dataclass(frozen=True)
class Forest:
    """The nodes of all trees, end to end."""

    roots: Array
    children: Array
    """Where a value up to a node's threshold leads, and where a larger one. A leaf has -1."""
    columns: Array
    thresholds: Array
    shares: Array
    """For each node, those of the classes."""

    @classmethod
    def of(cls, fitted: Any, classes: int) -> Self:
        trees = [estimator.tree_ for estimator in fitted.estimators_]
        starts = offsets_of(np.array([tree.node_count for tree in trees]))
        children = np.concatenate([np.c_[t.children_left, t.children_right] for t in trees])
        children += (children >= 0) * starts[:-1].repeat(np.diff(starts))[:, None]
        shares = np.zeros((starts[-1], classes), np.float32)
        shares[:, fitted.classes_] = np.concatenate([tree.value[:, 0] for tree in trees])
        columns = np.concatenate([tree.feature for tree in trees]).astype(np.int32)
        thresholds = np.concatenate([tree.threshold for tree in trees])
        return cls(starts[:-1], children.astype(np.int32), columns, thresholds, shares)

    def probabilities(self, rows: Any) -> Array:
        parts = (rows[start : start + _ROWS] for start in range(0, rows.shape[0], _ROWS))
        dense = (part.toarray() if sparse.issparse(part) else part for part in parts)
        mean = np.concatenate([self._vote(part.astype(np.float32)) for part in dense])
        return np.asarray(mean / mean.sum(axis=1, keepdims=True))

    def _vote(self, rows: Array) -> Array:
        nodes = np.tile(self.roots, len(rows))
        moving = np.arange(len(nodes))
        while len(moving := moving[self.children[nodes[moving], 0] >= 0]):
            here = nodes[moving]
            values = rows[moving // len(self.roots), self.columns[here]]
            nodes[moving] = self.children[here, (values > self.thresholds[here]).view(np.int8)]
        votes: Array = self.shares[nodes].reshape(len(rows), len(self.roots), -1).sum(1, float)
        return votes
