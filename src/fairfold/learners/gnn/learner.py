"""What the neural learners share. A model supplies its network, and what that needs prepared."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import torch
from torch import nn

from fairfold.bundle import Array, Bundle, Json
from fairfold.data.features import GraphData
from fairfold.errors import FairfoldError
from fairfold.learners.gnn.engine import stopping
from fairfold.learners.gnn.engine.batches import Batcher
from fairfold.learners.gnn.engine.lifting import lift
from fairfold.learners.gnn.engine.numerics import numerics
from fairfold.learners.gnn.engine.optimisers import Descent
from fairfold.learners.gnn.engine.tape import array
from fairfold.learners.gnn.engine.trajectory import Trajectory, evaluate, in_batches, seed_torch
from fairfold.learners.gnn.trial import Trial
from fairfold.protocol.learner import Cost, Fit, Fold, Inputs, Learner, Point

MAX_FEATURE_CELLS = 2**28

_Settings = frozenset[tuple[str, Any]]

_FREE_OF_COST = ("learning_rate", "weight_decay", "dropout", "train_eps")


@dataclass(frozen=True)
class Trained:
    vocabulary: list[str]
    """The feature columns that the network reads."""
    classes: int
    design: Json
    evaluation_size: int
    weights: dict[str, Array]


class NeuralLearner(Learner[GraphData, Trained]):
    network: ClassVar[type[nn.Module]]
    """From a `Batch` to class scores. It takes the counts of features and classes, and a design."""
    descent: ClassVar[Descent] = Descent()

    @abstractmethod
    def design(self, point: Point, data: GraphData, train: Array) -> Json:
        """The network's keyword arguments, with every `auto` settled from the training graphs."""

    def learning_rate(self, point: Point, epoch: int) -> float:
        """Epochs count from 0."""
        return float(point["learning_rate"])

    def descent_for(self, point: Point) -> Descent:
        return replace(self.descent, weight_decay=point["weight_decay"])

    def evaluation_size(self, point: Point) -> int:
        """Graphs to a batch. It only bounds memory: a prediction ignores its batch mates."""
        return 256

    def prepare(self, data: GraphData, needs: Point) -> Bundle:
        return lift(data, **needs)

    def group(self, points: Sequence[Point]) -> Iterable[Sequence[Point]]:
        """Points that differ only in when they stop are one training."""
        groups: dict[_Settings, list[Point]] = {}
        for point in points:
            groups.setdefault(_without(point, *stopping.PARAMETERS), []).append(point)
        return groups.values()

    def untrained(self, data: GraphData, fold: Fold, point: Point) -> Trained:
        train = fold.train.units
        design = self.design(point, data, train)
        return Trained(
            data.vocabulary(train), len(fold.classes), design, self.evaluation_size(point), {}
        )

    def trajectory(
        self, model: Trained, inputs: Inputs[GraphData], fold: Fold, point: Point, seed: int
    ) -> Trajectory:
        batcher = _batcher(inputs, model.vocabulary)
        seed_torch(seed, inputs.device)
        network = self._network(model).to(inputs.device)
        sizes = point["batch_size"], model.evaluation_size
        return Trajectory(network, batcher, fold, self.descent_for(point), *sizes, seed)

    def fit_group(
        self, inputs: Inputs[GraphData], fold: Fold, points: Sequence[Point], seed: int
    ) -> Iterator[Fit[Trained]]:
        point = points[0]
        model = self.untrained(inputs.data, fold, point)
        trajectory = self.trajectory(model, inputs, fold, point, seed)
        settled = {name: model.design[name] for name in point if point[name] == "auto"}

        stoppers = {index: stopping.Stopper(point) for index, point in enumerate(points)}
        state = trajectory.network.state_dict()
        best: dict[int, dict[str, Array]] = {}
        curve: list[stopping.Validation] = []
        while stoppers:
            epoch = len(curve)
            curve.append(trajectory.epoch(epoch, self.learning_rate(point, epoch)))
            hopeless = math.isnan(curve[-1].loss) and trajectory.has_diverged()
            for index, stopper in list(stoppers.items()):
                # A training that diverges at once has only its NaN weights to show.
                if stopper.observe(curve[-1]) or index not in best:
                    best[index] = {name: array(tensor).copy() for name, tensor in state.items()}
                if stopper.done or hopeless:
                    del stoppers[index]
                    facts = {**settled, "epochs": stopper.epoch, "best_epoch": stopper.best_epoch}
                    report = Bundle({"curve": np.array(curve)}, facts)
                    yield Fit(stopper.point, replace(model, weights=best[index]), report)

    def fit(self, inputs: Inputs[GraphData], fold: Fold, point: Point, seed: int) -> Trained:
        return next(self.fit_group(inputs, fold, [point], seed)).model

    def predict(self, model: Trained, inputs: Inputs[GraphData], units: Array) -> Array:
        batches = in_batches(_batcher(inputs, model.vocabulary), units, model.evaluation_size)
        network = self._network(model)
        network.load_state_dict({name: torch.from_numpy(w) for name, w in model.weights.items()})
        with numerics():
            scores, _ = evaluate(network.to(inputs.device), batches)
        return torch.from_numpy(scores).softmax(dim=1).numpy()

    def save(self, model: Trained) -> Bundle:
        return Bundle(model.weights, {k: v for k, v in vars(model).items() if k != "weights"})

    def load(self, saved: Bundle) -> Trained:
        return Trained(**saved.meta, weights=dict(saved.arrays))

    def estimate(
        self, data: GraphData, device: str, fold: Fold, groups: Sequence[Sequence[Point]]
    ) -> list[Cost]:
        """Times an epoch on a sample for each shape, and scales it by the number of graphs."""

        def start(part: Inputs[GraphData], sample: Fold, point: Point) -> Trajectory:
            return self.trajectory(self.untrained(data, fold, point), part, sample, point, seed=0)

        trial = Trial(self, start, data, device, fold)
        shapes = [_without(group[0], *stopping.PARAMETERS, *_FREE_OF_COST) for group in groups]
        examples = {shape: group[0] for shape, group in zip(shapes, groups, strict=True)}
        paces = {shape: trial.epoch_seconds(point) for shape, point in examples.items()}
        memory = trial.memory(examples[max(paces, key=paces.__getitem__)])
        costs = []
        for shape, group in zip(shapes, groups, strict=True):
            fewest = max(min(point["patience"] + 1, point["epochs"]) for point in group)
            most = max(point["epochs"] for point in group)
            costs.append(Cost(fewest * paces[shape], most * paces[shape], memory))
        return costs

    def _network(self, model: Trained) -> nn.Module:
        return self.network(len(model.vocabulary), model.classes, **model.design)


def _without(point: Point, *names: str) -> _Settings:
    return frozenset(item for item in point.items() if item[0] not in names)


def _batcher(inputs: Inputs[GraphData], vocabulary: list[str]) -> Batcher:
    data = inputs.data
    if inputs.device == "cuda" and not torch.cuda.is_available():
        raise FairfoldError(
            f"the study has `device: cuda`, but torch {torch.__version__} finds no GPU. "
            "Use `device: cpu`, or a machine with a GPU and a CUDA build of torch."
        )
    if (rows := data.features.table.shape[0]) * len(vocabulary) > MAX_FEATURE_CELLS:
        raise FairfoldError(
            f"{rows:,} distinct feature vectors of width {len(vocabulary):,} are beyond the limit "
            f"of {MAX_FEATURE_CELLS:,} numbers for a neural model. Choose narrower `features`."
        )
    return Batcher(data.table(vocabulary), inputs.prepared, inputs.device)
