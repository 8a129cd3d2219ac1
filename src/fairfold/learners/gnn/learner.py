"""The base class of the neural learners: training with early stopping, predicting and saving.

A model supplies its network, and says what must be prepared for it.
"""

import json
import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import ClassVar

import numpy as np
import torch
from torch import nn

from fairfold.bundle import Array, Bundle, Json
from fairfold.core.epochs import stopped_at, training_key, watches_metric
from fairfold.core.learner import Checkpoint, Cost, Fit, Fold, Inputs, Learner, Observer, Point
from fairfold.data.features import GraphData
from fairfold.data.labels import TargetKind
from fairfold.data.network import Network
from fairfold.errors import FairfoldError
from fairfold.learners.gnn import timing
from fairfold.learners.gnn.engine import states, stopping
from fairfold.learners.gnn.engine.batches import Batcher, Batches
from fairfold.learners.gnn.engine.history import History
from fairfold.learners.gnn.engine.lifting import lift
from fairfold.learners.gnn.engine.numerics import numerics
from fairfold.learners.gnn.engine.optimisers import OptimiserConfig
from fairfold.learners.gnn.engine.schedules import rate_factor
from fairfold.learners.gnn.objectives import OBJECTIVES, Objective, load_objective
from fairfold.learners.gnn.training_loop import TrainingLoop, evaluate, in_batches, seed_globals

MAX_FEATURE_CELLS = 2**28
"""The most numbers that the dense node features of a neural model may hold."""
ALL_NODES = 2**31
"""The batch size on the nodes of one network, where every pass takes the whole of it."""


@dataclass(frozen=True)
class Trained:
    """A network as plain data: what is needed to build it, and its weights."""

    vocabulary: list[str]
    """The feature columns that the network reads."""
    classes: int
    """The number of outputs: one for each class or endpoint."""
    architecture: Json
    """The network's keyword arguments. They are saved under the key "design"."""
    evaluation_size: int
    """The batch size in validation and prediction."""
    weights: dict[str, Array]
    objective: Objective


