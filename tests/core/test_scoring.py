"""The metrics, against scikit-learn, scipy and OGB's evaluator."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sk

from fairfold.core.scoring import METRICS
from fairfold.data.labels import Labels, TargetKind, Values
from fairfold.errors import FairfoldError
from ogb_oracle import ogb_module

OF_NUMBERS = {
    "rmse": sk.root_mean_squared_error,
    "mae": sk.mean_absolute_error,
    "r2": sk.r2_score,
    "spearman": lambda true, predicted: stats.spearmanr(true, predicted).statistic,
}
OF_BINARY = {
    "roc_auc": sk.roc_auc_score,
    "average_precision": sk.average_precision_score,
    "mcc": lambda true, p: sk.matthews_corrcoef(true, p > 0.5),
    "accuracy": lambda true, p: 100 * sk.accuracy_score(true, p > 0.5),
    "balanced_accuracy": lambda true, p: 100 * sk.balanced_accuracy_score(true, p > 0.5),
    "macro_f1": lambda true, p: 100 * sk.f1_score(true, p > 0.5, average="macro"),
}


def example(kind, endpoints, seed):
    """Return labels with gaps and predictions with ties. Every row has a label."""
    rng = np.random.default_rng(seed)
    predicted = rng.random((80, endpoints)).round(1)
    true = (predicted + rng.normal(0, 0.4, predicted.shape)).round(1)
    true = true if kind == "regression" else (true > 0.7).astype(float)
    true[:, 1:][rng.random((80, endpoints - 1)) < 0.3] = np.nan
    return true, predicted


def values(kind, true):
    return Values.of_rows(TargetKind(kind), [f"e{n}" for n in range(true.shape[1])], true)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", [*OF_NUMBERS, *OF_BINARY])
def test_a_score_is_the_mean_over_the_endpoints_of_scikit_learns(name, seed):
    kind = "regression" if name in OF_NUMBERS else "multilabel"
    true, predicted = example(kind, 1 + 2 * seed, seed)
    oracle, present = (OF_NUMBERS | OF_BINARY)[name], ~np.isnan(true)
    expected = [oracle(t[k], p[k]) for t, p, k in zip(true.T, predicted.T, present.T, strict=True)]
    metric, truth = METRICS[name], values(kind, true)
    assert [*metric.by_endpoint(truth, predicted).values()] == pytest.approx(expected, abs=1e-12)
    assert metric(truth, predicted) == pytest.approx(np.mean(expected), abs=1e-12)


@pytest.mark.parametrize(
    ("dataset", "name"),
    [("ogbg-moltox21", "roc_auc"), ("ogbg-molmuv", "average_precision"), ("ogbg-molesol", "rmse")],
)
def test_scores_equal_ogbs_evaluator(dataset, name):
    evaluator = ogb_module("graphproppred.evaluate").Evaluator(dataset)
    kind = "regression" if name == "rmse" else "multilabel"
    true, predicted = example(kind, evaluator.num_tasks, 0)
    if kind == "multilabel":  # Endpoints with one class, or with no label, are left out.
        true[:, 3], true[:, 4], true[:, 5] = 0, 1, np.nan
    [expected] = evaluator.eval({"y_true": true, "y_pred": predicted}).values()
    assert METRICS[name](values(kind, true), predicted) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("classes", [2, 4])
def test_the_new_metrics_of_classes_equal_scikit_learns(classes):
    rng = np.random.default_rng(classes)
    codes, probabilities = rng.integers(classes, size=90), rng.dirichlet([1] * classes, 90).round(2)
    truth = Labels.of([[str(code)] for code in codes])
    scores = probabilities[:, 1] if classes == 2 else probabilities
    precision = sk.average_precision_score(codes if classes == 2 else np.eye(4)[codes], scores)
    assert METRICS["average_precision"](truth, probabilities) == pytest.approx(precision)
    correlation = sk.matthews_corrcoef(codes, probabilities.argmax(axis=1))
    assert METRICS["mcc"](truth, probabilities) == pytest.approx(correlation)


@pytest.mark.parametrize("name", METRICS)
def test_right_predictions_get_the_best_score_of_a_metrics_range(name):
    metric = METRICS[name]
    true, predicted = example(metric.kinds[-1], 2, 0)
    truth = values(metric.kinds[-1], true)
    best = metric.most if metric.higher_is_better else metric.least
    assert metric(truth, np.nan_to_num(true)) == pytest.approx(best)
    assert metric.least < metric(truth, predicted) < metric.most


def test_a_score_that_no_endpoint_defines_is_an_error():
    with pytest.raises(FairfoldError, match="needs an endpoint whose labels differ"):
        METRICS["roc_auc"](values("multilabel", np.zeros((5, 2))), np.full((5, 2), 0.3))


def test_roc_auc_tells_tiny_probabilities_apart():
    true, predicted = (
        np.array([[0.0], [0], [1], [1]]),
        np.array([[1e-30], [1e-25], [1e-20], [1e-18]]),
    )
    assert METRICS["roc_auc"](values("multilabel", true), predicted) == 1
