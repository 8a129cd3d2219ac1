"""The interface of a learner, which is all that the protocol knows about one.

A simple learner overrides `fit` and `predict`. The other methods let it share work between folds
(`prepare`) and between grid points (`steps`, `group`, `fit_group`), outlive a job
(`fit_resumably`), and keep its models for new data (`save`, `load`). No method is ever given a test
label, unless the learner's model definition makes it an oracle.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from fairfold.bundle import Array, Bundle, Json
from fairfold.data.labels import Labels

Data = TypeVar("Data")
Model = TypeVar("Model")

Point = Mapping[str, Any]
"""One value for each hyper-parameter."""

Score = Callable[[Labels, Array], float]
"""A function of the true labels and of predictions, which is higher for better predictions."""


class Observer(Protocol):
    """Records and shows the epochs of a training. It is in no key, so it must decide nothing."""

    @property
    def identity(self) -> str:
        """What tells the study's metric from others."""

    @property
    def sign(self) -> int:
        """The factor by which `Inputs.metric` differs from `score`."""

    @property
    def is_accuracy(self) -> bool:
        """Whether the metric is the plain accuracy, which a learner may have already."""

    def score(self, truth: Labels, predictions: Array) -> float:
        """Return the study's metric, or NaN where that is not defined."""

    def show(
        self, training: Sequence[float], validation: Sequence[float], metric: Sequence[float]
    ) -> None:
        """Receive the two losses and the metric of all the epochs so far."""


@dataclass(frozen=True)
class Inputs(Generic[Data]):
    """The whole data set without its labels, and what `prepare` made of it."""

    data: Data
    prepared: Bundle
    device: str = "cpu"
    steps: Mapping[str, Bundle] = field(default_factory=dict)
    """What the `steps` made of this fold, by name. `predict` must do without them."""
    others: Mapping[str, Data] = field(default_factory=dict)
    """The data sets that parameters name, without their labels, under the parameters' values."""
    revealed: "Labelled | None" = None
    """The test labels, in the final runs of an oracle alone. No step gets them."""
    stored: "Callable[[str], Stored] | None" = None
    """Another learner's work on this data, by its import path, if there is a store."""
    metric: Score | None = None
    """The metric that selects the models, with its sign changed if it is better when low. Only a
    point that watches it, as with `stop_on: metric`, gets it."""
    observer: Observer | None = None
    """Only a learner that `shows_epochs` gets one."""


@dataclass(frozen=True)
class Labelled:
    """Some units of the data, with their labels in the same order."""

    units: Array
    labels: Labels


@dataclass(frozen=True)
class Fold:
    """The labels that one training may see. Both parts share one list of classes."""

    train: Labelled
    validation: Labelled
    weights: tuple[float, ...] | None = None
    """The weight of each class in the training loss, or None if they are all alike."""

    @property
    def classes(self) -> tuple[str, ...]:
        return self.train.labels.classes

    @property
    def target_weights(self) -> Array | None:
        """The weight of each training target, or None if they are all alike."""
        return None if self.weights is None else np.array(self.weights)[self.train.labels.codes]


@dataclass(frozen=True)
class Fit(Generic[Model]):
    """The outcome for one grid point."""

    point: Point
    model: Model
    report: Bundle = field(default_factory=Bundle)
    """Its `meta` (say `epochs`) goes into the tables. Its arrays (say curves) are stored."""


class Checkpoint:
    """Lets a long training outlive its job. This base class keeps nothing."""

    def load(self) -> Bundle | None:
        """Return the state that an earlier job saved for these points, or None.

        That job may have been fitting further points of the same group too.
        """
        return None

    def offer(self, state: Callable[[], Bundle | None]) -> None:
        """Offer to save the training's state. Call it wherever the training could be resumed.

        `state` returns all that resuming needs. It is called only now and then.
        """


class Stored(Protocol):
    """Another learner's work in the store. It is shared with that learner's own cell."""

    def prepared(self, needs: Point) -> Bundle: ...

    def validated(self, fold: Fold, points: Sequence[Point], seed: int) -> list[Array]:
        """Return each point's probabilities for the validation units."""


class Step(NamedTuple):
    """Work on one fold, stored for all the points and learners that ask for the same."""

    name: str
    build: Callable[..., Bundle]
    """A module's function of `(inputs, fold, **settings)`. The inputs hold the earlier steps,
    but nothing `prepared`."""
    settings: Point
    alone: bool = False
    """Whether it does without the earlier steps, so that no change in them repeats it."""


class Cost(NamedTuple):
    """An estimate of what fitting one group of points takes."""

    least: float
    most: float
    """The least and the most seconds on one core."""
    memory: float = 0
    """The bytes that it needs beyond those that the process has taken by the end of `estimate`."""


