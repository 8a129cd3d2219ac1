"""The scores of each epoch of one training."""

import math
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from fairfold.bundle import Array, Json
from fairfold.learners.gnn.engine.stopping import Validation


@dataclass
class History:
    """A list for each score, with a number for each epoch so far."""

    metric_identity: str | None
    """Which metric is observed, if any is."""
    validation: dict[str, list[float]] = field(default_factory=dict)
    """The scores that stopping rules watch."""
    training_loss: list[float] = field(default_factory=list)
    metric: list[float] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.training_loss)

    def add(self, training_loss: float, validation: Validation, metric: float) -> None:
        """Append the scores of an epoch."""
        self.training_loss.append(training_loss)
        self.metric.append(metric)
        for name, score in validation.items():
            self.validation.setdefault(name, []).append(score)

    def arrays(self) -> dict[str, Array]:
        """Return the training loss, and the metric if one is observed."""
        metric = {"metric": np.array(self.metric)} if self.metric_identity else {}
        return {"training_loss": np.array(self.training_loss), **metric}

    def state(self) -> Json:
        """Return what `resumed` takes."""
        validation = {name: np.array(scores) for name, scores in self.validation.items()}
        return {"identity": self.metric_identity, "validation": validation, **self.arrays()}

    @classmethod
    def resumed(cls, state: Json, metric_identity: str | None) -> Self:
        """Return a saved history. If it observed another metric, its epochs have NaN for this."""
        validation = {name: scores.tolist() for name, scores in state["validation"].items()}
        losses = state["training_loss"].tolist()
        is_same = metric_identity and metric_identity == state["identity"]
        metric = state["metric"].tolist() if is_same else [math.nan] * len(losses)
        return cls(metric_identity, validation, losses, metric)
