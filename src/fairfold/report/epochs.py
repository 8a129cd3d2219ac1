"""The scores of each epoch of a cell's trainings, from the store, and their table."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fairfold.bundle import Array, Json
from fairfold.report.result_rows import rounded_score
from fairfold.store.entries import Store
from fairfold.training.curves import Curves
from fairfold.training.result import Status

COLUMNS = (
    *("dataset", "features", "model", "fold", "run", "epoch"),
    *("training_loss", "validation_loss", "metric", "validation", "best"),
)


class Run(NamedTuple):
    """One training whose epochs a report shows."""

    fold: int
    number: int | None
    """Which final run it is, or None for the winner's training in model selection."""
    curves: Curves
    is_other_metric: bool
    """Whether its epochs were scored by another metric than the one that selects now."""
    remark: str
    """What tells that metric from a present one of the same name."""

    @property
    def metric_title(self) -> str:
        return f"{self.curves.metric.get('title', '')}{self.remark}"


def runs_of(cell: Json, store: Store) -> Iterator[Run]:
    """Yield the final runs of a cell's `scores.json`, if they have epochs.

    Final runs that trained on their validation part give way to the winner of model selection.
    """
    for fold in (fold for fold in cell["folds"] if fold["status"] == Status.OK):
        parts = [(None, fold["chosen"])] if fold.get("refitted") else enumerate(fold["runs"])
        for number, part in parts:
            if part.get("report", part).get("best_epoch") is None:
                continue
            if curves := Curves.of(store.follow({"address": part["record"]})):
                is_other = curves.metric.get("identity") != cell["identity"]["metric"]
                is_namesake = is_other and curves.metric.get("name") == cell["metrics"][0]
                remark = " (earlier code)" if is_namesake else ""
                yield Run(fold["fold"], number, curves, is_other, remark)


def rows(cells: Iterable[Json], store: Store) -> Iterator[Iterable[object]]:
    """Yield the `COLUMNS` of each epoch of each run. Epochs count from 1, as `best_epoch` does."""
    for cell in cells:
        names = [cell["names"][key] for key in COLUMNS[:3]]
        for run in runs_of(cell, store):
            curves, epochs = run.curves, len(run.curves.validation_loss)
            metric = None if curves.scores is None else curves.metric["name"] + run.remark
            columns = (_listed(column, epochs) for column in curves[:3])
            for epoch, (*losses, score) in enumerate(zip(*columns, strict=True), start=1):
                is_best = epoch == curves.best_epoch
                yield *names, run.fold, run.number, epoch, *losses, metric, score, is_best


def _listed(scores: Array | None, epochs: int) -> list[float | None]:
    """Return rounded scores, with None for those that are missing."""
    if scores is None:
        return [None] * epochs
    return [rounded_score(score) if math.isfinite(score) else None for score in scores.tolist()]
