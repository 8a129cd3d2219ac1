"""Intervals, sets and similarities, against brute force and by simulation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fairfold.data.labels import Labels, TargetKind, Values
from fairfold.export.columns import prediction_columns
from fairfold.export.conformal import Calibration, items_needed
from fairfold.export.similarity import nearest

CLASSES, NUMBERS, BINARY = TargetKind.CLASSIFICATION, TargetKind.REGRESSION, TargetKind.MULTILABEL
PERCENTS = st.sampled_from([50, 70, 80, 90, 95])


def conforms(error, errors, percent):
    """The definition: the p-value is above one minus the confidence."""
    return 100 * (sum(other >= error for other in errors) + 1) > (100 - percent) * (len(errors) + 1)


def of_errors(errors, similarities=None):
    truth = Values.of_rows(NUMBERS, ["y"], errors)
    return Calibration.of(truth, np.zeros((len(errors), 1)), similarities)


@given(st.lists(st.integers(-9, 9), min_size=1, max_size=40), PERCENTS)
def test_an_interval_holds_just_the_values_that_conform(errors, percent):
    [[half]] = of_errors(np.array(errors)).half_widths(percent / 100, 1, None)
    for value in np.arange(0, 12, 0.5):
        assert (value <= half) == conforms(value, np.abs(errors), percent)
    assert np.isinf(half) == (len(errors) < items_needed(percent / 100))


@given(st.integers(0, 999), st.integers(1, 60), PERCENTS)
def test_a_set_holds_just_the_classes_that_conform(seed, size, percent):
    rng = np.random.default_rng(seed)
    known, new = (rng.multinomial(8, [0.5, 0.3, 0.2], n) / 8 for n in (size, 20))
    codes = rng.choice(3, size, p=[0.7, 0.25, 0.05])
    calibration = Calibration.of(Labels(tuple("abc"), codes, np.arange(size + 1)), known)
    assert calibration.sets(CLASSES, new, percent / 100).tolist() == [
        [conforms(-row[c], -known[codes == c, c], percent) for c in range(3)] for row in new
    ]


@given(st.integers(0, 999), PERCENTS)
def test_each_binary_endpoint_is_calibrated_on_the_labels_that_it_has(seed, percent):
    rng = np.random.default_rng(seed)
    values = np.c_[rng.integers(2, size=50), rng.choice([0, 0, 1, np.nan], 50)]
    known, new = (rng.integers(9, size=(n, 2)) / 8 for n in (50, 20))
    calibration = Calibration.of(Values.of_rows(BINARY, "ab", values), known)
    assert calibration.sets(BINARY, new, percent / 100).tolist() == [
        [
            conforms(abs(label - row[e]), np.abs(label - known[values[:, e] == label, e]), percent)
            for e in range(2)
            for label in range(2)
        ]
        for row in new
    ]


@pytest.mark.parametrize("size", [9, 14, 60])
def test_intervals_cover_as_often_as_theory_says_even_with_few_items(size):
    errors = np.random.default_rng(0).standard_t(2, (3000, size + 20))
    halves = [of_errors(row[:size]).half_widths(0.9, 1, None)[0] for row in errors]
    expected = -(-9 * (size + 1) // 10) / (size + 1)
    assert np.mean(np.abs(errors[:, size:]) <= halves) == pytest.approx(expected, abs=0.007)


def test_bands_keep_the_coverage_where_new_molecules_are_less_similar():
    rng = np.random.default_rng(0)
    known, new = rng.beta(3, 2, 4000).round(2), rng.uniform(0.3, 0.5, 20_000)
    calibration = of_errors(rng.normal(0, 1.2 - known), known)
    errors = np.abs(rng.normal(0, 1.2 - new))[:, None]
    banded, pooled = (np.mean(errors <= calibration.half_widths(0.9, 1, s)) for s in ([0.4], None))
    assert np.mean(errors <= calibration.half_widths(0.9, len(new), new)) == pytest.approx(
        0.9, abs=0.02
    )
    assert pooled < 0.85 < banded


@pytest.mark.parametrize("confidence", [0.9, 0.999])
def test_no_band_is_too_small_though_similarities_tie(confidence):
    rng = np.random.default_rng(0)
    known = np.r_[np.ones(1500), rng.random(700), np.zeros(30)]
    calibration = of_errors(rng.normal(size=len(known)), known)
    assert np.isfinite(calibration.half_widths(confidence, 11, np.linspace(0, 1, 11))).all()


def test_a_rare_class_is_covered_as_often_as_a_common_one():
    rng = np.random.default_rng(0)
    codes = (rng.random(60_000) < 0.03).astype(int)
    chance = 1 / (1 + np.exp(3.5 - rng.normal(1.5 * codes - 0.75)))
    predicted, truth = np.c_[1 - chance, chance], Labels(("0", "1"), codes, np.arange(60_001))
    calibration = Calibration.of(truth.take(np.arange(30_000)), predicted[:30_000])
    sets = calibration.sets(CLASSES, predicted[30_000:], 0.9)
    for code in (0, 1):
        assert sets[codes[30_000:] == code, code].mean() == pytest.approx(0.9, abs=0.03)


def test_columns_never_show_an_empty_set_or_a_bound_that_is_not_known():
    assert prediction_columns(CLASSES, "ab", np.array([0.4, 0.6]), np.zeros(2, bool))["set"] == "b"
    sets = np.array([True, True, False, False])
    assert prediction_columns(BINARY, "ab", np.array([0.9, 0.2]), sets) == {
        "predicted_a": 1,
        "probability_a": 0.9,
        "set_a": "0|1",
        "predicted_b": 0,
        "probability_b": 0.2,
        "set_b": "0",
    }
    assert prediction_columns(NUMBERS, "ab", np.array([3e-9, 5]), np.array([1e-9, np.inf])) == {
        "predicted_a": 3e-9,
        "lower_a": 2e-9,
        "upper_a": 4e-9,
        "predicted_b": 5,
        "lower_b": None,
        "upper_b": None,
    }


def test_the_nearest_fingerprint_is_that_of_a_plain_search_over_several_blocks():
    rng = np.random.default_rng(0)
    new, known = rng.random((150, 30)) < 0.15, rng.random((40, 30)) < 0.15
    new[3] = known[5] = False
    table = np.array([[(a & b).sum() / max((a | b).sum(), 1) for b in known] for a in new])
    similarities, rows = nearest(*(sparse.csr_array(m, dtype=np.float32) for m in (new, known)))
    assert similarities.tolist() == table.max(axis=1).tolist()
    assert rows.tolist() == table.argmax(axis=1).tolist()
