"""The meta-learner: each level sees aggregates of what the level below says of the neighbours.

It keeps the links between training instances and the others. Every neighbour is represented by a
prediction from a model that did not train on it, so aggregates are as noisy in training as later.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fairfold.bundle import Array
from fairfold.learners.stacking.base import Base, Classifier
from fairfold.learners.stacking.relations import Matrix, Relations, one_hot
from fairfold.learners.stacking.templates import Term


@dataclass(frozen=True)
class Instances:
    features: Matrix
    relations: Relations

    def __len__(self) -> int:
        return int(self.features.shape[0])

    def aggregates(self, terms: Sequence[Term], beliefs: Array | None) -> Array:
        """The local level has no `beliefs` below it, and so no aggregates."""
        if beliefs is None:
            return np.empty((len(self), 0))
        return self.relations.aggregate(terms, beliefs)


@dataclass(frozen=True)
class Known:
    """The instances that have labels."""

    rows: Array
    codes: Array
    classes: int


@dataclass(frozen=True)
class Level:
    """The learning problem of one level."""

    base: Base
    features: Matrix
    aggregates: Array
    known: Known

    def fit(self, among: Array | slice = slice(None)) -> Classifier:
        rows, codes = self.known.rows[among], self.known.codes[among]
        return self.base.fit(self.features[rows], self.aggregates[rows], codes, self.known.classes)

    def beliefs(self, classifier: Classifier) -> Array:
        """The labels of the known instances, and predictions for the others."""
        beliefs = np.empty((len(self.aggregates), self.known.classes))
        beliefs[self.known.rows] = one_hot(self.known.codes, self.known.classes)
        if len(others := np.delete(np.arange(len(beliefs)), self.known.rows)):
            beliefs[others] = self.predict(classifier, others)
        return beliefs

    def held_out(self, beliefs: Array, parts: Array) -> Array:
        """With each part of the known instances as predicted by a model of the other parts."""
        beliefs = beliefs.copy()
        for part in np.unique(parts):
            rows = self.known.rows[parts == part]
            beliefs[rows] = self.predict(self.fit(among=parts != part), rows)
        return beliefs

    def predict(self, classifier: Classifier, rows: Array) -> Array:
        return classifier.probabilities(self.features[rows], self.aggregates[rows])


@dataclass(frozen=True)
class Stack:
    terms: tuple[Term, ...]
    classifiers: Sequence[Classifier]
    """The local one comes first."""
    known: Array
    shown: Sequence[Array]
    """What the `known` rows showed their neighbours, at each level but the last."""

    @classmethod
    def fit(
        cls,
        base: Base,
        instances: Instances,
        known: Known,
        template: Sequence[Term],
        depth: int,
        parts: Array | None,
    ) -> "Stack":
        """`parts` has the inner fold of each known instance. Without it they show their labels."""
        terms = instances.relations.bind(template)
        level = Level(base, instances.features, instances.aggregates(terms, None), known)
        classifiers, shown = [level.fit()], []
        for _ in range(depth):
            beliefs = level.beliefs(classifiers[-1])
            if parts is not None:
                beliefs = level.held_out(beliefs, parts)
            shown.append(beliefs[known.rows])
            level = Level(base, instances.features, instances.aggregates(terms, beliefs), known)
            classifiers.append(level.fit())
        return cls(terms, classifiers, known.rows, shown)

    def infer(self, instances: Instances, *, as_fitted: bool) -> Array:
        """Class probabilities, in one pass for each level, for the fitted network or another."""
        local, *stacked = self.classifiers
        beliefs = local.probabilities(instances.features, instances.aggregates(self.terms, None))
        for classifier, shown in zip(stacked, self.shown, strict=True):
            if as_fitted:
                beliefs[self.known] = shown
            aggregates = instances.aggregates(self.terms, beliefs)
            beliefs = classifier.probabilities(instances.features, aggregates)
        return beliefs
