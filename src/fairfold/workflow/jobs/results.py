"""The stages after training: scores, tables and the summary."""

from pathlib import Path

from fairfold.bundle import Json
from fairfold.data.labels import Labels
from fairfold.protocol import score as scoring
from fairfold.protocol.registry import load_task
from fairfold.report import tables
from fairfold.report.csvfile import write_csv
from fairfold.report.summary import summarise
from fairfold.store.entries import Store
from fairfold.store.files import read_json, write_json, write_text


def score(spec: Json, reading: Path, finals: list[Path], out: Path, predictions: Path) -> None:
    stored = Store(Path(spec["store"])).follow(read_json(reading)["labels"]).load()
    labels, task = Labels.from_bundle(stored), load_task(spec["task"])
    metrics = {name: task.metric(name) for name in spec["metrics"]}
    folds = [read_json(path) for path in finals]
    scored = [scoring.score_fold(fold, labels, metrics) for fold in folds]
    rows = (row for fold in folds for row in scoring.predictions(fold, labels, stored.meta["ids"]))
    write_csv(predictions, rows, first=scoring.PREDICTION_COLUMNS)
    write_json(out, {"names": folds[0]["names"], "oracle": "oracle" in folds[0], "folds": scored})


def table(spec: Json, parts: list[Path], out: Path) -> None:
    write_csv(out, getattr(tables, spec["table"])(map(read_json, parts)))


def summary(spec: Json, scores: list[Path], descriptions: list[Path], out: Path) -> None:
    score_rows = list(tables.scores(map(read_json, scores)))
    dataset_rows = list(tables.datasets(map(read_json, descriptions)))
    write_text(out, summarise(spec["title"], score_rows, dataset_rows))
