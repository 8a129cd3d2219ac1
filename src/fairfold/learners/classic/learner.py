"""The base class of the classic learners."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from fairfold.bundle import Bundle, Json
from fairfold.core.endpoints import EVERY_KIND, constant_endpoints
from fairfold.core.learner import Cost, Fit, Fold, Inputs, Learner, Point
from fairfold.data.features import GraphData
from fairfold.learners.classic import timing

Model = TypeVar("Model")


class RowLearner(Learner[GraphData, Model]):
    """A learner that fits a row of features or kernel values for each graph, without validation."""

    target_kinds = EVERY_KIND
    weighs_classes = True

    def fit_group(
        self, inputs: Inputs[GraphData], fold: Fold, points: Sequence[Point], seed: int
    ) -> Iterator[Fit[Model]]:
        for fit in super().fit_group(inputs, fold, points, seed):
            yield Fit(fit.point, fit.model, Bundle(meta=constant_endpoints(fold)))

    def without_validation(self, point: Point, report: Json) -> Point:
        return point

    def estimate(
        self, data: GraphData, device: str, fold: Fold, groups: Sequence[Sequence[Point]]
    ) -> list[Cost]:
        return timing.estimate(self, data, fold, groups)
