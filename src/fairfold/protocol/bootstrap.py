"""The bootstrap over the test items of a single split.

The resamples depend on the test items alone. So all models get the same ones, and the differences
of their replicates are a paired bootstrap.
"""

from collections.abc import Callable, Iterator, Sequence
from statistics import fmean

import numpy as np

from fairfold.bundle import Array, Json
from fairfold.core import metrics
from fairfold.core.scoring import Metric
from fairfold.data.binary_classes import positive_code
from fairfold.data.labels import Labels, Values
from fairfold.data.ragged import owners_of, positions_of
from fairfold.errors import FairfoldError
from fairfold.store.keys import digest

RESAMPLES = 2000
FEWEST = 10
"""With fewer items or groups than this, resamples say little about other test sets."""
_BLOCK = 2**21
"""The most weights that are held at a time."""


def bootstrap(metric: Metric, truth: Labels, runs: Sequence[Array], keys: Array) -> Json | None:
    """Return the mean score of the `runs` on each resample of the units of `truth`.

    Units with equal `keys` are drawn together. A resample on which the metric is not defined is
    left out. The result is None if there are too few keys, or
    if most resamples are left out.
    """
    distinct, members = np.unique(keys, return_inverse=True)
    if len(distinct) < FEWEST:
        return None
    blocks = []
    for counts in draws(len(distinct), max(_BLOCK // len(truth.codes), 1)):
        blocks.append(resampled_scores(metric, truth, runs, counts[:, members]))
    scores = np.concatenate(blocks)
    defined = np.isfinite(scores)
    if 2 * defined.sum() < RESAMPLES:
        return None
    first = next(draws(len(distinct), 1)).tolist()  # Another numpy might draw differently.
    return {
        "drawn": "items" if len(distinct) == len(keys) else "groups",
        "size": len(distinct),
        "resamples": digest([distinct.tolist(), first, np.flatnonzero(defined).tolist()]),
        "undefined": int((~defined).sum()),
        "scores": [float(f"{score:.10g}") for score in scores[defined]],
    }


def draws(size: int, block: int) -> Iterator[Array]:
    """Yield how often each of `size` things is drawn, with a row for each of `block` resamples."""
    rng = np.random.default_rng(0)
    for start in range(0, RESAMPLES, block):
        rows = min(block, RESAMPLES - start)
        drawn = rng.integers(size, size=(rows, size)) + size * np.arange(rows)[:, None]
        yield np.bincount(drawn.ravel(), minlength=drawn.size).reshape(rows, size).astype(np.int32)


def resampled_scores(metric: Metric, truth: Labels, runs: Sequence[Array], counts: Array) -> Array:
    """Return the runs' mean score for each row of `counts`, or NaN where it is not defined.

    A row says how often each unit is drawn. As in any score, the mean over the endpoints leaves out
    those on which the metric is not defined.
    """
    if all(np.array_equal(run, runs[0]) for run in runs):
        runs = runs[:1]
    weights = np.ascontiguousarray(counts.T[owners_of(truth.offsets)])
    if metric.formula is metrics.accuracy and not isinstance(truth, Values):
        right = np.mean([run.argmax(axis=1) == truth.codes for run in runs], axis=0)
        return np.asarray(100 * (right @ weights) / weights.sum(axis=0))
    if (formula := _WEIGHTED.get(metric.formula)) is None:
        return np.array([_on_resample(metric, truth, runs, row) for row in counts])
    by_column = []
    with np.errstate(invalid="ignore"):
        for column, true, present in _columns(truth):
            own = weights[present]
            scores = [formula(true[present], run[present, column], own) for run in runs]
            by_column.append(np.mean(scores, axis=0))
        if not isinstance(truth, Values):
            return np.asarray(np.mean(by_column, axis=0))
        return np.asarray(np.nansum(by_column, axis=0) / np.isfinite(by_column).sum(axis=0))


def _on_resample(metric: Metric, truth: Labels, runs: Sequence[Array], counts: Array) -> float:
    """Return the runs' mean score on one resample, for a metric that takes no weights."""
    units = np.repeat(np.arange(len(truth)), counts)
    drawn, targets = truth.take(units), positions_of(truth.offsets, units)
    if metric.needs_variety and not isinstance(drawn, Values) and not all(drawn.counts().values()):
        return np.nan
    try:
        return fmean(metric(drawn, run[targets]) for run in runs)
    except FairfoldError:
        return np.nan


def _columns(truth: Labels) -> Iterator[tuple[int, Array, Array]]:
    """Yield each column of a prediction that is scored, its true values, and which are known."""
    if isinstance(truth, Values):
        for column, present in enumerate(truth.present.T):
            yield column, truth.values[:, column], present
    else:
        for code in (
            [positive_code(truth.classes)] if len(truth.classes) == 2 else range(len(truth.classes))
        ):
            yield code, truth.codes == code, np.ones(len(truth.codes), bool)


# Each of these takes `weights` with a row for each target and a column for each resample.


def _roc_auc(true: Array, predicted: Array, weights: Array) -> Array:
    positives, above, tied, negatives = _among_negatives(true, predicted, weights)
    beaten = (positives * (negatives - above - tied / 2)).sum(axis=0)
    return np.asarray(beaten / (positives.sum(axis=0) * negatives))


def _average_precision(true: Array, predicted: Array, weights: Array) -> Array:
    positives, above, tied, negatives = _among_negatives(true, predicted, weights)
    hits = positives.cumsum(axis=0)
    area = (positives * hits / np.maximum(hits + above + tied, 1)).sum(axis=0)
    return np.where(negatives > 0, area / positives.sum(axis=0), np.nan)


def _among_negatives(true: Array, predicted: Array, weights: Array) -> tuple[Array, ...]:
    """Return three weights for each score that a positive has, from the highest down, and a total.

    They are of the positives with that score, the negatives above it, and the negatives with it.
    The total is that of all negatives.
    """
    is_positive, keys = true == 1, -predicted
    levels = np.unique(keys[is_positive])
    left, right = (np.searchsorted(levels, keys, side) for side in ("left", "right"))
    positives = _sums(weights, np.where(is_positive, left, -1), len(levels))
    # An odd bin has the negatives at a level, and an even one those between two levels.
    negatives = _sums(weights, np.where(is_positive, -1, left + right), 2 * len(levels) + 1)
    running = negatives.cumsum(axis=0)
    return positives, running[:-1:2], negatives[1::2], running[-1]


def _sums(weights: Array, bins: Array, count: int) -> Array:
    """Return the sum of the rows in each of `count` bins. The bin -1 is left out."""
    order = np.argsort(bins)
    starts = np.searchsorted(bins[order], np.arange(count + 1))
    sums = np.zeros((count, weights.shape[1]))
    for number in np.flatnonzero(np.diff(starts)):
        sums[number] = weights[order[starts[number] : starts[number + 1]]].sum(0, np.int32)
    return sums


def _mean_absolute_error(true: Array, predicted: Array, weights: Array) -> Array:
    return np.asarray(np.abs(true - predicted) @ weights / weights.sum(axis=0))


def _root_mean_square_error(true: Array, predicted: Array, weights: Array) -> Array:
    return np.asarray(np.sqrt((true - predicted) ** 2 @ weights / weights.sum(axis=0)))


_WEIGHTED: dict[object, Callable[[Array, Array, Array], Array]] = {
    metrics.roc_auc: _roc_auc,
    metrics.positive_precision: _average_precision,
    metrics.mean_absolute_error: _mean_absolute_error,
    metrics.root_mean_square_error: _root_mean_square_error,
}
"""The formulas that score all resamples at once. Any other is called on each resample."""