class NeuralLearner(Learner[GraphData, Trained]):
    """A learner that trains a network by mini-batch gradient descent, with early stopping.

    A subclass sets `network`, and implements `needs` and `architecture`.
    """

    network: ClassVar[type[nn.Module]]
    """The module that maps a `Batch` to a score for each class or endpoint.

    Its constructor takes the numbers of features and of scores, and the architecture by keyword.
    """
    optimiser_config: ClassVar[OptimiserConfig] = OptimiserConfig()
    target_kinds = tuple(OBJECTIVES)
    weighs_classes = True
    shows_epochs = True

    def complete(self, point: Point) -> Point:
        """Return the point with defaults for missing keys. The shipped grids miss none."""
        return point

    @abstractmethod
    def architecture(self, point: Point, data: GraphData, train: Array) -> Json:
        """Return the network's keyword arguments, resolving each `auto` on the graphs `train`."""

    def learning_rate(self, point: Point, epoch: int) -> float:
        """Return the learning rate of an epoch. Epochs count from 0."""
        return float(point["learning_rate"]) * rate_factor(point, epoch)

    def optimiser_config_for(
        self, point: Point, kind: TargetKind = TargetKind.CLASSIFICATION
    ) -> OptimiserConfig:
        """Return the learner's optimiser config with the point's settings."""
        return self.optimiser_config.at(point)

    def evaluation_size(self, point: Point) -> int:
        """Return the batch size for validation and prediction.

        It only bounds memory, since a prediction does not depend on batch composition.
        """
        return 256

    def prepare(self, data: GraphData, needs: Point) -> Bundle:
        return lift(data, **needs)

    def batcher(self, inputs: Inputs[GraphData], model: Trained) -> Batches:
        """Return the source of batches, with the feature columns that `model` reads."""
        check_device(inputs.device)
        table = feature_table(inputs, model.vocabulary, inputs.data.features.table.shape[0])
        return Batcher(table, inputs.prepared, inputs.device)

    def build(self, model: Trained, batcher: Batches) -> nn.Module:
        """Return the model's network on the batcher's device, with freshly initialised weights."""
        network = self.network(len(model.vocabulary), model.classes, **model.architecture)
        return network.to(batcher.device)

    def rebuilt(self, model: Trained, batcher: Batches) -> nn.Module:
        """Return the model's network on the batcher's device, with the model's weights."""
        network = self.build(model, batcher)
        network.load_state_dict({name: torch.from_numpy(w) for name, w in model.weights.items()})
        return network

    def check_trained(self, model: Trained, loop: TrainingLoop) -> None:
        """Raise an error if the loop's present weights, in `model`, are not all that it learnt.

        The shipped networks keep everything in their weights, so there is nothing to check.
        """

    def group(self, points: Sequence[Point]) -> Iterable[Sequence[Point]]:
        """Group the points that differ only in when they stop, since they share one training."""
        groups: dict[str, list[Point]] = {}
        for point in points:
            groups.setdefault(training_key(point), []).append(point)
        return groups.values()

    def untrained(self, data: GraphData, fold: Fold, point: Point) -> Trained:
        """Return a model without weights, all of whose other fields are fitted to `fold.train`."""
        train, objective = fold.train.units, OBJECTIVES[fold.train.labels.kind].fit(fold)
        architecture = self.architecture(point, data, train)
        vocabulary, size = self._reading(point, data, train)
        return Trained(vocabulary, len(fold.classes), architecture, size, {}, objective)

    def _reading(
        self, point: Point, data: GraphData | Network, train: Array
    ) -> tuple[list[str], int]:
        """Return the feature columns that a model reads, and its batch size in evaluation."""
        if isinstance(data, Network):
            return list(data.feature_names), ALL_NODES
        return data.vocabulary(train), self.evaluation_size(point)

    def training_loop(
        self, model: Trained, inputs: Inputs[GraphData], fold: Fold, point: Point, seed: int
    ) -> TrainingLoop:
        """Initialise the network from `seed`, and return the loop that trains it."""
        batcher = self.batcher(inputs, model)
        seed_globals(seed, inputs.device)
        network = self.build(model, batcher)
        make_loop = self.loop_factory(model, inputs)
        config = self.optimiser_config_for(point, model.objective.kind)
        sizes = point["batch_size"], model.evaluation_size
        return make_loop(
            network, batcher, fold, model.objective, config, *sizes, seed, inputs.metric
        )

    def loop_factory(
        self, model: Trained, inputs: Inputs[GraphData]
    ) -> Callable[..., TrainingLoop]:
        """Return the constructor of the training loop.

        A model may override this with a faster loop that computes the same epochs.
        """
        return TrainingLoop

    def fit_group(
        self, inputs: Inputs[GraphData], fold: Fold, points: Sequence[Point], seed: int
    ) -> Iterator[Fit[Trained]]:
        return self.fit_resumably(inputs, fold, points, seed, Checkpoint())

    def fit_resumably(
        self,
        inputs: Inputs[GraphData],
        fold: Fold,
        points: Sequence[Point],
        seed: int,
        checkpoint: Checkpoint,
    ) -> Iterator[Fit[Trained]]:
        """Train one network, and yield each point's fit when its stopping rule ends."""
        _check_stopping(points, inputs, fold.train.labels.kind)
        point = self.complete(points[0])
        model = self.untrained(inputs.data, fold, point)
        loop = self.training_loop(model, inputs, fold, point, seed)
        resolved = {
            name: value for name, value in model.architecture.items() if point.get(name) == "auto"
        }

        points_by_key = {json.dumps(dict(point), sort_keys=True): point for point in points}
        stoppers = {
            name: stopping.Stopper(self.complete(point)) for name, point in points_by_key.items()
        }
        observer = inputs.observer
        history = History(observer.identity if observer else None)
        if saved := checkpoint.load():
            loop_state, stopper_states, saved_history = states.unpack(saved)
            loop.restore(loop_state)
            stoppers = {name: stopping.Stopper(**stopper_states[name]) for name in points_by_key}
            history = History.resumed(saved_history, history.metric_identity)

        def state() -> Bundle | None:
            stopper_states = {name: vars(stopper) for name, stopper in stoppers.items()}
            return states.pack(lambda: (loop.state(), stopper_states, history.state()))

        while stoppers:
            if epoch := len(history):
                checkpoint.offer(state)
            validation = loop.epoch(epoch, self.learning_rate(point, epoch))
            metric = _observed(observer, validation, loop, model.objective, fold)
            history.add(loop.training_loss, validation, metric)
            if observer:
                observer.show(history.training_loss, history.validation["loss"], history.metric)
            diverged = math.isnan(validation["loss"]) and loop.has_diverged()
            weights = cache(loop.weights)  # One copy serves all the stoppers.
            for stopper in stoppers.values():
                # A diverged training keeps its NaN weights, whose predictions mark it as such.
                if stopper.observe(validation) or diverged or not stopper.weights:
                    stopper.weights = weights()
            if ended := [name for name, stopper in stoppers.items() if stopper.done or diverged]:
                self.check_trained(replace(model, weights=weights()), loop)
            for name in ended:
                stopper = stoppers.pop(name)
                meta = {**resolved, "epochs": stopper.epoch, "best_epoch": stopper.best_epoch}
                curves = {"curve": stopper.curve(history.validation), **history.arrays()}
                report = Bundle(curves, meta | {"parameters": _trainable(loop.network)})
                yield Fit(points_by_key[name], replace(model, weights=stopper.weights), report)

    def fit(self, inputs: Inputs[GraphData], fold: Fold, point: Point, seed: int) -> Trained:
        return next(self.fit_group(inputs, fold, [point], seed)).model

    def predict(self, model: Trained, inputs: Inputs[GraphData], units: Array) -> Array:
        batcher = self.batcher(inputs, model)
        network = self.rebuilt(model, batcher)
        with numerics():
            scores, _ = evaluate(network, in_batches(batcher, units, model.evaluation_size))
        return model.objective.predictions(scores)

    def count_parameters(self, inputs: Inputs[GraphData], fold: Fold, point: Point) -> int:
        """Build the network, and count the numbers that its optimiser would change."""
        model = self.untrained(inputs.data, fold, self.complete(point))
        return _trainable(self.build(model, self.batcher(inputs, model)))

    def without_validation(self, point: Point, report: Json) -> Point | None:
        """Return the point that trains up to the best epoch of model selection, and ends there."""
        return {**stopped_at(point, max(report["best_epoch"], 1)), "stop_on": "last"}

    def save(self, model: Trained) -> Bundle:
        meta = {
            "vocabulary": model.vocabulary,
            "classes": model.classes,
            "design": model.architecture,
            "evaluation_size": model.evaluation_size,
        }
        return Bundle(model.weights, meta | model.objective.saved())

    def load(self, saved: Bundle) -> Trained:
        meta = dict(saved.meta)
        architecture, objective = meta.pop("design"), load_objective(meta.pop("objective", None))
        weights = dict(saved.arrays)
        return Trained(**meta, architecture=architecture, weights=weights, objective=objective)

    def estimate(
        self, data: GraphData, device: str, fold: Fold, groups: Sequence[Sequence[Point]]
    ) -> list[Cost]:
        return timing.estimate(self, data, device, fold, groups)


