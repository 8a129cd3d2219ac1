"""An outer fold as training jobs get it: which units are for testing, but not their labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from fairfold.bundle import Array, Json
from fairfold.data.labels import Labels
from fairfold.protocol.learner import Fold, Labelled
from fairfold.protocol.splits import Split, holdout
from fairfold.store.keys import digest


@dataclass(frozen=True)
class OuterFold:
    index: int
    known: Labelled
    """The training units, then the validation units."""
    training_size: int
    test: Array

    @classmethod
    def cut(cls, index: int, split: Split, labels: Labels) -> Self:
        units = np.concatenate((split.train, split.validation))
        return cls(
            index, Labelled(units, labels.take(units).compact()), len(split.train), split.test
        )

    def holdout(self) -> Fold:
        """The cut on which models are selected."""
        return self._fold(*np.split(np.arange(len(self.known.units)), [self.training_size]))

    def final_runs(self, runs: int, fresh: float | None, seed: int) -> Iterator[tuple[Fold, int]]:
        """Each run's cut and seed. With `fresh`, each has a new holdout of that size."""
        for run in range(runs):
            fold = self.holdout()
            if fresh is not None:
                rng = np.random.default_rng(self.seed(seed, "holdout", run))
                fold = self._fold(*holdout(self.known.labels.strata(), fresh, rng))
            yield fold, self.seed(seed, "final", run)

    def seed(self, study_seed: int, purpose: str, run: int = 0) -> int:
        """Every grid point gets the same seed, so points differ by their settings and not by luck
        in the order of batches, and those that differ only in when they stop can share a run."""
        return int(digest([study_seed, self.index, purpose, run])[:8], 16)

    def _fold(self, train: Array, validation: Array) -> Fold:
        units, labels = self.known.units, self.known.labels
        return Fold(*(Labelled(units[part], labels.take(part)) for part in (train, validation)))

    def to_json(self) -> Json:
        return {
            "index": self.index,
            "classes": self.known.labels.classes,
            "training_size": self.training_size,
            "units": self.known.units.tolist(),
            "codes": self.known.labels.codes.tolist(),
            "offsets": self.known.labels.offsets.tolist(),
            "test": self.test.tolist(),
        }

    @classmethod
    def from_json(cls, content: Json) -> Self:
        units, codes, offsets, test = (
            np.array(content[key], dtype=np.int64) for key in ("units", "codes", "offsets", "test")
        )
        known = Labelled(units, Labels(tuple(content["classes"]), codes, offsets))
        return cls(content["index"], known, content["training_size"], test)
