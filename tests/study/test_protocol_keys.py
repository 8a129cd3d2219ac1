"""Metrics, repeats, inner folds, class weights, random search and the naming of own code."""

import re
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as stock
from sklearn.utils.class_weight import compute_class_weight

from fairfold.code_digest.digests import code_digest
from fairfold.code_digest.sources import own_sources
from fairfold.core import metrics
from fairfold.data.labels import Labels
from fairfold.errors import FairfoldError
from fairfold.protocol import splits
from fairfold.protocol.folds import OuterFold
from fairfold.protocol.split_warnings import split_warnings
from fairfold.study.load import load_study
from fairfold.study.schema import Protocol


def study_of(models, dataset=None, **protocol):
    content = {"datasets": {"MUTAG": dataset}, "models": models, "protocol": protocol}
    Path("s.yaml").write_text(yaml.safe_dump(content))
    return load_study("s.yaml")


@pytest.mark.filterwarnings("ignore")
@given(st.integers(0, 10**6), st.integers(2, 4))
def test_metrics_are_those_of_scikit_learn(seed, classes):
    rng = np.random.default_rng(seed)
    codes = np.append([0, 1], rng.integers(classes, size=8))
    truth = Labels(tuple("abcd"[:classes]), codes, np.arange(11))
    chances = rng.integers(1, 4, (10, classes)).astype(float)  # With ties.
    best = chances.argmax(axis=1)
    areas = [stock.roc_auc_score(codes == c, chances[:, c]) for c in np.unique(codes)]
    assert [
        metric(truth, chances)
        for metric in (metrics.roc_auc, metrics.balanced_accuracy, metrics.macro_f1)
    ] == pytest.approx(
        [
            np.mean(areas),
            100 * stock.balanced_accuracy_score(codes, best),
            100 * stock.f1_score(codes, best, average="macro"),
        ]
    )


def test_roc_auc_of_one_class_is_refused():
    with pytest.raises(FairfoldError, match="needs two classes, and these are all 'a'"):
        metrics.roc_auc(Labels.of([["a"], ["a"]]), np.ones((2, 1)))


LABELS = Labels.of([["aab"[n % 3]] for n in range(120)])


def test_repeats_are_new_partitions_that_keep_the_first():
    once, thrice = (splits.generate(LABELS, 4, 0.1, 0, repeats=n) for n in (1, 3))
    assert [fold.to_json() for fold in once] == [fold.to_json() for fold in thrice[:4]]
    assert len({tuple(fold.test) for fold in thrice}) == 12
    assert np.bincount(np.concatenate([fold.test for fold in thrice])).tolist() == [3] * 120
    assert split_warnings(thrice, LABELS) == []


@pytest.mark.parametrize("groups", [None, np.arange(120) // 4])
def test_inner_folds_and_final_holdouts_keep_clear_of_the_test_and_of_groups(groups):
    split = splits.generate(LABELS, 4, 0.1, 0, groups)[0]
    cut = OuterFold.of(0, split, LABELS, groups, inner_folds=3, class_weights="balanced")
    outer = OuterFold.from_json(cut.to_json())
    held = np.concatenate([fold.validation.units for fold in outer.inner()])
    assert sorted([*held, *split.test]) == list(range(120))
    owner = np.arange(120) if groups is None else groups
    for fold in [*outer.inner(), *(fold for fold, _ in outer.final_runs(2, 0.1, 0))]:
        parts = [
            set(owner[units]) for units in (fold.train.units, fold.validation.units, split.test)
        ]
        assert sum(map(len, parts)) == len(set(owner)) == len(set.union(*parts))
        weights = compute_class_weight("balanced", classes=np.arange(2), y=fold.train.labels.codes)
        assert fold.weights == pytest.approx(weights)


def test_class_weights_by_name():
    split = splits.generate(LABELS, 4, 0.1, 0)[0]
    assert OuterFold.of(0, split, LABELS, class_weights={"b": 5}).holdout().weights == (1, 5)
    with pytest.raises(FairfoldError, match="unknown class 'B'"):
        OuterFold.of(0, split, LABELS, class_weights={"B": 5})


def test_random_search_gives_each_model_its_budget_and_a_larger_one_keeps_the_points():
    ranges = {"learning_rate": {"log": [1e-4, 1e-1]}, "hidden": {"uniform": [8, 64]}}
    models = {"gin": ranges, "dgcnn": {}, "morgan": {"grid": "small"}}
    few, many = (
        {cell.model: cell.grid.points() for cell in study_of(models, search=n).cells}
        for n in (5, 45)
    )
    assert {model: len(points) for model, points in few.items()} == {
        "dgcnn": 5,
        "gin": 5,
        "morgan": 2,
    }
    assert many["gin"][:5] == few["gin"]
    assert len({str(point) for point in many["dgcnn"]}) == 45
    rates = np.log10([point["learning_rate"] for point in many["gin"]])
    assert np.histogram(rates, [-4, -3, -2, -1])[0].min() >= 8
    assert {(p["hidden"] in range(8, 65), p["patience"]) for p in many["gin"]} == {(True, 500)}


@pytest.mark.parametrize(
    ("model", "dataset", "protocol", "message"),
    [
        ({"hidden": {"log": [8, 64]}}, {}, {}, "a range needs a search"),
        ({"dropout": {"log": [0, 0.5]}}, {}, {"search": 2}, "must lie above 0"),
        ({"hidden": {"log": [64, 8]}}, {}, {"search": 2}, "expected a rising range"),
        (
            {},
            {},
            {"metric": "auc"},
            "protocol.metric: unknown metric 'auc'. Did you mean 'roc_auc'",
        ),
        ({}, {}, {"class_weights": "yes"}, "expected `balanced` or weights"),
        ({}, {"splits": "scaffold", "group": "x"}, {}, "no other `group`"),
        ({"learner": "absent.py:Net"}, {}, {}, "there is no file"),
        ({"learner": "net.py"}, {}, {}, "expected `file.py:Class`"),
    ],
)
def test_faults_in_the_options(model, dataset, protocol, message):
    with pytest.raises(FairfoldError, match=re.escape(message)):
        study_of({"gin": model}, dataset, **protocol)


def test_own_code_counts_with_its_helpers_wherever_it_lies():
    def target(folder, helper):
        Path(folder, "pkg").mkdir(parents=True)
        Path(folder, "tools").mkdir()
        Path(folder, "pkg/__init__.py").touch()
        Path(folder, "pkg/net.py").write_text("from . import layers\nimport tools.more")
        Path(folder, "pkg/layers.py").touch()
        Path(folder, "tools/more.py").write_text(helper)
        return study_of({"m": {"learner": f"{folder}/pkg/net.py:Net"}}).cells[0].learner

    one, moved, edited = target("a", "x = 1"), target("b @:", "x = 1 # Same."), target("c", "x = 2")
    assert code_digest(one) == code_digest(moved) != code_digest(edited)
    assert set(own_sources(one)) == {"pkg", "pkg.net", "pkg.layers", "tools.more"}


@pytest.mark.parametrize("value", ["none", False])
def test_pruning_and_search_can_be_turned_off_in_words(value):
    assert Protocol(pruning=value, search=value) == Protocol(pruning=None, search=None)