def _trainable(network: nn.Module) -> int:
    """Count a network's trainable numbers. A lazy layer that was never called has none."""
    parameters = (p for p in network.parameters() if not isinstance(p, nn.UninitializedParameter))
    return sum(parameter.numel() for parameter in parameters if parameter.requires_grad)


def _observed(
    observer: Observer | None,
    validation: stopping.Validation,
    loop: TrainingLoop,
    objective: Objective,
    fold: Fold,
) -> float:
    """Return the study's metric after the loop's last epoch, or NaN if it has none."""
    if observer is None or math.isnan(validation["loss"]):
        return math.nan
    if "metric" in validation:
        return observer.sign * validation["metric"]
    if observer.is_accuracy and fold.weights is None:
        return validation["accuracy"]
    predicted = objective.predictions(loop.validation_outputs)
    is_defined = np.isfinite(predicted).all()
    return observer.score(fold.validation.labels, predicted) if is_defined else math.nan


def _check_stopping(points: Sequence[Point], inputs: Inputs[GraphData], kind: TargetKind) -> None:
    """Raise an error if a point watches a score that the validation will not have."""
    for point in points:
        if kind is TargetKind.REGRESSION and point.get("stop_on") == "accuracy":
            raise FairfoldError("a regression has no accuracy. Use `stop_on: metric`, or `loss`.")
        if inputs.metric is None and watches_metric(point, kind):
            raise FairfoldError("this model watches the study's metric, and `inputs` has none.")


def check_device(device: str) -> None:
    """Raise a `FairfoldError` if this machine lacks the device."""
    if device == "cuda" and not torch.cuda.is_available():
        raise FairfoldError(
            f"the study has `device: cuda`, but torch {torch.__version__} finds no GPU. "
            "Use `device: cpu`, or a machine with a GPU and a CUDA build of torch."
        )


def feature_table(inputs: Inputs[GraphData], vocabulary: list[str], rows: int) -> Array:
    """Return the dense feature table in the columns of `vocabulary`.

    Raise a `FairfoldError` if `rows` feature vectors of that width would exceed
    `MAX_FEATURE_CELLS`.
    """
    check_feature_cells(rows, len(vocabulary))
    return inputs.data.table(vocabulary)


def check_feature_cells(rows: int, width: int) -> None:
    """Raise a `FairfoldError` if so many dense feature vectors exceed `MAX_FEATURE_CELLS`."""
    if rows * width > MAX_FEATURE_CELLS:
        raise FairfoldError(
            f"{rows:,} feature vectors of width {width:,} are beyond the limit "
            f"of {MAX_FEATURE_CELLS:,} numbers for a neural model. Choose narrower `features`."
        )
