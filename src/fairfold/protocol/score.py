"""Scoring: the one stage in which predictions meet test labels."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

import numpy as np

from fairfold.bundle import Array, Json
from fairfold.core.scoring import Metric
from fairfold.data.labels import Labels
from fairfold.data.ragged import owners_of
from fairfold.errors import FairfoldError
from fairfold.protocol.fold_check import shortfall
from fairfold.protocol.records import FoldResult, total
from fairfold.store.keys import digest
from fairfold.training.result import Status

PREDICTION_COLUMNS = ("fold", "run", "position", "id", "label", "predicted", "probability")


def score_cell(
    results: Sequence[FoldResult],
    labels: Labels,
    metrics: Mapping[str, Metric],
    seen: Sequence[Sequence[int]] | None,
) -> Json:
    """Score all the folds of a cell. `seen` has each fold's test units that duplicate others."""
    return {
        "oracle": results[0].oracle,
        "metrics": list(metrics),
        "splits": digest([sorted(result.test) for result in results]),
        "folds": [
            score_fold(result, labels, metrics, seen[result.fold] if seen else None)
            for result in results
        ],
    }


def score_fold(
    result: FoldResult,
    labels: Labels,
    metrics: Mapping[str, Metric],
    seen: Sequence[int] | None = None,
) -> Json:
    """Score one fold by each metric's mean over its final runs, provided that they all finished.

    The first metric is also taken on the test units that are not among those `seen` in training,
    unless they lack a class that it needs.
    """
    scores: dict[str, float | None] = dict.fromkeys(metrics)
    by_run: list[Json] = []
    unseen, test = None, np.array(result.test)
    if result.status is Status.OK:
        truth = labels.take(test)
        runs = list(_aligned_runs(result, truth))
        by_run = [
            {
                "scores": {name: metric(truth, run) for name, metric in metrics.items()},
                **{key: final.report.get(key) for key in ("epochs", "best_epoch")},
            }
            for run, final in zip(runs, result.runs, strict=True)
        ]
        scores = {name: fmean(run["scores"][name] for run in by_run) for name in metrics}
        if seen is not None and len(new := np.flatnonzero(~np.isin(test, seen))):
            name, first = next(iter(metrics.items()))
            if not shortfall(name, first, truth.take(new)):
                unseen = fmean(first(truth.take(new), run[new]) for run in runs)
    return {
        "fold": result.fold,
        "status": result.status,
        "chosen": result.chosen and vars(result.chosen),
        "search": vars(result.search),
        "tested": len(test),
        "untested": int(np.count_nonzero(np.diff(labels.offsets))) - len(test),
        "scores": scores,
        "runs": by_run,
        "unseen": unseen,
        "seconds": result.search.seconds + sum(run.own_seconds for run in result.runs),
        "cpu_seconds": total(
            [result.search.cpu_seconds, *(r.own_cpu_seconds for r in result.runs)]
        ),
        "record": next((run.record for run in result.runs), None),
    }


def predictions(result: FoldResult, labels: Labels, ids: Sequence[str]) -> Iterator[Json]:
    """Yield a row for each final run and test target, in the user's own labels."""
    test = np.array(result.test)
    truth = labels.take(test)
    for run, probabilities in enumerate(_aligned_runs(result, truth)):
        for unit, code, row in zip(
            test[owners_of(truth.offsets)], truth.codes, probabilities, strict=True
        ):
            label, predicted = labels.classes[code], labels.classes[row.argmax()]
            item = int(unit), ids[unit] if ids else None
            values = (result.fold, run, *item, label, predicted, round(float(row.max()), 6))
            yield dict(zip(PREDICTION_COLUMNS, values, strict=True))


def _aligned_runs(result: FoldResult, truth: Labels) -> Iterator[Array]:
    """Yield each run's probabilities for all classes. One that the fold never saw gets 0."""
    columns = [truth.classes.index(name) for name in result.classes]
    for run in result.runs:
        if len(run.probabilities) != len(truth.codes):
            raise FairfoldError(
                f"the learner made {len(run.probabilities)} predictions for the "
                f"{len(truth.codes)} test targets of fold {result.fold}."
            )
        probabilities = np.zeros((len(truth.codes), len(truth.classes)))
        probabilities[:, columns] = run.probabilities
        yield probabilities
