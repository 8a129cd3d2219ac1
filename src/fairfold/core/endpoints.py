"""Fitting a method that learns one thing at a time to targets of any kind.

Classes are one problem. Otherwise each endpoint is a problem of its own, on the training units that
have a label for it: two classes for a binary endpoint, and numbers for a measured one.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from fairfold.bundle import Array, Bundle, Json
from fairfold.core.learner import Fold
from fairfold.data.labels import TargetKind, Values
from fairfold.errors import FairfoldError

Part = TypeVar("Part")

EVERY_KIND = ("classification", "regression", "multilabel")
"""The `target_kinds` of a learner that is fitted through `ByEndpoint`."""


class Problem(NamedTuple):
    """One thing to learn: classes, or a number."""

    rows: Array | slice
    """The positions of its units in `fold.train`."""
    units: Array
    targets: Array
    """The class code or the number of each unit."""
    classes: int
    """The number of classes, or 0 if the targets are numbers."""
    weights: Array | None = None
    """The weight of each unit, or None if they are all alike."""
    endpoint: int = 0

    def square_of(self, matrix: Array) -> Array:
        """Return its rows and columns of a matrix over the whole training part."""
        return matrix if isinstance(self.rows, slice) else matrix[np.ix_(self.rows, self.rows)]


@dataclass(frozen=True)
class ByEndpoint(Generic[Part]):
    """A model that has a part for each problem of a fold.

    An endpoint whose training labels are all alike has no part, and is predicted to have that
    value. One without any label gets 0.5 if it is binary, and 0 if it is measured.
    """

    kind: TargetKind
    parts: Sequence[Part | None]
    centres: Array
    spreads: Array
    """An endpoint's prediction is its centre, plus its spread times what its part gives."""

    @classmethod
    def fit(
        cls, fold: Fold, fit: Callable[[Problem], Part], standardise: bool = True
    ) -> "ByEndpoint[Part]":
        """Call `fit` on each problem of the training part.

        With `standardise`, it gets numbers that have a mean of 0 and a deviation of 1.
        """
        units, labels = fold.train.units, fold.train.labels
        if not isinstance(labels, Values):
            classes = len(fold.classes)
            whole = Problem(slice(None), units, labels.codes, classes, fold.target_weights)
            return cls(labels.kind, [fit(whole)], np.zeros(1), np.ones(1))
        if fold.weights is not None:
            raise FairfoldError(f"`class_weights` is for classes, and not for {labels.kind}.")
        is_binary = labels.kind is TargetKind.MULTILABEL
        parts: list[Part | None] = []
        centres, spreads = np.zeros(len(fold.classes)), np.ones(len(fold.classes))
        for endpoint, present in enumerate(labels.present.T):
            rows = slice(None) if present.all() else np.flatnonzero(present)
            values = labels.values[rows, endpoint]
            if _are_alike(values):
                centres[endpoint] = values[0] if len(values) else 0.5 * is_binary
                parts.append(None)
                continue
            if standardise and not is_binary:
                centres[endpoint], spreads[endpoint] = values.mean(), values.std()
            scaled = (values - centres[endpoint]) / spreads[endpoint]
            targets = values.astype(np.int64) if is_binary else scaled
            parts.append(fit(Problem(rows, units[rows], targets, 2 * is_binary, None, endpoint)))
        return cls(labels.kind, parts, centres, spreads)

    def __iter__(self) -> Iterator[Part]:
        return (part for part in self.parts if part is not None)

    def predict(self, count: int, predict: Callable[[Part], Array]) -> Array:
        """Return the prediction for `count` units, with a column for each class or endpoint.

        `predict` gives a part's class probabilities, or its numbers as a single column.
        """
        if self.kind is TargetKind.CLASSIFICATION:
            return predict(*self)
        columns = [np.zeros(count) if p is None else predict(p)[:, -1] for p in self.parts]
        return np.asarray(self.centres + self.spreads * np.column_stack(columns))

    def save(self, arrays_of: Callable[[Part], Mapping[str, Array]]) -> Bundle:
        """Return the model as a bundle. For classes it has just the arrays of the one part."""
        if self.kind is TargetKind.CLASSIFICATION:
            return Bundle(arrays_of(*self))
        arrays = {"centres": self.centres, "spreads": self.spreads}
        for endpoint, part in enumerate(self.parts):
            if part is not None:
                arrays |= Bundle(arrays_of(part)).nested(f"endpoint-{endpoint}")
        return Bundle(arrays, {"target_kind": self.kind})

    @classmethod
    def load(cls, saved: Bundle, part_of: Callable[[Json], Part]) -> "ByEndpoint[Part]":
        """Return the model that `save` gave. `part_of` makes a part from its arrays."""
        if "target_kind" not in saved.meta:
            whole = part_of(dict(saved.arrays))
            return cls(TargetKind.CLASSIFICATION, [whole], np.zeros(1), np.ones(1))
        centres, spreads = saved.arrays["centres"], saved.arrays["spreads"]
        found = (saved.part(f"endpoint-{endpoint}") for endpoint in range(len(centres)))
        parts = [part_of(arrays) if arrays else None for arrays in found]
        return cls(TargetKind(saved.meta["target_kind"]), parts, centres, spreads)


def constant_endpoints(fold: Fold) -> Json:
    """Return a training's note of the endpoints that have nothing to learn from, if any do."""
    if not isinstance(labels := fold.train.labels, Values):
        return {}
    columns = zip(labels.classes, labels.values.T, labels.present.T, strict=True)
    names = [name for name, values, present in columns if _are_alike(values[present])]
    return {"constant_endpoints": ", ".join(names)} if names else {}


def _are_alike(values: Array) -> bool:
    return len(np.unique(values)) < 2
