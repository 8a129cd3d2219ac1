"""Estimates of what training a network would cost, from epochs timed on a sample of the fold.

This module is left out of the keys of trainings, so it must hold only what serves `estimate`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Any, Protocol

import numpy as np

from fairfold.bundle import Array, Bundle
from fairfold.clock import clock
from fairfold.core.epochs import training_key
from fairfold.core.learner import Cost, Fold, Inputs, Labelled, Point
from fairfold.data.features import GraphData
from fairfold.learners.gnn.training_loop import TrainingLoop

_MIN_GRAPHS = 48
_REPEATS = 5
_MIN_SECONDS = 0.1
"""The shortest epoch to extrapolate from. In a shorter one, fixed costs would be scaled up too."""


_FREE_OF_COST = ("learning_rate", "weight_decay", "dropout", "train_eps")
"""The hyper-parameters that do not affect how long an epoch takes."""


class TimedLearner(Protocol):
    """The methods of `NeuralLearner` that timing calls. Importing that class would be circular."""

    def complete(self, point: Point) -> Point: ...

    def needs(self, point: Point) -> Point: ...

    def prepare(self, data: GraphData, needs: Point) -> Bundle: ...

    def untrained(self, data: GraphData, fold: Fold, point: Point) -> Any: ...

    def training_loop(
        self, model: Any, inputs: Inputs[GraphData], fold: Fold, point: Point, seed: int
    ) -> TrainingLoop: ...


def estimate(
    learner: TimedLearner,
    data: GraphData,
    device: str,
    fold: Fold,
    groups: Sequence[Sequence[Point]],
) -> list[Cost]:
    """Return the cost of training each group of points.

    One epoch is timed for each shape, which is a point without the hyper-parameters that cannot
    affect that time. The range runs from the earliest stop that patience allows to the limit on
    epochs. Memory is measured once, for the slowest shape.
    """
    groups = [[learner.complete(point) for point in group] for group in groups]
    timer = EpochTimer(learner, data, device, fold)
    shapes = [_shape(group[0]) for group in groups]
    examples = {shape: group[0] for shape, group in zip(shapes, groups, strict=True)}
    seconds = {shape: timer.epoch_seconds(point) for shape, point in examples.items()}
    memory = timer.memory(examples[max(seconds, key=seconds.__getitem__)])
    costs = []
    for shape, group in zip(shapes, groups, strict=True):
        min_epochs = max(min(point["patience"] + 1, point["epochs"]) for point in group)
        max_epochs = max(point["epochs"] for point in group)
        costs.append(Cost(min_epochs * seconds[shape], max_epochs * seconds[shape], memory))
    return costs


def _shape(point: Point) -> str:
    return training_key({k: v for k, v in point.items() if k not in _FREE_OF_COST})


@dataclass(frozen=True)
class EpochTimer:
    """Times epochs on samples of one fold. Each sample is prepared only once."""

    learner: TimedLearner
    data: GraphData
    device: str
    fold: Fold
    _samples: dict[str, tuple[Inputs[GraphData], Fold]] = field(default_factory=dict)

    def epoch_seconds(self, point: Point) -> float:
        """Return the estimated time of an epoch on the whole fold.

        The sample grows until an epoch on it is long enough to extrapolate from.
        """
        graphs, size = len(self.fold.train.units), max(_MIN_GRAPHS, point["batch_size"])
        size = size if isinstance(self.data, GraphData) else graphs
        while True:
            loop = self._sample_loop(point, size)
            seconds = _time_epoch(loop)
            if seconds < 10 * _MIN_SECONDS:  # The first epoch also warms the caches.
                seconds = min(seconds, _time_epoch(loop))
            if seconds < _MIN_SECONDS and size >= graphs:  # One such short time would be noisy.
                return median(_time_epoch(loop) for _ in range(_REPEATS))
            if seconds >= _MIN_SECONDS:
                return seconds * max(graphs / size, 1)
            size *= 4

    def memory(self, point: Point) -> float:
        """Return the bytes that the prepared data of the whole data set would add to this process.

        It first trains a step with the largest graph, which takes the process to the peak memory of
        a training. The caller measures that peak.
        """
        _time_epoch(self._sample_loop(point, point["batch_size"], largest=True))
        inputs, _ = self._sample(point, max(_MIN_GRAPHS, point["batch_size"]))
        prepared = sum(array.nbytes for array in inputs.prepared.arrays.values())
        return prepared and prepared * len(self.data.graphs) / len(inputs.data.graphs)

    def _sample_loop(self, point: Point, size: int, largest: bool = False) -> TrainingLoop:
        """Return a loop that trains, on a sample, the network that the whole fold would get."""
        inputs, sample = self._sample(point, size, largest)
        model = self.learner.untrained(self.data, self.fold, point)
        return self.learner.training_loop(model, inputs, sample, point, seed=0)

    def _sample(
        self, point: Point, size: int, largest: bool = False
    ) -> tuple[Inputs[GraphData], Fold]:
        needs = self.learner.needs(point)
        if (key := repr((needs, size, largest))) not in self._samples:
            part, fold = sample_fold(self.data, self.fold, size, largest)
            prepared = self.learner.prepare(part, needs)
            # A scheduler may ask for the metric, which need not be defined on so small a sample.
            self._samples[key] = Inputs(part, prepared, self.device, metric=lambda *_: 0.0), fold
        return self._samples[key]


def sample_fold(
    data: GraphData, fold: Fold, graphs: int, largest: bool = False
) -> tuple[GraphData, Fold]:
    """Return a sample of the fold as a data set of its own, with the matching fold.

    It has at most `graphs` training graphs, spread evenly over the graph sizes, and validation
    graphs in proportion. With `largest`, each part includes its largest graph. The nodes
    of one network are not sampled, since each pass takes them all.
    """
    if not isinstance(data, GraphData):
        return data, fold
    fraction, sizes = min(graphs / len(fold.train.units), 1), np.diff(data.graphs.node_offsets)
    chosen: list[Array] = []
    parts = []
    for part in (fold.train, fold.validation):
        count = max(round(fraction * len(part.units)), 1)
        by_size = np.argsort(sizes[part.units], kind="stable")
        picks = by_size[(2 * np.arange(count) + 1) * len(by_size) // (2 * count)]
        if largest:
            picks[-1] = by_size[-1]
        parts.append(Labelled(np.arange(count) + sum(map(len, chosen)), part.labels.take(picks)))
        chosen.append(part.units[picks])
    return data.take(np.concatenate(chosen)), Fold(parts[0], parts[1], fold.weights)


def _time_epoch(loop: TrainingLoop) -> float:
    """Time one epoch, as the lesser of wall time and CPU time.

    The clock leaves out compilation, and CPU time leaves out waiting on a busy machine.
    """
    wall, cpu = clock.now(), clock.cpu()
    loop.epoch(0, learning_rate=0.0)
    return min(clock.now() - wall, clock.cpu() - cpu)
