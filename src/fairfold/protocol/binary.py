"""Metrics for targets that are false or true, and mostly false."""

import numpy as np

from fairfold.bundle import Array
from fairfold.data.labels import Labels

CLASSES = ("false", "true")
CLIP = 1e-4
"""How near a probability may come to 0 or 1. A sampler's estimate can reach both."""


def as_columns(true: Array) -> Array:
    """The probabilities of the `CLASSES`, from those of being true."""
    return np.column_stack((1 - true, true))


def average_precision(truth: Labels, probabilities: Array) -> float:
    """The area under the precision-recall curve, as steps. Tied targets enter together.

    It is 0 where no target is true.
    """
    true = truth.classes.index("true")
    _, rank, tied = np.unique(-probabilities[:, true], return_inverse=True, return_counts=True)
    hits = np.bincount(rank, weights=truth.codes == true)
    return float(hits @ (hits.cumsum() / tied.cumsum()) / max(hits.sum(), 1))


def log_likelihood(truth: Labels, probabilities: Array) -> float:
    """The mean over the targets of the log of their label's probability, in nats."""
    right = probabilities[np.arange(len(truth.codes)), truth.codes]
    return float(np.log(right.clip(CLIP, 1 - CLIP)).mean())
