"""What the neural learners share. A model supplies its network, its depth and its schedule."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import nn

from fairfold.bundle import Array, Bundle, Json
from fairfold.data.features import GraphData
from fairfold.errors import FairfoldError
from fairfold.learners.gnn import stopping
from fairfold.learners.gnn.batches import Batcher
from fairfold.learners.gnn.lifting import lift
from fairfold.learners.gnn.trajectory import Trajectory, evaluate, evaluation_batches
from fairfold.protocol.learner import Fit, Fold, Inputs, Learner, Point

MAX_FEATURE_CELLS = 2**28


@dataclass(frozen=True)
class Trained:
    vocabulary: list[str]
    """The feature columns that the network reads."""
    classes: int
    design: Json
    weights: dict[str, Array]


class NeuralLearner(Learner[GraphData, Trained]):
    @abstractmethod
    def depth(self, point: Point) -> int:
        """The number of rounds of message passing."""

    @abstractmethod
    def design(self, point: Point, data: GraphData, train: Array) -> Json:
        """The network's keyword arguments, with every `auto` settled from the data."""

    @abstractmethod
    def network(self, inputs: int, classes: int, design: Json) -> nn.Module:
        """A module from a `Batch` to class scores."""

    def learning_rate(self, point: Point, epoch: int) -> float:
        """Epochs count from 0."""
        return float(point["learning_rate"])

    def needs(self, point: Point) -> Point:
        return {"depth": self.depth(point)}

    def prepare(self, data: GraphData, needs: Point) -> Bundle:
        return lift(data, needs["depth"])

    def group(self, points: Sequence[Point]) -> Iterable[Sequence[Point]]:
        """Points that differ only in when they stop are one training."""
        groups: dict[frozenset[object], list[Point]] = {}
        for point in points:
            course = frozenset(item for item in point.items() if item[0] not in stopping.PARAMETERS)
            groups.setdefault(course, []).append(point)
        return groups.values()

    def fit_group(
        self, inputs: Inputs[GraphData], fold: Fold, points: Sequence[Point], seed: int
    ) -> Iterator[Fit[Trained]]:
        point = points[0]
        model = Trained(
            vocabulary=inputs.data.vocabulary(fold.train.units),
            classes=len(fold.classes),
            design=self.design(point, inputs.data, fold.train.units),
            weights={},
        )
        torch.default_generator.manual_seed(seed)
        network = self.network(len(model.vocabulary), model.classes, model.design)
        batcher = _batcher(inputs, model.vocabulary)
        decay = point.get("weight_decay", 0.0)
        trajectory = Trajectory(network, batcher, fold, point["batch_size"], decay, seed)
        settled = {name: model.design[name] for name in point if point[name] == "auto"}

        stoppers = {index: stopping.Stopper(point) for index, point in enumerate(points)}
        best: dict[int, dict[str, Array]] = {}
        curve: list[stopping.Validation] = []
        while stoppers:
            epoch = len(curve)
            curve.append(trajectory.epoch(epoch, self.learning_rate(point, epoch)))
            for index, stopper in list(stoppers.items()):
                # A training that diverges at once has only its NaN weights to show.
                if stopper.observe(curve[-1]) or index not in best:
                    best[index] = {k: v.numpy().copy() for k, v in network.state_dict().items()}
                if stopper.done:
                    del stoppers[index]
                    facts = {**settled, "epochs": stopper.epoch, "best_epoch": stopper.best_epoch}
                    report = Bundle({"curve": np.array(curve, dtype=np.float32)}, facts)
                    yield Fit(stopper.point, replace(model, weights=best[index]), report)

    def fit(self, inputs: Inputs[GraphData], fold: Fold, point: Point, seed: int) -> Trained:
        return next(self.fit_group(inputs, fold, [point], seed)).model

    def predict(self, model: Trained, inputs: Inputs[GraphData], units: Array) -> Array:
        network = self.network(len(model.vocabulary), model.classes, model.design)
        network.load_state_dict({name: torch.from_numpy(w) for name, w in model.weights.items()})
        batches = evaluation_batches(_batcher(inputs, model.vocabulary), units)
        return evaluate(network, batches).softmax(dim=1).numpy()

    def save(self, model: Trained) -> Bundle:
        return Bundle(model.weights, {k: v for k, v in vars(model).items() if k != "weights"})

    def load(self, saved: Bundle) -> Trained:
        return Trained(**saved.meta, weights=dict(saved.arrays))


def _batcher(inputs: Inputs[GraphData], vocabulary: list[str]) -> Batcher:
    data = inputs.data
    if (rows := data.features.table.shape[0]) * len(vocabulary) > MAX_FEATURE_CELLS:
        raise FairfoldError(
            f"{rows:,} distinct feature vectors of width {len(vocabulary):,} are beyond the limit "
            f"of {MAX_FEATURE_CELLS:,} numbers for a neural model. Choose narrower `features`."
        )
    table = torch.from_numpy(data.table(vocabulary)).to(torch.get_default_dtype())
    return Batcher(table, inputs.prepared, np.diff(data.graphs.node_offsets))
