"""The audit of measurements and of binary endpoints."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from fairfold.cli.audit import audit_data, describe
from fairfold.data.feature_names import VALUE_SEPARATOR
from fairfold.data.labels import TargetKind, Values
from fairfold.protocol.audit_labels import best_score, conflicting_pairs
from fairfold.protocol.giveaways import giveaways


def test_a_worked_example_of_measurements():
    rows = ["CCO,1,100", "OCC,3,", "CCN,5,300", "CCC,7,500", "CCCC,4,100", "NCC,5,", "CO,10,900"]
    Path("m.csv").write_text("\n".join(["smiles,small,large", *rows]))
    Path("f.json").write_text(json.dumps({"train": [0, 2, 3], "valid": [4], "test": [1, 5, 6]}))
    keys = {"label": ["small", "large"], "task_type": "regression", "splits": "f.json"}
    found = audit_data("m.csv", None, keys)
    large = found["endpoints"]["large"]
    assert [large[key] for key in ("labels", "missing", "mean", "max")] == [5, 2, 380, 900]
    # The means outside the test part are 4.25 and 250.
    assert found["constant"]["mae"] == pytest.approx(((1.25 + 0.75 + 5.75) / 3 + 650) / 2)
    copies = found["copies"]["features"]
    assert (copies["pairs"], copies["conflicting_pairs"]) == (2, 1)
    assert [copies["ceiling"], copies["test_copies"]] == pytest.approx(
        [(2 / 7) ** 0.5 / 2, 200 / 3]
    )
    assert all(part in describe(found) for part in ("RMSE 0.267", "'large' varies 112 times"))


def test_conflicts_among_labels_with_gaps_equal_brute_force():
    rng = np.random.default_rng(0)
    rows = rng.choice([0, 1, np.nan], (80, 3), p=[0.6, 0.2, 0.2])
    labels = Values.of_rows(TargetKind.MULTILABEL, "abc", rows)
    first = rng.integers(12, size=len(labels.codes))
    expected = sum(
        a == b and any({x, y} == {0, 1} for x, y in zip(one, other, strict=True))
        for (a, one), (b, other) in combinations(zip(first, labels.values, strict=True), 2)
    )
    assert conflicting_pairs(first, labels) == expected > 0


def test_the_best_roc_auc_counts_half_for_duplicates_that_differ():
    labels = Values.of_rows(TargetKind.MULTILABEL, "a", np.array([1, 1, 0, 0]))
    assert best_score(np.array([0, 1, 1, 2]), labels) == 3.5 / 4


def test_giveaways_of_measurements_and_of_binary_endpoints():
    rng = np.random.default_rng(0)
    values, noise = rng.normal(size=(2, 200))
    kinds = rng.integers(6, size=200)
    columns = {
        "noise": noise,
        "good but fair": values + 0.5 * noise,
        "negated": 5 - values + 0.05 * noise,
        "in nanomolar": 10 ** (3 * values),
        **{f"batch{VALUE_SEPARATOR}{kind}": kinds == kind for kind in range(6)},
        **{f"id{VALUE_SEPARATOR}{unit}": np.arange(200) == unit for unit in range(200)},
    }
    table = sparse.csr_array(np.column_stack([*columns.values()]))

    def found(kind, *endpoints):
        rows = np.column_stack(endpoints).astype(float)
        rows[::7, 0] = np.nan
        return giveaways([*columns], table, Values.of_rows(kind, "ab"[: len(endpoints)], rows))

    assert found(TargetKind.REGRESSION, values) == ["negated", "in nanomolar"]
    assert found(TargetKind.REGRESSION, rng.normal(size=200), kinds + 0.1 * values) == ["batch"]
    assert found(TargetKind.MULTILABEL, rng.random(200) < 0.3, noise > 1) == ["noise"]
