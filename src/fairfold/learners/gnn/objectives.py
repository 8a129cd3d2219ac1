"""What a network learns for each kind of target, and how its outputs become predictions.

A network has one output for each class or endpoint. An objective is fitted to training labels only.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import ClassVar, Self, cast

import numpy as np
import torch

from fairfold.bundle import Array, Json
from fairfold.core.learner import Fold
from fairfold.data.labels import Labels, TargetKind, Values
from fairfold.errors import FairfoldError
from fairfold.learners.gnn.engine.tape import State
from fairfold.learners.gnn.ops import losses


@dataclass(frozen=True)
class Objective(ABC):
    """The loss of one kind of target, with what it has learnt of the training labels."""

    kind: ClassVar[TargetKind]
    loss_number: ClassVar[int]
    """The number by which compiled code knows its loss."""

    @classmethod
    @abstractmethod
    def fit(cls, fold: Fold) -> Self:
        """Return the objective for the training part of a fold."""

    @abstractmethod
    def targets(self, labels: Labels) -> Array:
        """Return what `loss` compares the outputs with, with an entry or a row for each graph."""

    @abstractmethod
    def loss(self, outputs: State, targets: Array) -> State:
        """Return the mean loss of a batch, through which gradients pass."""

    @abstractmethod
    def predictions(self, outputs: Array) -> Array:
        """Return a network's outputs as probabilities, or as numbers in the labels' own units."""

    def validation(self, outputs: Array, labels: Labels) -> dict[str, float]:
        """Return the scores beside the loss that `stop_on` can name in any study of this kind."""
        return {}

    def saved(self) -> Json:
        """Return the entries of a saved model from which `load_objective` restores it."""
        return {"objective": {"kind": self.kind.value, **asdict(self)}}


@dataclass(frozen=True)
class Classification(Objective):
    """The cross-entropy of the softmax of the outputs."""

    kind = TargetKind.CLASSIFICATION
    loss_number = losses.CROSS_ENTROPY

    class_weights: tuple[float, ...] | None = None

    @classmethod
    def fit(cls, fold: Fold) -> Self:
        return cls(fold.weights)

    def targets(self, labels: Labels) -> Array:
        return labels.codes

    def loss(self, outputs: State, targets: Array) -> State:
        weights = None if self.class_weights is None else np.array(self.class_weights)
        return losses.cross_entropy(outputs, targets, weights)

    def predictions(self, outputs: Array) -> Array:
        return torch.from_numpy(outputs).softmax(dim=1).numpy()

    def validation(self, outputs: Array, labels: Labels) -> dict[str, float]:
        """Return the accuracy in per cent, in which each graph has the weight of its class."""
        weights = np.array(self.class_weights or [1.0] * len(labels.classes))[labels.codes]
        correct = math.fsum(weights[outputs.argmax(axis=1) == labels.codes])
        return {"accuracy": 100 * correct / math.fsum(weights)}

    def saved(self) -> Json:
        """Return nothing, since a model without an objective is one for classes."""
        return {}


@dataclass(frozen=True)
class _Endpoints(Objective):
    """A loss over the labels that are there. An output stands for `mean + scale * output`.

    An endpoint with nothing to learn has the scale 0. It is in no loss, and is predicted alike for
    all graphs.
    """

    mean: Sequence[float]
    scale: Sequence[float]

    def targets(self, labels: Labels) -> Array:
        scale = np.where(self.scale, self.scale, np.nan)
        return np.asarray((cast(Values, labels).values - self.mean) / scale)

    def loss(self, outputs: State, targets: Array) -> State:
        return losses.masked_loss(self._columns(outputs, len(targets)), targets, self.loss_number)

    def predictions(self, outputs: Array) -> Array:
        with np.errstate(all="ignore"):  # A diverged training is recorded as such.
            return np.asarray(self._columns(outputs, len(outputs)) * self.scale + self.mean)

    def _columns(self, outputs: State, graphs: int) -> State:
        """Return outputs with a column for each endpoint. Those for a single one may be flat."""
        shape, expected = tuple(outputs.shape), (graphs, len(self.scale))
        if expected not in (shape, (*shape, 1)):
            raise FairfoldError(
                f"a network must return a number for each graph and endpoint, here {expected}, "
                f"and gave {shape}."
            )
        return outputs if shape == expected else outputs.reshape(*expected)


class Regression(_Endpoints):
    """The squared error, with each endpoint standardised by its training labels."""

    kind = TargetKind.REGRESSION
    loss_number = losses.SQUARED_ERROR

    @classmethod
    def fit(cls, fold: Fold) -> Self:
        columns = [known if len(known) else np.zeros(1) for known in _training_labels(fold)]
        # The mean and the deviation of equal numbers have round-off.
        means = [float(known.mean() if np.ptp(known) else known[0]) for known in columns]
        return cls(means, [float(known.std()) if np.ptp(known) else 0.0 for known in columns])


class Multilabel(_Endpoints):
    """The binary cross-entropy of the sigmoid of each output."""

    kind = TargetKind.MULTILABEL
    loss_number = losses.BINARY_CROSS_ENTROPY

    @classmethod
    def fit(cls, fold: Fold) -> Self:
        columns = _training_labels(fold)
        return cls([0.0] * len(columns), [float(len(known) > 0) for known in columns])

    def predictions(self, outputs: Array) -> Array:
        return torch.from_numpy(super().predictions(outputs)).sigmoid().numpy()

    def validation(self, outputs: Array, labels: Labels) -> dict[str, float]:
        """Return the accuracy in per cent, as the mean over the endpoints that have labels."""
        truth = cast(Values, labels)
        correct = ((self.predictions(outputs) > 0.5) == truth.values).sum(axis=0)
        counts = truth.present.sum(axis=0)
        return {"accuracy": 100 * float(np.mean(correct[counts > 0] / counts[counts > 0]))}


def _training_labels(fold: Fold) -> list[Array]:
    """Return the training labels of each endpoint, without the missing ones."""
    if fold.weights is not None:
        raise FairfoldError("`class_weights` are for `task_type: classification`.")
    return [column[~np.isnan(column)] for column in cast(Values, fold.train.labels).values.T]


OBJECTIVES: dict[str, type[Objective]] = {
    objective.kind.value: objective for objective in (Classification, Regression, Multilabel)
}


def load_objective(saved: Json | None) -> Objective:
    """Return the objective of a saved model, given its entry `objective` if it has one."""
    if saved is None:
        return Classification()
    return OBJECTIVES[saved["kind"]](**{name: saved[name] for name in saved if name != "kind"})
