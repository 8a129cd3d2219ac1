"""The adapter that trains a user's `fairfold.lifted.Module` as a learner."""

from collections.abc import Iterable, Sequence
from typing import Any

from torch import nn

from fairfold.bundle import Array, Json
from fairfold.core.epochs import COSINE
from fairfold.core.learner import Point
from fairfold.core.stable_ids import stable_id
from fairfold.data.features import GraphData
from fairfold.data.labels import TargetKind
from fairfold.errors import FairfoldError
from fairfold.learners.gnn.custom import settings
from fairfold.learners.gnn.custom.optimisers import check_schedule
from fairfold.learners.gnn.custom.rebuilding import check_rebuilt, check_storable
from fairfold.learners.gnn.engine.optimisers import OptimiserConfig
from fairfold.learners.gnn.learner import NeuralLearner, Trained
from fairfold.learners.gnn.training_loop import TrainingLoop

_CHOICES: dict[str, list[Any]] = {
    "optimiser": ["Adam", "AdamW"],
    "scheduler": [None, COSINE],
    "scheduler_step": ["epoch"],
    "transforms": [[]],
    "integer_features": [False],
    "auxiliary_loss": [None],
    "loss": [None],
    "pooling": [None],
    "train_transforms": [[]],
}
"""The only values that a lifted module takes for some settings of a PyG module."""


@stable_id("lifted-adapter")
class LiftedLearner(NeuralLearner):
    """Trains a user's module that is written in the lifted operations. `module` is its class."""

    def __init__(self, module: type) -> None:
        self._module = module

    def complete(self, point: Point) -> Point:
        completed = settings.with_defaults(point)
        for name, value in settings.for_training(self._module, completed).items():
            if value not in _CHOICES.get(name, [value]):
                raise FairfoldError(
                    "a `lifted.Module` trains with Adam or AdamW, at a constant rate or with "
                    f"`scheduler: cosine`, and takes no `{name}` such as {value}."
                )
        return completed

    def learning_rate(self, point: Point, epoch: int) -> float:
        return super().learning_rate(settings.for_training(self._module, point), epoch)

    def optimiser_config_for(
        self, point: Point, kind: TargetKind = TargetKind.CLASSIFICATION
    ) -> OptimiserConfig:
        return super().optimiser_config_for(settings.for_training(self._module, point), kind)

    def group(self, points: Sequence[Point]) -> Iterable[Sequence[Point]]:
        return settings.shared_trainings(self._module, points)

    def needs(self, point: Point) -> Point:
        """Build a throwaway instance, to learn how many rounds of colour refinement it needs."""
        arguments = settings.arguments_for(self._module, self.complete(point))
        return {"depth": self._instance(arguments, 1, 2).rounds}

    def architecture(self, point: Point, data: GraphData, train: Array) -> Json:
        settings.check_arguments(self._module, point)
        check_schedule(settings.for_training(self._module, point))
        return settings.arguments_for(self._module, point)

    def without_validation(self, point: Point, report: Json) -> Point | None:
        """Return None for a module that would be another one with fewer epochs."""
        if settings.is_told_when_it_stops(self._module, point):
            return None
        return super().without_validation(point, report)

    def build(self, model: Trained, batcher: Any) -> nn.Module:
        network: nn.Module = self._instance(
            model.architecture, len(model.vocabulary), model.classes
        )
        check_storable(self._module.__name__, network)
        return network.to(batcher.device)

    def check_trained(self, model: Trained, loop: TrainingLoop) -> None:
        check_rebuilt(self._module.__name__, self, model, loop)

    def _instance(self, arguments: Json, features: int, outputs: int) -> Any:
        counts = {"$features": features, "$edge_features": 0}
        counts |= dict.fromkeys(("$classes", "$endpoints"), outputs)
        if settings.HISTOGRAM in arguments.values() or settings.config_of(arguments):
            raise FairfoldError("a `lifted.Module` takes no config object and no degree histogram.")
        return self._module(**settings.with_counts(arguments, counts))
