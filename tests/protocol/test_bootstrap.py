"""The bootstrap of one split, against scikit-learn, scipy and brute force."""

import runpy
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from fairfold import shipped
from fairfold.core.scoring import METRICS
from fairfold.data.labels import Labels, TargetKind, Values
from fairfold.protocol import bootstrap as resampling
from fairfold.protocol.bootstrap import bootstrap, resampled_scores
from fairfold.report.analysis import statistics

ORACLES = {
    "roc_auc": metrics.roc_auc_score,
    "average_precision": metrics.average_precision_score,
    "mcc": lambda true, predicted: metrics.matthews_corrcoef(true, predicted > 0.5),
    "rmse": metrics.root_mean_squared_error,
    "mae": metrics.mean_absolute_error,
    "r2": metrics.r2_score,
}


@pytest.mark.parametrize("name", ORACLES)
def test_resamples_with_gaps_ties_and_rare_positives_equal_scikit_learn(name):
    rng, metric, size = np.random.default_rng(0), METRICS[name], 30
    kind, rows = metric.kinds[-1], rng.random((size, 3))
    if kind is TargetKind.MULTILABEL:
        rows = np.column_stack((rows[:, 0] < 0.4, np.arange(size) == 1, np.zeros(size)))
    rows[::4, 0] = np.nan
    runs = list(rng.random((2, size, 3)).round(1))
    counts = rng.multinomial(size, np.ones(size) / size, 8)
    assert 0 < np.count_nonzero(counts[:, 1]) < len(counts)

    def brute_force(drawn):
        scores = []
        for column, true in enumerate(rows.T):
            known = drawn[~np.isnan(true[drawn])]
            if len(set(true[known])) > 1:
                scores += [ORACLES[name](true[known], run[known, column]) for run in runs]
        return np.mean(scores)

    expected = [brute_force(np.repeat(np.arange(size), row)) for row in counts]
    found = resampled_scores(metric, Values.of_rows(kind, "abc", rows), runs, counts)
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("name", ["roc_auc", "average_precision", "accuracy"])
@pytest.mark.parametrize("classes", ["ab", "abc"])
def test_weighted_formulas_for_classes_equal_the_metric_on_each_resample(name, classes):
    rng, metric = np.random.default_rng(1), METRICS[name]
    truth = Labels.of([["b"], *(rng.choice([*classes.replace("b", "")], 2) for _ in range(14))])
    runs = list(rng.dirichlet(np.ones(len(classes)), (2, len(truth.codes))))
    counts = rng.multinomial(15, np.ones(15) / 15, 40)
    plain = replace(metric, formula=lambda *arguments: metric.formula(*arguments))
    found, expected = (resampled_scores(m, truth, runs, counts) for m in (metric, plain))
    assert np.isnan(found).tolist() == ((counts[:, 0] == 0) & metric.needs_variety).tolist()
    assert found == pytest.approx(expected, nan_ok=True)


def test_intervals_and_standard_errors_agree_with_scipy():
    rng = np.random.default_rng(2)
    true, shared, *own = rng.normal(size=(4, 150))
    runs = [true + shared + size * noise for size, noise in zip((0.3, 0.5), own, strict=True)]
    truth = Values.of_rows(TargetKind.REGRESSION, ["y"], true)
    one, other = (
        np.array(bootstrap(METRICS["rmse"], truth, [run[:, None]], np.arange(150))["scores"])
        for run in runs
    )

    def scores(true, *runs, axis):
        first, second = (np.sqrt(((true - run) ** 2).mean(axis)) for run in runs)
        return np.array([first, first - second])

    theirs = stats.bootstrap((true, *runs), scores, paired=True, method="percentile", rng=rng)
    ends = [end[0] for end in theirs.confidence_interval]
    assert statistics.percentile_interval(one) == pytest.approx(ends, abs=0.01)
    variance = statistics.bootstrapped(0, one - other, 150).variance
    assert variance**0.5 == pytest.approx(theirs.standard_error[1], rel=0.05)


def test_blocks_change_nothing_and_too_little_data_gets_no_bootstrap(monkeypatch):
    truth = Labels.of([[name] for name in "a" * 19 + "b"])
    runs, auc = [np.random.default_rng(0).dirichlet([1, 1], 20)], METRICS["roc_auc"]
    found = bootstrap(auc, truth, runs, np.arange(20))
    assert found["undefined"] / resampling.RESAMPLES == pytest.approx(0.95**20, abs=0.03)
    monkeypatch.setattr(resampling, "_BLOCK", 20 * 300)
    assert bootstrap(auc, truth, runs, np.arange(20)) == found
    assert bootstrap(auc, truth, runs, np.arange(20) % 9) is None
    rare = Labels.of([[name] for name in "a" * 17 + "bcd"])
    assert bootstrap(auc, rare, [np.full((20, 4), 0.25)], np.arange(20)) is None


def test_equal_models_are_seldom_told_apart_unless_their_groups_are_ignored(monkeypatch):
    monkeypatch.setattr(resampling, "RESAMPLES", 100)
    rate = runpy.run_path(shipped.ROOT / "benchmarks/bootstrap.py")["rate"]
    assert 0.02 <= rate(200, "rmse", 150, group=5) <= 0.1
    assert rate(100, "rmse", 150, group=5, grouped=False) > 0.25
