"""Scoring: the one stage in which predictions meet test labels."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

import numpy as np

from fairfold.bundle import Array, Json
from fairfold.data.labels import Labels
from fairfold.data.ragged import owners_of
from fairfold.errors import FairfoldError
from fairfold.protocol.task import Metric
from fairfold.protocol.trainer import Status

PREDICTION_COLUMNS = ("fold", "run", "position", "id", "label", "predicted", "probability")


def score_fold(final: Json, labels: Labels, metrics: Mapping[str, Metric]) -> Json:
    """Each metric's mean over the final runs of one fold; no score unless they all finished."""
    scores: dict[str, float | None] = dict.fromkeys(metrics)
    if final["status"] == Status.OK:
        truth = labels.take(np.array(final["test"]))
        runs = list(_aligned_runs(final, truth))
        scores = {name: fmean(m(truth, run) for run in runs) for name, m in metrics.items()}
    return {key: final[key] for key in ("fold", "status", "chosen")} | {"scores": scores}


def predictions(final: Json, labels: Labels, ids: Sequence[str]) -> Iterator[Json]:
    """A row for each final run and test target, in the user's own labels."""
    test = np.array(final["test"])
    truth = labels.take(test)
    for run, probabilities in enumerate(_aligned_runs(final, truth)):
        for unit, code, row in zip(
            test[owners_of(truth.offsets)], truth.codes, probabilities, strict=True
        ):
            label, predicted = labels.classes[code], labels.classes[row.argmax()]
            item = int(unit), ids[unit] if ids else None
            values = (final["fold"], run, *item, label, predicted, round(float(row.max()), 6))
            yield dict(zip(PREDICTION_COLUMNS, values, strict=True))


def _aligned_runs(final: Json, truth: Labels) -> Iterator[Array]:
    """A class that the fold never saw has no column of its own, and gets probability 0."""
    columns = [truth.classes.index(name) for name in final["classes"]]
    for run in final["runs"]:
        if len(run["probabilities"]) != len(truth.codes):
            raise FairfoldError(
                f"the learner made {len(run['probabilities'])} predictions for the "
                f"{len(truth.codes)} test targets of fold {final['fold']}."
            )
        probabilities = np.zeros((len(truth.codes), len(truth.classes)))
        probabilities[:, columns] = run["probabilities"]
        yield probabilities
