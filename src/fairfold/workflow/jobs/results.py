"""The stages after training: scores and tables."""

from itertools import chain
from pathlib import Path

from fairfold.protocol import predictions as predicting
from fairfold.protocol.fold_check import metrics_of
from fairfold.protocol.records import FoldResult
from fairfold.protocol.score import score_cell
from fairfold.report import epochs, result_rows
from fairfold.report.csvfile import csv_rows, write_csv
from fairfold.store.files import read_json, write_json, write_text
from fairfold.workflow.jobs.data import stored_labels
from fairfold.workflow.specs import ScoreSpec, TableSpec


def score(
    spec: ScoreSpec, reading: Path, audit: Path, finals: list[Path], out: Path, predictions: Path
) -> None:
    """Score a cell's final runs against the test labels, and write their predictions."""
    stored, metrics = stored_labels(spec, reading), metrics_of(spec.task, spec.metrics)
    labels, ids = stored.labels, stored.bundle.meta["ids"]
    contents = [read_json(path) for path in finals]
    results = [FoldResult.from_json(content) for content in contents]
    seen, resample = read_json(audit)["seen"], not spec.identity["is_smoke"]
    scored = score_cell(results, labels, metrics, seen, stored.groups, resample)
    rows = (row for result in results for row in predicting.predictions(result, labels, ids))
    write_csv(predictions, rows, first=predicting.PREDICTION_COLUMNS[labels.kind])
    write_json(out, {"names": contents[0]["names"], "identity": spec.identity, **scored})


def table(spec: TableSpec, parts: list[Path], out: Path) -> None:
    """Write one of the CSV tables of a study."""
    if spec.table == "epochs":  # It alone reads the store, and is too long to hold as rows.
        rows = epochs.rows(map(read_json, parts), spec.open_store())
        write_text(out, csv_rows(chain([epochs.COLUMNS], rows)))
    else:
        write_csv(out, result_rows.ROWS[spec.table](map(read_json, parts)))
