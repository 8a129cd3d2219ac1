"""Early stopping. A stopper only watches, so any number of them can share one training."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from fairfold.protocol.learner import Point

PARAMETERS = ("stop_on", "patience", "epochs")
"""Those that decide when a training ends, and have no effect on its course."""


class Validation(NamedTuple):
    loss: float
    accuracy: float


@dataclass
class Stopper:
    point: Point
    epoch: int = 0
    best_epoch: int = 0
    _best: float = -math.inf
    _diverged: bool = False

    def observe(self, validation: Validation) -> bool:
        """Whether this epoch is the new best. Equalling the best counts."""
        self.epoch += 1
        self._diverged = math.isnan(validation.loss)
        merit = -validation.loss if self.point["stop_on"] == "loss" else validation.accuracy
        if self._diverged or merit < self._best:
            return False
        self._best, self.best_epoch = merit, self.epoch
        return True

    @property
    def done(self) -> bool:
        """Weights that have become NaN stay so, and waiting out the patience would gain nothing."""
        return bool(
            self._diverged
            or self.epoch >= self.point["epochs"]
            or self.epoch - self.best_epoch >= self.point["patience"]
        )
