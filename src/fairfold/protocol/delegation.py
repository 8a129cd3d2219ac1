"""A member's work through the store. It hands out results, and never the store itself."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

from fairfold.bundle import Array, Bundle
from fairfold.protocol.learner import Fold, Point
from fairfold.protocol.limits import OutOfResources

if TYPE_CHECKING:
    from fairfold.protocol.trainer import Trainer


class Delegate:
    def __init__(self, trainer: "Trainer") -> None:
        self._trainer = trainer

    def prepared(self, needs: Point) -> Bundle:
        return self._trainer.prepared(needs).load()

    def validated(self, fold: Fold, points: Sequence[Point], seed: int) -> list[Array]:
        log = logging.getLogger(type(self._trainer).__module__)
        log.addFilter(_is_no_count)
        try:
            trainings = self._trainer.train(fold, points, seed)
        finally:
            log.removeFilter(_is_no_count)
        for about in (training.summary() for training in trainings):
            if about["status"] == "OOR":
                raise OutOfResources(about["report"]["exceeded"], about["seconds"])
        return [training.probabilities("validation") for training in trainings]


def _is_no_count(record: logging.LogRecord) -> bool:
    """The run's progress counts the trainings of cells, and these belong to none."""
    return vars(record).keys().isdisjoint({"trained", "reused"})
