"""`fairfold audit`: report a data set's labels, duplicates and train/test overlap."""

from collections.abc import Iterator
from itertools import starmap
from pathlib import Path
from tempfile import TemporaryDirectory

from fairfold.bundle import Json
from fairfold.cli.inspect import task_of
from fairfold.data.labels import TargetKind
from fairfold.protocol.audit import audit
from fairfold.protocol.audit_labels import CEILING_METRICS
from fairfold.protocol.fold_check import metrics_of
from fairfold.report.analysis.audit_tables import VIEWS, labels, part_sizes, titled_score
from fairfold.report.summary import aligned
from fairfold.runner.in_process import LoadedVariant
from fairfold.store.entries import Store, default_root
from fairfold.study.load import study_from
from fairfold.study.model_definitions import shipped_models

_ROWS = {
    "distinct": "distinct graphs",
    "pairs": "isomorphic pairs",
    "conflicting_pairs": "  with conflicting classes",
    "test_copies": "test graphs with a duplicate in training",
    "ceiling": "best accuracy without edge labels",
    "wl_ceiling": "  and of a 1-WL model",
    "undecided": "graphs too regular to compare",
}
_ROWS_OF_ENDPOINTS = {
    "conflicting_pairs": "  with labels that differ",
    "ceiling": "best score without edge labels",
}
_SHIFTS = {
    TargetKind.MULTILABEL: "{:.1f} points of each endpoint's share of positives",
    TargetKind.REGRESSION: "{:.1f}% of a standard deviation of each endpoint's mean",
}


def audit_data(data: str, task: str | None, keys: Json) -> Json:
    """Return the audit that a study of this one data set would make.

    `keys` are the data set's keys in such a study. A user's file leaves nothing in the store.
    """
    task, is_file = task or task_of(data), Path(data).expanduser().exists()
    section = {key: value for key, value in keys.items() if value is not None}
    datasets = {data: section | ({"path": data} if is_file else {})}
    models = shipped_models(task)
    model = max(models, key=lambda name: len(models[name].target_kinds))  # It is not trained.
    study = study_from({"task": task, "datasets": datasets, "models": [model]})
    with TemporaryDirectory() as scratch:
        store = Store(Path(scratch) if is_file else default_root())
        loaded = LoadedVariant.of(store, study, study.cells[0].variant)
        metrics = metrics_of(loaded.dataset.task, loaded.variant.metrics)
        found = audit(loaded.dataset, loaded.labels, loaded.splits(), metrics)
    kept = {key: value for key, value in found.items() if key not in ("seen", "digests")}
    return {"features": loaded.dataset.features_name, "folds": loaded.variant.folds, **kept}


def describe(found: Json) -> str:
    """Return an audit as tables for the terminal."""
    kind = TargetKind(found.get("kind", TargetKind.CLASSIFICATION))
    shift = "{:.1f} points of that balance"
    if kind is TargetKind.CLASSIFICATION:
        counts = "; ".join(f"{name}: {count:,}" for name, count in found["class_counts"].items())
        balance = [["classes", counts], ["majority", f"{found['majority']:.1f}%"]]
    else:
        scores = ", ".join(starmap(titled_score, found["constant"].items()))
        balance = [["task type", kind], ["constant predictor", scores]]
        shift = _SHIFTS[kind]
    facts = [
        ["items", f"{found['units']:,}"],
        *balance,
        ["features", found["features"]],
        ["folds", f"{found['folds']}, each within {shift.format(found['imbalance'])}"],
        *([["parts", part_sizes(found["parts"])]] if "parts" in found else []),
        *(["note", note] for note in found["notes"]),
    ]
    tables = [facts]
    if (endpoints := labels(found)).rows:
        tables.append([[name.lower() for name in endpoints.header], *map(list, endpoints.rows)])
    if views := found["copies"]:
        tables.append([["compared by", *(VIEWS[view] for view in views)], *_rows(views, kind)])
    return "\n\n".join(map(aligned, tables))


def _rows(views: Json, kind: TargetKind) -> Iterator[list[str]]:
    """Yield the rows of the table of duplicates, which has a column for each view."""
    has_classes, metric = kind is TargetKind.CLASSIFICATION, CEILING_METRICS[kind]
    for key, text in (_ROWS if has_classes else _ROWS | _ROWS_OF_ENDPOINTS).items():
        values = [view[key] for view in views.values()]
        if key.endswith("ceiling") and not has_classes:
            yield [text, *(titled_score(metric, value) for value in values)]
        elif key != "undecided" or any(values):
            yield [text, *(f"{v:,}" if isinstance(v, int) else f"{v:.1f}%" for v in values)]
