"""Conformal intervals and sets, from a model's errors on items that it had not seen.

Both are Mondrian (Vovk, Gammerman and Shafer 2005): a new item is compared only with calibration
items of its own sort. For a set those are the items of the class in question, and for an interval
the molecules that were about as similar to their training molecules.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Self

import numpy as np

from fairfold.bundle import Array, Bundle
from fairfold.data.labels import Labels, TargetKind, Values
from fairfold.data.ragged import offsets_of

DEFAULT_CONFIDENCE = 0.9

_BAND_ITEMS = 200
"""The fewest items in a band of similarity. They fix its 90% coverage to about 2 points."""
_MOST_BANDS = 10


@dataclass(frozen=True)
class Calibration:
    """The errors of each outcome, in ascending order, so that none can be traced to its item.

    An outcome is a numeric endpoint, a class, or the 0 or the 1 of a binary endpoint. The error of
    a class is one minus the probability that it was given, on an item of that class.
    """

    errors: Array
    offsets: Array
    """Where each outcome's errors start."""
    similarities: Array | None = None
    """For each error, its molecule's similarity to the nearest one that its model trained on."""

    @classmethod
    def of(cls, truth: Labels, predicted: Array, similarities: Array | None = None) -> Self:
        """Calibrate on the predictions for some targets, and perhaps their similarities."""
        if not isinstance(truth, Values):
            is_true = truth.codes[:, None] == np.arange(len(truth.classes))
            table = np.where(is_true, _class_errors(truth.kind, predicted), np.nan)
        elif truth.kind is TargetKind.MULTILABEL:
            is_true = (truth.values[:, :, None] == (0, 1)).reshape(len(predicted), -1)
            table = np.where(is_true, _class_errors(truth.kind, predicted), np.nan)
        else:
            table = np.abs(truth.values - predicted)
        items, outcomes = np.nonzero(~np.isnan(table))
        order = np.lexsort((table[items, outcomes], outcomes))
        return cls(
            table[items, outcomes][order],
            offsets_of(np.bincount(outcomes, minlength=table.shape[1])),
            None if similarities is None else similarities[items[order]],
        )

    @property
    def counts(self) -> Array:
        """The number of calibration items of each outcome."""
        return np.diff(self.offsets)

    def sets(self, kind: TargetKind, predicted: Array, confidence: float) -> Array:
        """Return whether each outcome is in each item's set."""
        limits = [_limit(self.errors[a:b], confidence) for a, b in pairwise(self.offsets)]
        return np.asarray(_class_errors(kind, predicted) <= limits)

    def half_widths(self, confidence: float, items: int, similarities: Array | None) -> Array:
        """Return half the width of the interval for each of some new items and each endpoint.

        It is infinite for an endpoint that has too few calibration items.
        """
        widths = np.empty((items, len(self.counts)))
        for endpoint, (start, stop) in enumerate(pairwise(self.offsets)):
            errors = self.errors[start:stop]
            if similarities is None or self.similarities is None:
                widths[:, endpoint] = _limit(errors, confidence)
                continue
            known = self.similarities[start:stop]
            least = max(_BAND_ITEMS, len(known) // _MOST_BANDS, items_needed(confidence))
            edges = _band_edges(known, least)
            bands = np.digitize(known, edges)
            limits = [_limit(errors[bands == band], confidence) for band in range(len(edges) + 1)]
            widths[:, endpoint] = np.array(limits)[np.digitize(similarities, edges)]
        return widths

    def to_bundle(self) -> Bundle:
        return Bundle({name: array for name, array in vars(self).items() if array is not None})

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        return cls(**bundle.arrays)


def items_needed(confidence: float) -> int:
    """Return the fewest calibration items that can bound an error with this confidence."""
    exact = Fraction(str(confidence))
    return math.ceil(exact / (1 - exact))


def _limit(ascending: Array, confidence: float) -> float:
    """Return the error that a new item stays within, or infinity if there are too few to tell."""
    rank = math.ceil((len(ascending) + 1) * Fraction(str(confidence)))
    return float(ascending[rank - 1]) if rank <= len(ascending) else math.inf


def _class_errors(kind: TargetKind, predicted: Array) -> Array:
    """Return the error that each item would have if each outcome were the true one."""
    chances = predicted.astype(np.float64)
    if kind is TargetKind.MULTILABEL:
        return np.stack((chances, 1 - chances), axis=2).reshape(len(chances), -1)
    return 1 - chances


def _band_edges(similarities: Array, least: int) -> list[float]:
    """Return where each band but the first starts. Each has `least` items, and ties stay whole."""
    ascending, edges, start = np.sort(similarities), [], 0
    while start + 2 * least <= len(ascending):
        start = int(np.searchsorted(ascending, ascending[start + least - 1], side="right"))
        if start + least <= len(ascending):
            edges.append(float(ascending[start]))
    return edges
