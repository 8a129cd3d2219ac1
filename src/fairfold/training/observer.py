"""Observing the epochs of a training: scoring them by the study's metric, and showing them live.

None of this is in a key. So a stored training says which metric its epochs were scored by.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from fairfold.bundle import Array, Json
from fairfold.core.metrics import accuracy
from fairfold.core.own_metrics import metric_identity
from fairfold.core.scoring import Metric, metric_name
from fairfold.data.labels import Labels
from fairfold.errors import FairfoldError
from fairfold.training.tensorboard import EventFile


@dataclass(frozen=True)
class StudyMetric:
    """The metric that selects the models, as an observer of epochs needs it."""

    reference: str
    """Its name, or the import path of a user's function."""
    metric: Metric

    @cached_property
    def about(self) -> Json:
        """What a stored training says of the metric."""
        name, identity = metric_name(self.reference), metric_identity(self.reference)
        return {"name": name, "title": self.metric.title, "identity": identity}


@dataclass
class EpochObserver:
    """The `Observer` of one training."""

    observed: StudyMetric
    events: EventFile | None
    _shown: int = 0

    @property
    def identity(self) -> str:
        return str(self.observed.about["identity"])

    @property
    def sign(self) -> int:
        return self.observed.metric.sign

    @property
    def is_accuracy(self) -> bool:
        return self.observed.metric.formula is accuracy

    def score(self, truth: Labels, predictions: Array) -> float:
        """Return the metric, or NaN. An early epoch that it cannot score must not end a run."""
        try:
            return self.observed.metric(truth, predictions)
        except FairfoldError:
            return math.nan

    def show(
        self, training: Sequence[float], validation: Sequence[float], metric: Sequence[float]
    ) -> None:
        """Write the epochs that are new to the event file. After resuming, all are."""
        if self.events is None:
            return
        tags = "loss/training", "loss/validation", f"validation/{self.observed.about['name']}"
        for at in range(self._shown, len(training)):
            scores = training[at], validation[at], metric[at]
            self.events.write(at + 1, dict(zip(tags, scores, strict=True)))
        self._shown = len(training)
