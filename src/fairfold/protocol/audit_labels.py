"""What the audit says of the labels, for classes and for endpoints."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from statistics import fmean

import numpy as np

from fairfold.bundle import Array, Json
from fairfold.core.scoring import METRICS, Metric
from fairfold.data.binary_classes import positive_code
from fairfold.data.labels import Labels, TargetKind, Values
from fairfold.errors import FairfoldError
from fairfold.protocol.splits import Split

CEILING_METRICS = {
    TargetKind.CLASSIFICATION: "accuracy",
    TargetKind.REGRESSION: "rmse",
    TargetKind.MULTILABEL: "roc_auc",
}
"""The metric of the best attainable score. For these, the best prediction is known exactly."""
_UNLIKE = 10


def balance(labels: Labels, folds: Sequence[Split], metrics: Mapping[str, Metric]) -> Json:
    """Describe the distribution of the labels, and how far any test fold departs from it."""
    shift = max(
        float(np.nanmax(abs(_shares(labels.take(fold.test), labels) - _shares(labels, labels))))
        for fold in folds
    )
    if not isinstance(labels, Values):
        return {
            "classes": len(labels.classes),
            "class_counts": labels.counts(),
            "majority": 100 * max(labels.counts().values()) / len(labels.codes),
            "imbalance": shift,
        }
    return {
        "kind": labels.kind,
        "classes": None,
        "majority": None,
        "endpoints": {name: _endpoint(labels, at) for at, name in enumerate(labels.classes)},
        "constant": dict(_constant_scores(metrics, labels, folds)),
        "imbalance": shift,
    }


def positive_class(labels: Labels, metrics: Mapping[str, Metric]) -> Iterator[str]:
    """Yield a note on which of two classes is the positive one, if that matters to a metric."""
    titles = [metric.title for metric in metrics.values() if metric.is_one_sided]
    if titles and labels.kind is TargetKind.CLASSIFICATION and len(labels.classes) == 2:
        name = labels.classes[positive_code(labels.classes)]
        yield f"the positive class of {' and '.join(titles)} is '{name}'"


def unlike_endpoints(labels: Labels, metrics: Mapping[str, Metric]) -> Iterator[str]:
    """Yield a note if the first metric averages errors over endpoints of very different spreads."""
    metric = next(iter(metrics.values()))
    if not isinstance(labels, Values) or metric.higher_is_better:
        return
    spreads = {name: s for name, s in zip(labels.classes, _spreads(labels), strict=True) if s}
    if labels.kind is TargetKind.REGRESSION and spreads:
        narrow, wide = (end(spreads, key=spreads.__getitem__) for end in (min, max))
        if (ratio := spreads[wide] / spreads[narrow]) >= _UNLIKE:
            yield (
                f"'{wide}' varies {ratio:,.0f} times as much as '{narrow}', and so dominates the "
                f"mean {metric.title}, whereas R² weighs the endpoints alike"
            )


def conflicting_pairs(first: Array, labels: Labels) -> int:
    """Count the pairs of duplicates whose labels differ. A missing label differs from none.

    `first` has a number for each target, which it shares with its duplicates.
    """
    rows = labels.values if isinstance(labels, Values) else labels.codes[:, None]
    is_whole = np.asarray(~np.isnan(rows).any(axis=1))
    count = pairs(first[is_whole]) - pairs(np.column_stack((first, rows))[is_whole])
    order = np.lexsort((is_whole, first))  # In each set, the rows with gaps come first.
    first, rows = first[order], rows[order]
    ends = np.searchsorted(first, first, "right")
    for row in np.flatnonzero(~is_whole[order] & (ends > np.arange(len(ends)) + 1)):
        count += int((abs(rows[row + 1 : ends[row]] - rows[row]) > 0).any(axis=1).sum())
    return count


def pairs(rows: Array) -> int:
    """Count the pairs of equal rows."""
    sizes = np.unique(rows, axis=0, return_counts=True)[1]
    return int((sizes * (sizes - 1) // 2).sum())


def best_score(first: Array, labels: Labels) -> float | None:
    """Return the best score of any model that predicts the same for targets with equal `first`.

    It predicts their commonest class or their mean. The result is None if it is not defined.
    """
    _, sets = np.unique(first, return_inverse=True)
    table = np.zeros((sets.max() + 1, len(labels.classes)))
    if not isinstance(labels, Values):
        np.add.at(table, (sets, labels.codes), 1)
        return 100 * int(table.max(axis=1).sum()) / len(labels.codes)
    counts, metric = np.zeros_like(table), METRICS[CEILING_METRICS[labels.kind]]
    np.add.at(table, sets, np.nan_to_num(labels.values))
    np.add.at(counts, sets, labels.present)
    # The mean of equal values can differ from them by round-off.
    means = (table / np.maximum(counts, 1))[sets]
    means = np.where(np.isclose(means, labels.values, rtol=1e-12, atol=0), labels.values, means)
    with suppress(FairfoldError):
        return metric(labels, means)
    return None


def _endpoint(labels: Values, column: int) -> Json:
    known = labels.values[labels.present[:, column], column]
    about: Json = {"labels": len(known), "missing": len(labels) - len(known)}
    if labels.kind is TargetKind.MULTILABEL:
        return about | {"positives": int(known.sum())}
    if not len(known):
        return about
    values = known.mean(), known.std(), known.min(), np.median(known), known.max()
    return about | dict(
        zip(("mean", "std", "min", "median", "max"), map(float, values), strict=True)
    )


def _constant_scores(
    metrics: Mapping[str, Metric], labels: Values, folds: Sequence[Split]
) -> Iterator[tuple[str, float]]:
    """Yield the mean test score of predicting the means of each fold's other items.

    A metric that cannot score a constant, such as a user's correlation, is left out.
    """
    cases = []
    for fold in folds:
        means = np.nan_to_num(_means(labels.take(np.append(fold.train, fold.validation))))
        truth = labels.take(fold.test)
        cases.append((truth, np.tile(means, (len(truth.codes), 1))))
    for name, metric in metrics.items():
        with suppress(FairfoldError):
            yield name, fmean(metric(*case) for case in cases)


def _means(labels: Values) -> Array:
    """Return each endpoint's mean, or NaN if it has no label."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(labels.values, axis=0) / labels.present.sum(axis=0))


def _spreads(labels: Values) -> Array:
    """Return each endpoint's standard deviation, or 0 if it has no label."""
    squares = np.nansum((labels.values - _means(labels)) ** 2, axis=0)
    return np.asarray(np.sqrt(squares / np.maximum(labels.present.sum(axis=0), 1)))


def _shares(part: Labels, whole: Labels) -> Array:
    """Return a part's percentage of each class or of positives.

    For measurements it is their mean, in percent of the standard deviation of the whole.
    """
    if not (isinstance(part, Values) and isinstance(whole, Values)):
        return np.array([100 * count / len(part.codes) for count in part.counts().values()])
    if part.kind is TargetKind.MULTILABEL:
        return 100 * _means(part)
    spread = _spreads(whole)
    return np.asarray(100 * _means(part) / np.where(spread > 0, spread, np.inf))
