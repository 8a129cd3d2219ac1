"""An outer fold as training jobs get it: which units are for testing, but not their labels."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from fairfold.bundle import Array, Bundle, Json
from fairfold.core.learner import Fold, Labelled
from fairfold.data.labels import Labels
from fairfold.errors import FairfoldError, unknown
from fairfold.protocol.splits import Split, balanced_folds, balanced_holdout
from fairfold.store.keys import digest

ClassWeights = str | Mapping[str, float] | None
"""Either `balanced`, or the weights of the classes whose weight is not 1."""


@dataclass(frozen=True)
class OuterFold:
    index: int
    known: Labelled
    """The training units, then the validation units."""
    training_size: int
    test: Array
    groups: Array | None = None
    parts: Array | None = None
    """Both have a number for each known unit: its group, and its inner fold."""
    class_weights: ClassWeights = None
    every_class: bool = False
    """Whether a metric needs every class in every part."""

    @classmethod
    def of(
        cls,
        index: int,
        split: Split,
        labels: Labels,
        groups: Array | None = None,
        inner_folds: int | None = None,
        class_weights: ClassWeights = None,
        seed: int = 0,
        every_class: bool = False,
    ) -> Self:
        """Build an outer fold from its split. It keeps only the labels outside the test part."""
        for name in class_weights if isinstance(class_weights, Mapping) else ():
            if name not in labels.classes:
                raise FairfoldError(f"`class_weights`: {unknown('class', name, labels.classes)}")
        units = np.concatenate((split.train, split.validation))
        known = Labelled(units, labels.take(units).compact())
        groups = None if groups is None else np.unique(groups[units], return_inverse=True)[1]
        outer = cls(
            index, known, len(split.train), split.test, groups, None, class_weights, every_class
        )
        if inner_folds is None:
            return outer
        if len(units) < inner_folds:
            raise FairfoldError(f"{len(units)} items are too few for {inner_folds} `inner_folds`.")
        if groups is not None and groups.max() + 1 < inner_folds:
            raise FairfoldError(f"there are too few groups for {inner_folds} `inner_folds`.")
        rng = np.random.default_rng(outer.seed(seed, "inner folds"))
        parts = balanced_folds(known.labels.strata(), inner_folds, rng, groups, every_class)
        return replace(outer, parts=parts)

    def holdout(self) -> Fold:
        """Return the split's own training and validation parts."""
        return self._fold(*np.split(np.arange(len(self.known.units)), [self.training_size]))

    def inner(self) -> list[Fold]:
        """Return the folds on which models are selected."""
        if self.parts is None:
            return [self.holdout()]
        inside = (self.parts == part for part in np.unique(self.parts))
        return [self._fold(np.flatnonzero(~held), np.flatnonzero(held)) for held in inside]

    def whole(self) -> Fold:
        """Return a fold that trains on every known unit, the validation units included."""
        everything = np.arange(len(self.known.units))
        return self._fold(everything, everything[self.training_size :])

    def final_runs(self, runs: int, fresh: float | None, seed: int) -> Iterator[tuple[Fold, int]]:
        """Yield each final run's fold and seed. With `fresh`, each holds out a new such share."""
        for run in range(runs):
            if fresh is None:
                fold = self.holdout()
            else:
                rng = np.random.default_rng(self.seed(seed, "holdout", run))
                strata, groups = self.known.labels.strata(), self.groups
                fold = self._fold(*balanced_holdout(strata, fresh, rng, groups, self.every_class))
            yield fold, self.seed(seed, "final", run)

    def seed(self, study_seed: int, purpose: str, run: int = 0) -> int:
        """Return the seed for one purpose on this fold.

        Every grid point gets the same seed. So points differ by their settings and not by the order
        of batches, and those that differ only in when they stop can share a training.
        """
        return int(digest([study_seed, self.index, purpose, run])[:8], 16)

    def _fold(self, train: Array, validation: Array) -> Fold:
        units, labels = self.known.units, self.known.labels
        first, second = (Labelled(units[part], labels.take(part)) for part in (train, validation))
        return Fold(first, second, self._weights(first.labels))

    def _weights(self, training: Labels) -> tuple[float, ...] | None:
        if self.class_weights is None:
            return None
        if isinstance(self.class_weights, Mapping):
            return tuple(float(self.class_weights.get(name, 1)) for name in training.classes)
        counts = training.counts().values()
        share = len(training.codes) / sum(map(bool, counts))
        return tuple(share / count if count else 1.0 for count in counts)

    def to_json(self) -> Json:
        labels = self.known.labels.to_bundle()
        return {
            "index": self.index,
            **labels.meta,
            "training_size": self.training_size,
            "units": self.known.units.tolist(),
            **{name: _listed(array) for name, array in labels.arrays.items()},
            "test": self.test.tolist(),
            "groups": None if self.groups is None else self.groups.tolist(),
            "parts": None if self.parts is None else self.parts.tolist(),
            "class_weights": self.class_weights,
            "every_class": self.every_class,
        }

    @classmethod
    def from_json(cls, content: Json) -> Self:
        units, codes, offsets, test = (
            np.array(content[key], dtype=np.int64) for key in ("units", "codes", "offsets", "test")
        )
        groups, parts = (content[key] and np.array(content[key]) for key in ("groups", "parts"))
        arrays = {"codes": codes, "offsets": offsets}
        if "values" in content:
            arrays["values"] = np.array(content["values"], np.float64)
        known = Labelled(units, Labels.from_bundle(Bundle(arrays, content)))
        size, weights = content["training_size"], content["class_weights"]
        every_class = content.get("every_class", False)
        return cls(content["index"], known, size, test, groups, parts, weights, every_class)


def _listed(array: Array) -> list[Any]:
    """Return an array for JSON, with None in place of NaN."""
    return list(np.where(np.isnan(array), np.array(None), array).tolist())
