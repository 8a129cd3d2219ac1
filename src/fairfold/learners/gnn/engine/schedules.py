"""The learning-rate schedules that need no torch scheduler: a warm-up, and a cosine after it."""

import math

from fairfold.core.epochs import COSINE, planned_epochs
from fairfold.core.learner import Point


def rate_factor(point: Point, epoch: int) -> float:
    """Return the share of the learning rate that an epoch gets. Epochs count from 0.

    It rises in equal steps over `warmup_epochs`, and is 1 in the epoch after them. With
    `scheduler: cosine` it then falls along half a cosine, which reaches 0 after the last epoch.
    """
    warmup: int = point.get("warmup_epochs", 0)
    if epoch < warmup:
        return (epoch + 1) / (warmup + 1)
    if point.get("scheduler") != COSINE:
        return 1.0
    return (1 + math.cos(math.pi * (epoch - warmup) / (planned_epochs(point) - warmup))) / 2
