"""A study's data and experiments in this process, for the commands that work outside the workflow.

It calls the same stages as the workflow's jobs, and so makes the same entries in the store.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from fairfold.core.branches import Branch
from fairfold.errors import FairfoldError
from fairfold.ingest.stages import Dataset, Reader, StoredLabels, build_dataset
from fairfold.protocol.experiment import Experiment
from fairfold.protocol.fold_check import FoldUse, checked_splits, metrics_of, need_every_class
from fairfold.protocol.folds import OuterFold
from fairfold.protocol.split_stage import make_splits, split_for_export
from fairfold.protocol.splits import Split
from fairfold.store.entries import Store
from fairfold.study.catalogue import catalogue
from fairfold.study.cells import Cell, DatasetConfig, Study, Variant
from fairfold.training.trainer import Trainer


@dataclass(frozen=True)
class LoadedVariant:
    """One variant of a study, read into the store."""

    store: Store
    study: Study
    variant: Variant
    dataset: Dataset
    labels: StoredLabels

    @classmethod
    def of(cls, store: Store, study: Study, variant: Variant) -> Self:
        data, customs = variant.data, catalogue().customary_features()
        reading = _reader(store, data).read(data.source)
        dataset = build_dataset(
            store, data.task, reading, variant.features, variant.vocabulary, customs
        )
        return cls(store, study, variant, dataset, StoredLabels(store, reading.labels))

    def splits(self) -> list[Split]:
        """Return the splits without checking them against the metrics, as the audit takes them."""
        variant, seed = self.variant, self.study.protocol.seed
        return make_splits(self.labels, variant.splits, variant.labelled, seed, self._every_class)

    @cached_property
    def folds(self) -> list[OuterFold]:
        """The outer folds. It is an error if a part of one does not suit a metric."""
        variant, count = self.variant, self.variant.folds
        try:
            splits = checked_splits(self.labels, variant.splits, self._use, variant.labelled, count)
        except FairfoldError as error:
            raise FairfoldError(f"{variant.name}: {error}") from None
        return [self._outer_fold(index, split) for index, split in enumerate(splits[:count])]

    def everything(self) -> OuterFold:
        """Return a fold that has all the labelled units to learn from, and none to test."""
        protocol, stored = self.study.protocol, self.labels
        split = split_for_export(stored, protocol.validation, protocol.seed, self._every_class)
        use = replace(self._use, final_runs=0)
        if fault := use.fault(-1, split, stored.labels, stored.groups):
            raise FairfoldError(
                f"on all of {self.variant.name}, {fault}. Try another `seed`, `validation` or "
                "`metric`."
            )
        return self._outer_fold(-1, split)

    def trainer(self, cell: Cell) -> Trainer:
        others = {
            parameter: {
                name: _reader(self.store, data).without_labels(data.source)
                for name, data in named.items()
            }
            for parameter, named in cell.others.items()
        }
        limits, device = self.study.protocol.limits, self.study.device
        metric = self.variant.metrics[0]
        return Trainer(
            self.store, self.dataset, cell.learner, limits, device, others, metric=metric
        )

    def experiments(self, cell: Cell, folds: list[OuterFold] | None = None) -> list[Experiment]:
        """Return the experiment of a cell on each outer fold, or on some other `folds`."""
        trainer, is_oracle = self.trainer(cell), Branch.ORACLE in cell.branches
        metric, seed = self.variant.metrics[0], self.study.protocol.seed
        return [
            Experiment(
                trainer,
                outer,
                metric,
                seed,
                self.labels.of(outer.test) if is_oracle else None,
                self.study.protocol.max_parameters,
            )
            for outer in folds or self.folds
        ]

    def _outer_fold(self, index: int, split: Split) -> OuterFold:
        labels, settings = self.labels, self.study.protocol.fold_settings
        settings |= {"every_class": self._every_class}
        return OuterFold.of(index, split, labels.labels, labels.groups, **settings)

    @cached_property
    def _use(self) -> FoldUse:
        metrics = metrics_of(self.variant.data.task, self.variant.metrics)
        return FoldUse(metrics, **self.study.fold_use(self.variant))

    @property
    def _every_class(self) -> bool:
        return need_every_class(self._use.metrics, self.labels.labels)


def _reader(store: Store, data: DatasetConfig) -> Reader:
    return Reader(store, data.task, data.options, data.published)
