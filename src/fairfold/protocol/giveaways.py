"""Finding single features that give a target away, as a copy of its column would."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fairfold.bundle import Array
from fairfold.core.metrics import spearman
from fairfold.data.feature_names import VALUE_SEPARATOR
from fairfold.data.labels import Labels, TargetKind, Values

_FEWEST = 10
"""With fewer units inside a class or outside it, a feature could separate them by chance."""
_ERRORS_LEFT = 0.05
"""A giveaway makes at most this share of the errors that a constant guess makes.

For measurements these are squared errors.
"""


def giveaways(names: Sequence[str], table: Any, labels: Labels) -> list[str]:
    """Return the features that alone tell a class from the rest, or all but decide an endpoint.

    `table` is a sparse matrix with a row for each unit, which has at most one target. The one-hot
    features of one column are also tried together.
    """
    table = table.tocsr()[np.flatnonzero(np.diff(labels.offsets))].tocsc()
    table.data = np.nan_to_num(table.data, nan=np.finfo(table.dtype).max)
    if not isinstance(labels, Values):
        return _giveaways(names, table, labels.codes)
    found = []
    for values, present in zip(labels.values.T, labels.present.T, strict=True):
        known = values[present]
        if len(known) >= 2 * _FEWEST and np.ptp(known):
            targets = known.astype(np.int64) if labels.kind is TargetKind.MULTILABEL else known
            found += _giveaways(names, table[np.flatnonzero(present)], targets)
    return list(dict.fromkeys(found))


def _giveaways(names: Sequence[str], table: Any, targets: Array) -> list[str]:
    """Return the giveaways of `targets`, which are class codes if they are integers."""
    are_classes = targets.dtype.kind == "i"
    decides, telling = (_decides, _separating) if are_classes else (_explains, _correlated)
    columns: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        if VALUE_SEPARATOR in name:
            columns.setdefault(name.partition(VALUE_SEPARATOR)[0], []).append(position)
    whole = [name for name, own in columns.items() if decides(table[:, own], targets)]
    single = (names[position] for position in telling(table, targets))
    return [*whole, *(name for name in single if name.partition(VALUE_SEPARATOR)[0] not in whole)]


def _separating(table: Any, codes: Array) -> Iterator[int]:
    """Yield the columns on which some threshold has one class on one side, and the rest beyond."""
    sizes = np.bincount(codes)
    smaller_side = np.minimum(sizes, len(codes) - sizes)
    allowed = np.where(smaller_side >= _FEWEST, _ERRORS_LEFT * smaller_side, -1)
    for column in np.flatnonzero(np.diff(table.indptr) >= _FEWEST):
        stored = slice(*table.indptr[column : column + 2])
        values, ranks = np.unique(np.append(table.data[stored], 0), return_inverse=True)
        tally = np.zeros((len(values), len(sizes)), np.int64)
        np.add.at(tally, (ranks[:-1], codes[table.indices[stored]]), 1)
        tally[ranks[-1]] += sizes - tally.sum(axis=0)  # The zeros, which are not stored.
        below = tally.cumsum(axis=0)
        errors = (sizes - below) + (below.sum(axis=1, keepdims=True) - below)
        if (np.minimum(errors, len(codes) - errors) <= allowed).any():
            yield int(column)


def _decides(one_hot: Any, codes: Array) -> bool:
    """Return whether a unit's commonest value has its class. A value seen once predicts nothing."""
    sizes = np.bincount(codes)
    if (guess_errors := len(codes) - sizes.max()) < _FEWEST:
        return False
    tally = np.zeros((one_hot.shape[1], len(sizes)), np.int64)
    np.add.at(tally, (np.ravel(one_hot.tocsr().argmax(axis=1)), codes), 1)
    right = tally.max(axis=1)
    return bool(len(codes) - right[right > 1].sum() <= _ERRORS_LEFT * guess_errors)


def _correlated(table: Any, values: Array) -> Iterator[int]:
    """Yield the columns from which a line predicts the values, or whose ranks predict theirs."""
    for column in np.flatnonzero(np.diff(table.indptr) >= _FEWEST):
        feature = table[:, [column]].toarray().ravel().astype(np.float64)
        if np.ptp(feature):
            linear = np.corrcoef(feature / abs(feature).max(), values)[0, 1]
            if 1 - max(linear**2, spearman(feature, values) ** 2) <= _ERRORS_LEFT:
                yield int(column)


def _explains(one_hot: Any, values: Array) -> bool:
    """Return whether the mean of the other units with a unit's commonest value predicts its own."""
    kinds, centred = np.ravel(one_hot.tocsr().argmax(axis=1)), values - values.mean()
    others = np.bincount(kinds)[kinds] - 1
    predicted = (np.bincount(kinds, centred)[kinds] - centred) / np.maximum(others, 1)
    return bool(((centred - predicted) ** 2).sum() <= _ERRORS_LEFT * (centred**2).sum())
