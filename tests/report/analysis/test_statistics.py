"""The statistics against SciPy and worked examples, and their rate of false positives."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fairfold.report.analysis import statistics
from fairfold.report.analysis.plots import cliques
from false_positives import rates


def draws(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape)


@given(st.integers(0, 10**6), st.integers(2, 30))
def test_without_the_correction_the_tests_are_those_of_scipy(seed, folds):
    one, other, fewer = draws(seed, folds), draws(seed + 1, folds), 3 * draws(seed + 2, 4)
    found, expected = statistics.paired(one, other, 0), stats.ttest_rel(one, other)
    assert found.p == pytest.approx(expected.pvalue)
    assert found.mean + found.margin == pytest.approx(expected.confidence_interval().high)
    apart = statistics.unpaired(statistics.corrected(one, 0), statistics.corrected(fewer, 0))
    assert apart.p == pytest.approx(stats.ttest_ind(one, fewer, equal_var=False).pvalue)


def test_the_correction_in_a_worked_example():
    """Differences of 1 to 5 have the mean 3 and the variance 2.5. With five folds the variance of
    their mean is (1/5 + 1/4) 2.5 = 1.125, so t = √8, with four degrees of freedom."""
    found = statistics.paired([71, 72, 73, 74, 75], [70] * 5, test_train_ratio=1 / 4)
    assert found[:3] == pytest.approx((3, 1.125, 4))
    assert found.p == pytest.approx(2 * stats.t.sf(8**0.5, 4))
    assert found.margin == pytest.approx(2.776 * 1.125**0.5, abs=1e-3)
    assert [statistics.corrected([value] * 3, 0.5).p for value in (0, 1)] == [1, 0.25]


def test_holm_in_a_worked_example():
    assert statistics.holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert statistics.holm([0.6, 0.7]) == [1, 1]


@pytest.mark.parametrize("seed", range(3))
def test_friedman_is_that_of_scipy_and_the_critical_difference_that_of_demsar(seed):
    scores = draws(seed, 14, 4).round()  # With ties.
    found = statistics.friedman(scores)
    assert found.p == pytest.approx(stats.friedmanchisquare(*scores.T).pvalue)
    assert found.ranks == pytest.approx(5 - stats.rankdata(scores, axis=1).mean(axis=0))
    assert found.critical_difference == pytest.approx(2.569 * (4 * 5 / (6 * 14)) ** 0.5, abs=1e-3)


def test_bars_join_the_widest_groups_and_all_models_unless_friedman_rejects():
    ranks = [1, 1.8, 2.5, 4.7]
    assert cliques(statistics.Ranking(ranks, 0.01, 1)) == [(1, 1.8), (1.8, 2.5)]
    assert cliques(statistics.Ranking(ranks, 0.2, 1)) == [(1, 4.7)]


def test_equal_learners_are_rarely_told_apart_though_the_plain_test_often_does():
    plain, corrected = rates("centroid", repeats=5, trials=200)
    assert corrected < 0.09
    assert plain > 0.3