class Learner(ABC, Generic[Data, Model]):
    """A method that is fitted to labelled units and predicts others.

    It holds no state, so nothing can pass from one fold to the next. `Data` is the type that its
    task loads, and `Model` is whatever `fit` returns.
    """

    deterministic: ClassVar[bool] = False
    """Whether `fit` ignores its seed. If so, runs that differ only in the seed train once."""
    reads_node_order: ClassVar[bool] = False
    """Whether its method depends on the order of a graph's nodes, so that the check is waived."""
    target_kinds: ClassVar[Sequence[str]] = ("classification",)
    """Which of `classification`, `regression` and `multilabel` it can learn."""
    weighs_classes: ClassVar[bool] = False
    """Whether `fit` uses `fold.weights`. If not, a study with `class_weights` is refused."""
    shows_epochs: ClassVar[bool] = False
    """Whether it tells `inputs.observer` of each epoch, as the neural learners do."""

    def needs(self, point: Point) -> Point:
        """Return the settings of a point on which `prepare` depends.

        Points with equal needs share one result of `prepare`.
        """
        return {}

    def prepare(self, data: Data, needs: Point) -> Bundle:
        """Do the label-free work on the whole of `data` that every fold can use.

        The result is stored, and comes back as `inputs.prepared`.
        """
        return Bundle()

    def steps(self, point: Point, seed: int) -> Sequence[Step]:
        """Return the work to do on a fold before a point is fitted, in order.

        A step that draws random numbers must have its seed among its settings.
        """
        return ()

    def group(self, points: Sequence[Point]) -> Iterable[Sequence[Point]]:
        """Partition points with equal needs and steps into sets that share work in `fit_group`.

        A point's result must not depend on the others of its set: the store supplies what it
        holds, and only the rest come here.
        """
        return [[point] for point in points]

    def fit_group(
        self, inputs: Inputs[Data], fold: Fold, points: Sequence[Point], seed: int
    ) -> Iterator[Fit[Model]]:
        """Fit a group of points, and yield each fit as soon as it is done, in any order.

        Each is stored at once. The other arguments are those of `fit`.
        """
        for point in points:
            yield Fit(point, self.fit(inputs, fold, deepcopy(point), seed))

    def fit_resumably(
        self,
        inputs: Inputs[Data],
        fold: Fold,
        points: Sequence[Point],
        seed: int,
        checkpoint: Checkpoint,
    ) -> Iterator[Fit[Model]]:
        """Do what `fit_group` does, to the same results, from where `checkpoint` left off."""
        return self.fit_group(inputs, fold, points, seed)

    @abstractmethod
    def fit(self, inputs: Inputs[Data], fold: Fold, point: Point, seed: int) -> Model:
        """Train a model, and return it.

        inputs: The whole data set without labels, and the results of `prepare` and the steps.
        fold: The labels. Learn from `fold.train`; `fold.validation` may decide when to stop.
        point: The value of each hyper-parameter.
        seed: The seed of all random numbers. The same seed must give the same model.
        """

    @abstractmethod
    def predict(self, model: Model, inputs: Inputs[Data], units: Array) -> Array:
        """Return class probabilities, with a row for each target and a column for each class.

        model: What `fit` or `load` returned.
        inputs: As for `fit`, but do not rely on `inputs.steps`.
        units: The positions in the data of the units to predict. The rows follow their order, and
            the columns that of `fold.classes`.
        """

    def predict_unseen(self, model: Model, inputs: Inputs[Data], units: Array) -> Array:
        """Do what `predict` does, for a saved model on other data than it was fitted to."""
        return self.predict(model, inputs, units)

    def without_validation(self, point: Point, report: Json) -> Point | None:
        """Return the point for an export or a refit, which trains on the validation units too.

        `report` is that of the point's training during model selection. Return None if the
        validation units must stay apart, because `fit` stops early by them.
        """
        return None

    def count_parameters(self, inputs: Inputs[Data], fold: Fold, point: Point) -> int | None:
        """Return how many parameters `fit` would learn, without training, or None for no count.

        The arguments are those of `fit`, but do not rely on `inputs.steps`. The count goes into the
        tables, and is held to the study's `max_parameters`.
        """
        return None

    def estimate(
        self, data: Data, device: str, fold: Fold, groups: Sequence[Sequence[Point]]
    ) -> Sequence[Cost] | None:
        """Return the cost of fitting each group, from a quick trial, or None if it cannot tell."""
        return None

    def save(self, model: Model) -> Bundle | None:
        """Return the model as arrays and JSON, or None if this learner keeps no models."""
        return None

    def keeps_model(self, point: Point) -> bool:
        """Return whether a model that is saved at this point can predict new data."""
        return type(self).save is not Learner.save

    def load(self, saved: Bundle) -> Model:
        """Return the model that `save` turned into `saved`."""
        raise NotImplementedError(f"{type(self).__name__} keeps no models.")
