"""Intervals and tests for cross-validated scores, and for those of a single split.

The folds' training sets overlap, so their scores are correlated, and the usual standard error is
too small. Nadeau and Bengio (2003) give a mean of J folds the variance (1/J + test/training) s².
"""

import math
from collections.abc import Sequence
from statistics import fmean, variance
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, stdtr, stdtrit

from fairfold.bundle import Array

LEVEL = 0.05
"""The significance level of every test. Intervals have the confidence 1 − LEVEL."""


class Estimate(NamedTuple):
    """An estimated mean, or difference of means, that follows Student's t-distribution."""

    mean: float
    variance: float
    """The variance of the mean, and not that of a single score."""
    degrees_of_freedom: float
    unit: float = 1.0
    """The size of the scores if it is below 1. Much smaller differences are round-off."""

    @property
    def margin(self) -> float:
        """Half the width of the mean's confidence interval."""
        return float(stdtrit(self.degrees_of_freedom, 1 - LEVEL / 2)) * math.sqrt(self.variance)

    @property
    def p(self) -> float:
        """The two-sided p-value against a true mean of 0.

        If all the folds are equal, the t-test is undefined, and this is the sign test's p-value.
        """
        if self.variance <= 1e-20 * self.unit**2:
            return (
                1.0 if abs(self.mean) <= 1e-10 * self.unit else float(2**-self.degrees_of_freedom)
            )
        t = abs(self.mean) / math.sqrt(self.variance)
        return 2 * float(stdtr(self.degrees_of_freedom, -t))


def corrected(values: Sequence[float], test_train_ratio: float) -> Estimate:
    """Estimate the mean of two or more folds' values, with Nadeau and Bengio's variance.

    `test_train_ratio` is the number of a fold's test units over the number of its other units.
    """
    folds = len(values)
    of_mean = (1 / folds + test_train_ratio) * variance(values)
    return Estimate(fmean(values), of_mean, folds - 1, _unit(values))


def paired(one: Sequence[float], other: Sequence[float], test_train_ratio: float) -> Estimate:
    """Estimate the mean difference `one − other` from scores on the same folds."""
    differences = [a - b for a, b in zip(one, other, strict=True)]
    return corrected(differences, test_train_ratio)._replace(unit=_unit(one))


def bootstrapped(score: float, replicates: Array, size: int) -> Estimate:
    """Estimate a score from its values on resamples of `size` items or groups.

    Their variance is too small by the factor (size − 1) / size, which matters with few groups.
    """
    of_score = float(np.var(replicates, ddof=1)) * size / (size - 1)
    return Estimate(score, of_score, size - 1, _unit([score]))


def percentile_interval(replicates: Array) -> tuple[float, float]:
    """Return the range of the middle 95% of a score's values on resamples."""
    low, high = np.quantile(replicates, [LEVEL / 2, 1 - LEVEL / 2])
    return float(low), float(high)


def _unit(scores: Sequence[float]) -> float:
    return min(max(map(abs, scores)), 1) or 1


def unpaired(one: Estimate, other: Estimate) -> Estimate:
    """Estimate the difference `one − other` by Welch's method, for scores on different splits."""
    total = one.variance + other.variance
    parts = sum(side.variance**2 / side.degrees_of_freedom for side in (one, other))
    return Estimate(one.mean - other.mean, total, total**2 / parts if parts else 1, one.unit)


def holm(values: Sequence[float]) -> list[float]:
    """Adjust a family of p-values by Holm's step-down method, and return them in the same order."""
    adjusted, least = [0.0] * len(values), 0.0
    for rank, index in enumerate(sorted(range(len(values)), key=values.__getitem__)):
        adjusted[index] = least = min(max(least, (len(values) - rank) * values[index]), 1)
    return adjusted


class Ranking(NamedTuple):
    """The mean ranks of models across data sets, and their tests."""

    ranks: list[float]
    """Each model's mean rank. The best model on a data set has rank 1."""
    p: float
    """The p-value of Friedman's test, with the correction for ties."""
    critical_difference: float
    """The least significant difference of mean ranks by Nemenyi's test (Demšar 2006)."""


def friedman(scores: Array) -> Ranking:
    """Rank and test models, by `scores` that are best when high, with a row for each data set."""
    from scipy.stats import rankdata, studentized_range  # Slow, and few studies need them.

    datasets, models = scores.shape
    centred = rankdata(-scores, axis=1) - (models + 1) / 2
    total = (centred**2).sum()
    statistic = (models - 1) * (centred.sum(axis=0) ** 2).sum() / total if total else 0
    q = studentized_range.ppf(1 - LEVEL, models, np.inf) / math.sqrt(2)
    return Ranking(
        (centred.mean(axis=0) + (models + 1) / 2).tolist(),
        float(chdtrc(models - 1, statistic)),
        float(q * math.sqrt(models * (models + 1) / (6 * datasets))),
    )
