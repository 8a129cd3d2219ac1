"""How often the bootstrap of one split tells two equal models apart, and how long it takes.

In each trial both models predict a common signal plus noise of their own, of the same size. So any
difference between their scores is due to the test items.
"""

import time

import numpy as np

from fairfold.core.metrics import as_columns
from fairfold.core.scoring import METRICS
from fairfold.data.labels import Labels, TargetKind, Values
from fairfold.protocol.bootstrap import bootstrap
from fairfold.report.analysis import statistics

CASES = {
    "RMSE, 100 items": {"metric": "rmse", "items": 100},
    "Accuracy, 100 items": {"metric": "accuracy", "items": 100},
    "ROC-AUC, 200 items, 10% positive": {"metric": "roc_auc", "items": 200, "positive": 0.1},
    "ROC-AUC, 100 items, 5% positive": {"metric": "roc_auc", "items": 100, "positive": 0.05},
    "RMSE, 30 groups of 10": {"metric": "rmse", "items": 300, "group": 10},
    "The same, with the groups not given": {
        "metric": "rmse",
        "items": 300,
        "group": 10,
        "grouped": False,
    },
}


def rate(trials, metric, items, positive=0.5, group=1, grouped=True):
    """Return the share of trials with a significant difference. A group shares its noise."""
    alarms, score = 0, METRICS[metric]
    keys = np.arange(items) // (group if grouped else 1)
    for trial in range(trials):
        rng = np.random.default_rng(trial)
        shared, *own = rng.normal(size=(3, items // group)).repeat(group, axis=1)
        if metric == "rmse":
            truth = Values.of_rows(TargetKind.REGRESSION, ["y"], np.zeros(items))
            runs = [(shared + noise)[:, None] for noise in own]
        else:
            codes = (np.arange(items) < positive * items).astype(int)
            truth = Labels.of([[str(code)] for code in codes])
            runs = [as_columns(1 / (1 + np.exp(1 - 2 * codes + shared + noise))) for noise in own]
        one, other = (bootstrap(score, truth, [run], keys) for run in runs)
        difference = score(truth, runs[0]) - score(truth, runs[1])
        replicates = np.subtract(one["scores"], other["scores"])
        alarms += statistics.bootstrapped(difference, replicates, one["size"]).p < statistics.LEVEL
    return alarms / trials


def seconds(metric, items=4113, endpoints=12, seeds=10):
    """Return the CPU time of one cell's bootstrap."""
    rng, kind = np.random.default_rng(0), METRICS[metric].kinds[-1]
    rows = rng.random((items, endpoints))
    rows = rows if kind is TargetKind.REGRESSION else rows < 0.08
    rows = np.where(rng.random(rows.shape) < 0.17, np.nan, rows)
    truth = Values.of_rows(kind, [*map(str, range(endpoints))], rows)
    runs, start = list(rng.random((seeds, items, endpoints))), time.process_time()
    bootstrap(METRICS[metric], truth, runs, np.arange(items))
    return time.process_time() - start


if __name__ == "__main__":
    for name in ("roc_auc", "average_precision", "rmse"):
        print(f"{name}: {seconds(name):.1f} s", flush=True)
    print("| Case | Called different |\n|---|---|")
    for name, case in CASES.items():
        print(f"| {name} | {rate(1000, **case):.1%} |", flush=True)
