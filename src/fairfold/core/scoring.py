"""The metrics, each with its direction, its range and the kinds of target that it scores."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np

from fairfold.bundle import Array
from fairfold.core import metrics
from fairfold.data.labels import Labels, TargetKind, Values
from fairfold.errors import FairfoldError
from fairfold.import_path import ImportPath

_CLASSES = (TargetKind.CLASSIFICATION, TargetKind.MULTILABEL)


@dataclass(frozen=True)
class Metric:
    """A score of predictions. With several endpoints it is the mean over those it is defined on."""

    formula: Callable[[Any, Array], float]
    """It takes class labels and their probabilities, or one endpoint's values and predictions."""
    title: str
    kinds: tuple[TargetKind, ...] = (TargetKind.CLASSIFICATION,)
    least: float = -math.inf
    most: float = math.inf
    higher_is_better: bool = True
    needs_variety: bool = False
    """Whether it needs every class among the labels, or for numbers two that differ."""
    reads_ranks: bool = False
    """Whether only the order of the predictions counts."""
    is_one_sided: bool = False
    """Whether it depends on which of two classes is the positive one."""

    def __call__(self, truth: Labels, predictions: Array) -> float:
        if not isinstance(truth, Values):
            return self.formula(truth, predictions)
        scores = [s for s in self.by_endpoint(truth, predictions).values() if s is not None]
        if not scores:
            raise FairfoldError(f"{self.title} needs an endpoint whose labels differ.")
        return fmean(scores)

    def by_endpoint(self, truth: Values, predictions: Array) -> dict[str, float | None]:
        """Score each endpoint on its labelled targets, or give None where that is not defined."""
        columns = zip(truth.classes, truth.values.T, truth.present.T, predictions.T, strict=True)
        return {
            name: self._on_endpoint(truth.kind, true[present], predicted[present])
            for name, true, present, predicted in columns
        }

    @property
    def sign(self) -> int:
        """The factor that makes a better score the greater one."""
        return 1 if self.higher_is_better else -1

    def turned(self, truth: Labels, predictions: Array) -> float:
        """Return the score times its `sign`."""
        return self.sign * self(truth, predictions)

    def _on_endpoint(self, kind: TargetKind, true: Array, predicted: Array) -> float | None:
        if len(np.unique(true)) < (2 if self.needs_variety else 1):
            return None
        if kind is TargetKind.REGRESSION:
            return self.formula(true, predicted.astype(np.float64))
        binary = Labels(metrics.BINARY_CLASSES, true.astype(np.int64), np.arange(len(true) + 1))
        chances = predicted.astype(np.float64)
        if self.reads_ranks:  # One minus a tiny probability is 1, which would tie them all.
            return self.formula(binary, np.column_stack((-chances, chances)))
        return self.formula(binary, metrics.as_columns(chances))


_of_classes = partial(Metric, kinds=_CLASSES, least=0, needs_variety=True)
_of_numbers = partial(Metric, kinds=(TargetKind.REGRESSION,))

METRICS = {
    "accuracy": _of_classes(metrics.accuracy, "accuracy", most=100, needs_variety=False),
    "roc_auc": _of_classes(metrics.roc_auc, "ROC-AUC", most=1, reads_ranks=True),
    "balanced_accuracy": _of_classes(metrics.balanced_accuracy, "balanced accuracy", most=100),
    "macro_f1": _of_classes(metrics.macro_f1, "macro F1", most=100),
    "average_precision": _of_classes(
        metrics.positive_precision, "average precision", most=1, is_one_sided=True
    ),
    "mcc": _of_classes(metrics.matthews, "MCC", least=-1, most=1),
    "rmse": _of_numbers(metrics.root_mean_square_error, "RMSE", least=0, higher_is_better=False),
    "mae": _of_numbers(metrics.mean_absolute_error, "MAE", least=0, higher_is_better=False),
    "r2": _of_numbers(metrics.r_squared, "R²", most=1, needs_variety=True),
    "spearman": _of_numbers(metrics.spearman, "Spearman's ρ", least=-1, most=1, needs_variety=True),
}
"""The metrics of whole graphs and of nodes."""

DEFAULT_METRICS = {
    TargetKind.REGRESSION: ("rmse", "mae", "r2"),
    TargetKind.MULTILABEL: ("roc_auc",),
}
"""The metrics of a study that names none. For classes, its task has them."""


def is_own_metric(reference: str) -> bool:
    """Return whether a reference is the import path of a user's function, which has its folders.

    Any other text is a name, such as a task's `recall@10` or `f1:macro`.
    """
    return '@[["' in reference


def metric_name(reference: str) -> str:
    """Return a metric's name in the tables. That of a user's is the name of the function."""
    return ImportPath.parse(reference).name if is_own_metric(reference) else reference


def as_metric(name: str, given: Callable[[Labels, Array], float]) -> Metric:
    """Return a task's metric with its direction and range. A plain function has no known range."""
    if isinstance(given, Metric):
        return given
    known = (metric for metric in METRICS.values() if metric.formula is given)
    return next(known, None) or Metric(given, name.replace("_", " "))
