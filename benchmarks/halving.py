"""Successive halving beside the full grid: the epochs of model selection, and the test scores.

python benchmarks/halving.py MUTAG gin --csv benchmarks/halving.csv

It takes the paper's grid, patience and three final runs, and adds a row for each fold and search
that the file does not have yet.
The full grid resumes the pruned trainings, but its count has all its epochs.
"""

import argparse
import csv
import os
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

from fairfold.core.epochs import training_key
from fairfold.core.metrics import accuracy
from fairfold.protocol.score import score_fold
from fairfold.runner.in_process import LoadedVariant
from fairfold.store.entries import Store, default_root
from fairfold.study.load import study_from

SOCIAL = {"features": "degree", "splits": "published"}


def fold_result(dataset, model, pruning, fold):
    """Return the epochs of one fold's selection, and its test accuracy."""
    data = SOCIAL if dataset.startswith("IMDB") else {}
    content = {"datasets": {dataset: data}, "models": {model: {"grid": "paper"}}}
    study = study_from(content | {"protocol": {"pruning": pruning}})
    [cell], protocol = study.cells, study.protocol
    loaded = LoadedVariant.of(Store(default_root()), study, cell.variant)
    experiment = loaded.experiments(cell)[fold]
    selection, epochs = experiment.select(cell.search), {}
    for trial in selection.trials:
        key = training_key(trial.point)
        epochs[key] = max(epochs.get(key, 0), trial.report["epochs"])
    result = experiment.retrain(
        selection, protocol.final_runs, study.fresh_validation(cell.variant)
    )
    score = score_fold(result, loaded.labels.labels, {"": accuracy})["scores"][""]
    return sum(epochs.values()), round(selection.chosen.validation, 2), round(score, 2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("model")
    parser.add_argument("--csv", type=Path, required=True)
    parser.add_argument("--full", type=int, default=10, help="Folds that also get the full grid.")
    given = parser.parse_args()
    with given.csv.open("a+", buffering=1, newline="") as file:
        file.seek(0)
        done = [row[:4] for row in csv.reader(file)]
        writer = csv.writer(file, lineterminator="\n")
        if not done:
            writer.writerow(["dataset", "model", "search", "fold", "epochs", "validation", "test"])
        for fold in range(10):
            for pruning in ("halving", None) if fold < given.full else ("halving",):
                case = [given.dataset, given.model, pruning or "full", str(fold)]
                if case not in done:
                    found = fold_result(given.dataset, given.model, pruning, fold)
                    writer.writerow([*case, *found])


if __name__ == "__main__":
    main()
