"""The predictions of final runs, beside the test labels."""

from collections.abc import Iterator, Sequence

import numpy as np

from fairfold.bundle import Array, Json
from fairfold.data.labels import Labels, TargetKind, Values
from fairfold.data.ragged import owners_of
from fairfold.errors import FairfoldError
from fairfold.protocol.records import FoldResult

_ITEM = ("fold", "run", "position", "id")
PREDICTION_COLUMNS = {
    TargetKind.CLASSIFICATION: (*_ITEM, "label", "predicted", "probability"),
    TargetKind.MULTILABEL: (*_ITEM, "endpoint", "true", "predicted"),
    TargetKind.REGRESSION: (*_ITEM, "endpoint", "true", "predicted"),
}
_MOST_POINTS = 1000
"""The most predictions of one endpoint that are kept for a plot."""


def aligned_runs(result: FoldResult, truth: Labels) -> Iterator[Array]:
    """Yield each run's predictions in the columns of `truth`. A class that it never saw gets 0."""
    columns = [truth.classes.index(name) for name in result.classes]
    for run in result.runs:
        if len(run.probabilities) != len(truth.codes):
            raise FairfoldError(
                f"the learner made {len(run.probabilities)} predictions for the "
                f"{len(truth.codes)} test targets of fold {result.fold}."
            )
        aligned = np.zeros((len(truth.codes), len(truth.classes)))
        aligned[:, columns] = run.probabilities
        yield aligned


def predictions(result: FoldResult, labels: Labels, ids: Sequence[str]) -> Iterator[Json]:
    """Yield a row for each final run and test target, or for each of a target's endpoints."""
    test = np.array(result.test)
    truth, columns = labels.take(test), PREDICTION_COLUMNS[labels.kind]
    units = test[owners_of(truth.offsets)].tolist()
    for run, predicted in enumerate(aligned_runs(result, truth)):
        for target, *values in _beside_labels(truth, predicted):
            item = result.fold, run, units[target], ids[units[target]] if ids else None
            yield dict(zip(columns, (*item, *values), strict=True))


def _beside_labels(
    truth: Labels, predicted: Array
) -> Iterator[tuple[int, str, str | float | None, float]]:
    """Yield a target's position and the last three columns of each of its rows."""
    if not isinstance(truth, Values):
        for target, (code, row) in enumerate(zip(truth.codes, predicted, strict=True)):
            names = truth.classes[code], truth.classes[row.argmax()]
            yield target, *names, round(float(row.max()), 6)
        return
    number = int if truth.kind is TargetKind.MULTILABEL else float
    for target, rows in enumerate(zip(truth.values.tolist(), predicted.tolist(), strict=True)):
        for endpoint, true, value in zip(truth.classes, *rows, strict=True):
            yield target, endpoint, None if np.isnan(true) else number(true), float(f"{value:.8g}")


def sample_for_plot(results: Sequence[FoldResult], labels: Values) -> Json:
    """Return some true values of each endpoint, and what each fold's first run predicted for them.

    The sample depends on the folds alone, so all models show the same items. An item that several
    folds test counts once.
    """
    tested = np.concatenate([result.test for result in results])
    runs = (next(aligned_runs(r, labels.take(np.array(r.test)))) for r in results)
    truth, predicted = labels.take(tested), np.concatenate([*runs])
    _, once = np.unique(tested, return_index=True)
    once = np.random.default_rng(0).permutation(once)
    sample = {}
    for column, endpoint in enumerate(truth.classes):
        known = once[truth.present[once, column]]
        true, values = (
            [float(f"{value:.6g}") for value in table[known[:_MOST_POINTS], column]]
            for table in (truth.values, predicted)
        )
        sample[endpoint] = {"of": len(known), "true": true, "predicted": values}
    return sample
