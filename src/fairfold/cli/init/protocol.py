"""Choosing the folds and the metric of a first study, so that its run passes the fold check."""

from collections.abc import Sequence

from fairfold.bundle import Json
from fairfold.cli.init.draft import Draft
from fairfold.core.registry import TASKS, load_task
from fairfold.core.scoring import DEFAULT_METRICS
from fairfold.core.task import Reading
from fairfold.data.labels import TargetKind
from fairfold.errors import FairfoldError
from fairfold.protocol.fold_check import FoldCheck, FoldUse, metrics_of
from fairfold.protocol.split_stage import Generated
from fairfold.runner.in_process import LoadedVariant
from fairfold.store.entries import Store, default_root
from fairfold.study.load import study_from
from fairfold.study.schema import Protocol

_FOLDS = 5
_HALVING_GRAPHS = 500
"""With fewer graphs, a run is mostly start-up, and halving would save a second or two."""


def suits_scaffolds(by_scaffold: Reading) -> bool:
    """Return whether molecules that are grouped by scaffold allow all folds and the best metric."""
    best = _metrics(by_scaffold, "graphs", are_molecules=True)[0]
    return _check(by_scaffold, "graphs", _FOLDS, best).passes()


def choose_protocol(draft: Draft, reading: Reading, are_molecules: bool) -> Json:
    """Return the protocol with the best metric that the data allows, and then the most folds."""
    metrics = _metrics(reading, draft.task, are_molecules)
    if draft.section.get("splits", "generated") in ("generated", "scaffold"):
        folds, metric = _folds_and_metric(reading, draft.task, metrics)
    else:
        folds, metric = None, _metric_for_given_splits(draft, metrics)
    # Only the graph models train by epochs.
    halving_pays = draft.task == "graphs" and len(reading.labels.codes) >= _HALVING_GRAPHS
    protocol = {"folds": folds, "final_runs": 1, "metric": metric}
    protocol["pruning"] = "halving" if halving_pays else None
    return {key: value for key, value in protocol.items() if value}


def _metrics(reading: Reading, task: str, are_molecules: bool) -> list[str | None]:
    """Return the metrics to try, the best first. None stands for those of a study that names none.

    The best is ROC-AUC for molecules, and balanced accuracy for other uneven classes.
    """
    if task not in ("graphs", "nodes") or reading.labels.kind is not TargetKind.CLASSIFICATION:
        return [None]
    counts = reading.labels.counts().values()
    pays = {"roc_auc": are_molecules, "balanced_accuracy": max(counts) > 3 * min(counts)}
    return [*(metric for metric in pays if pays[metric]), "accuracy"]


def _folds_and_metric(
    reading: Reading, task: str, metrics: Sequence[str | None]
) -> tuple[int, str | None]:
    choices = [
        (folds, metric)
        for metric in metrics
        for folds in range(_FOLDS, 1, -1)
        if metric != "roc_auc" or folds == _FOLDS
    ]
    for folds, metric in choices:
        if _check(reading, task, folds, metric).passes():
            return folds, metric
    try:
        _check(reading, task, *choices[-1]).require()
    except FairfoldError as error:
        raise FairfoldError(f"no study was written, since even two folds fail: {error}") from None
    return choices[-1]


def _metric_for_given_splits(draft: Draft, metrics: Sequence[str | None]) -> str | None:
    """Return the first metric that suits every part. The data is read into the store for that."""
    for metric in metrics:
        datasets = {draft.name: draft.section | {"metric": metric}}
        study = study_from({"task": draft.task, "datasets": datasets, "models": [*draft.models]})
        try:
            LoadedVariant.of(Store(default_root()), study, study.cells[0].variant).folds  # noqa: B018
        except FairfoldError as error:
            fault = error
        else:
            return metric
    raise FairfoldError(f"no study was written, since its split fails: {fault}")


def _check(reading: Reading, task: str, folds: int, metric: str | None) -> FoldCheck:
    """Return the check that a run of the written study would make."""
    protocol = Protocol(final_runs=1)
    defaults = DEFAULT_METRICS.get(reading.labels.kind) or [*load_task(TASKS[task]).metrics]
    metrics = metrics_of(TASKS[task], [metric] if metric else defaults)
    origin = Generated(folds, protocol.validation, protocol.seed)
    use = FoldUse(metrics, protocol.seed, None, protocol.final_runs, protocol.validation)
    return FoldCheck(reading.labels, reading.groups, origin, use)
