"""The sample that `labelled` takes of measurements."""

import numpy as np
import pytest

from fairfold.data.labels import TargetKind, Values
from fairfold.protocol.splits import Split, subsampled

SPLIT = Split(np.arange(900), np.arange(900, 1000), np.arange(1000, 1200))
NUMBERS = np.random.default_rng(0).normal(size=1200)


def sample(size, seed, numbers=NUMBERS):
    return subsampled(SPLIT, Values.of_rows(TargetKind.REGRESSION, ["y"], numbers), size, seed)


@pytest.mark.parametrize("part", ["train", "validation"])
def test_a_small_sample_has_the_mean_of_its_part(part):
    means = [NUMBERS[getattr(sample(25, seed), part)].mean() for seed in range(400)]
    assert np.mean(means) == pytest.approx(NUMBERS[getattr(SPLIT, part)].mean(), abs=0.1)


def test_a_sample_holds_the_smaller_ones_and_ignores_the_test_labels():
    shifted = NUMBERS + 5 * np.isin(np.arange(1200), SPLIT.test)
    small, large = sample(25, 0), sample(60, 0, shifted)
    assert set(small.train) < set(large.train)
    assert set(small.validation) < set(large.validation)
