"""What stacking asks of a base learner."""

from abc import ABC, abstractmethod
from typing import Protocol

from fairfold.bundle import Array, Bundle
from fairfold.learners.stacking.relations import Matrix


class Classifier(Protocol):
    def probabilities(self, features: Matrix, aggregates: Array) -> Array:
        """A column for every class, even one that it was never shown."""

    def save(self) -> Bundle:
        """Asked only if its base is `storable`."""


class Base(ABC):
    """An instance's own features and its aggregates come apart, so they need not be copied."""

    @property
    def storable(self) -> bool:
        """Whether its classifiers can be kept as arrays."""
        return True

    @abstractmethod
    def fit(
        self, features: Matrix, aggregates: Array, codes: Array, classes: int
    ) -> Classifier: ...

    @abstractmethod
    def load(self, saved: Bundle) -> Classifier: ...
