"""Early stopping. A stopper only observes, so any number of them can share one training."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from fairfold.bundle import Array
from fairfold.core.learner import Point

Validation = Mapping[str, float]
"""The validation scores after one epoch, under the names that `stop_on` has for them.

They are the `loss`, for classes the `accuracy` in per cent, and if it is watched the study's
`metric`, with its sign changed if it is better when low.
"""


@dataclass
class Stopper:
    """The early-stopping rule of one grid point. Checkpoints store its fields by name."""

    point: Point
    epoch: int = 0
    best_epoch: int = 0
    best: float = -math.inf
    """The best score so far. That of the loss is its negative, and that of `last` the epoch."""
    weights: dict[str, Array] = field(default_factory=dict)
    """The weights of the best epoch, which the caller sets."""

    def observe(self, validation: Validation) -> bool:
        """Count an epoch, and return whether it is the new best.

        A tie with the best counts, and a score that is not defined does not.
        """
        self.epoch += 1
        if not (score := self._score(validation)) >= self.best:
            return False
        self.best, self.best_epoch = score, self.epoch
        return True

    @property
    def done(self) -> bool:
        """Whether the epochs or the patience have run out."""
        return bool(
            self.epoch >= self.point["epochs"]
            or self.epoch - self.best_epoch >= self.point["patience"]
        )

    def curve(self, history: Mapping[str, Sequence[float]]) -> Array:
        """Return the validation scores with a row for each epoch, and the loss in the first column.

        The metric is there only if this rule watches it, since only then is it in the key.
        """
        names = (name for name in history if name != "metric" or name == self.point["stop_on"])
        return np.column_stack([history[name] for name in names])

    def _score(self, validation: Validation) -> float:
        if (watched := self.point["stop_on"]) == "last":
            return self.epoch
        if math.isnan(loss := validation["loss"]):
            return math.nan
        return -loss if watched == "loss" else validation[watched]
