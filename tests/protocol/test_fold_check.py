"""Folds whose parts suit the metrics: mended where that is possible, and refused where not."""

import itertools
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairfold.cli.init import write_study
from fairfold.core import metrics
from fairfold.core.scoring import METRICS, as_metric
from fairfold.data.labels import Labels
from fairfold.errors import FairfoldError
from fairfold.protocol import splits
from fairfold.protocol.fold_check import FoldCheck, FoldUse, shortfall
from fairfold.protocol.records import FinalRun, FoldResult, SearchSummary
from fairfold.protocol.score import score_fold
from fairfold.protocol.split_stage import Generated
from fairfold.runner.in_process import LoadedVariant
from fairfold.store.entries import Store
from fairfold.study.load import load_study, study_from
from fairfold.tasks.names import f1
from fairfold.training.result import Status
from projects import Project

BALANCED = FoldUse({"balanced_accuracy": METRICS["balanced_accuracy"]}, 0, None, 3, 0.1)


def labels_of(classes):
    return Labels.of([[str(name)] for name in classes])


def write_network(classes, groups=None):
    Path("net").mkdir(exist_ok=True)
    columns = [range(len(classes)), classes, *([] if groups is None else [groups])]
    rows = [["id", "label", "group"][: len(columns)], *zip(*columns, strict=True)]
    Path("net/nodes.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    Path("net/edges.csv").write_text("source,target\n0,1\n")


def loaded(dataset=(), **protocol):
    datasets = {"net": {"path": "net", **dict(dataset)}}
    content = {"task": "nodes", "datasets": datasets, "models": ["local"], "protocol": protocol}
    study = study_from(content)
    return LoadedVariant.of(Store(Path("store")), study, study.cells[0].variant)


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 2)), min_size=8, max_size=20))
def test_grouped_folds_have_every_class_whenever_brute_force_finds_such_folds(units):
    groups, strata = np.array([(0, 0), (1, 1), (2, 2), *units]).T

    def is_complete(parts):
        return len(set(zip(parts, strata, strict=True))) == 9

    drawn = splits.assign_folds(strata, 3, np.random.default_rng(0), groups)
    found = splits.balanced_folds(strata, 3, np.random.default_rng(0), groups, every_class=True)
    possible = (np.array(homes)[groups] for homes in itertools.product(range(3), repeat=6))
    assert is_complete(found) == any(map(is_complete, possible))
    assert len(set(zip(groups, found, strict=True))) == len(set(groups))
    assert not is_complete(drawn) or (found == drawn).all()


def test_mending_one_holdout_leaves_the_sound_folds_as_they_were_drawn():
    groups = np.arange(200) // 2
    labels, rng = labels_of(np.arange(200) % 2), np.random.default_rng(0)
    parts, kept = splits.assign_folds(labels.codes, 10, rng, groups), []
    drawn = []
    for fold in range(10):
        rest = np.flatnonzero(parts != fold)
        drawn.append(rest[splits.holdout(labels.codes[rest], 0.1, rng, groups[rest])[1]])
    # With a class in every group there is nothing to mend.
    mixed = splits.generate(labels, 10, 0.1, 0, groups, every_class=True)
    assert [fold.validation.tolist() for fold in mixed] == [part.tolist() for part in drawn]
    rare = [np.unique(groups[parts == fold])[:2] for fold in range(10)]
    labels = labels_of(np.isin(groups, rare))
    for fold, before in zip(splits.generate(labels, 10, 0.1, 0, groups), drawn, strict=True):
        assert np.ptp(labels.codes[fold.validation])
        if np.ptp(labels.codes[before]):
            kept.append(fold.validation.tolist() == before.tolist())
    assert 0 < len(kept) < 10
    assert all(kept)


@pytest.mark.parametrize("grouped", [True, False])
@pytest.mark.parametrize(("inner_folds", "labelled"), [(None, None), (3, None), (None, 12)])
def test_a_constant_model_scores_a_third_on_every_part(grouped, inner_folds, labelled):
    groups = np.arange(180) // 2
    classes = np.select([groups % 18 == 0, groups % 18 == 1], ["a", "b"], "c")
    write_network(classes, groups if grouped else None)
    settings = {"folds": 5, "inner_folds": inner_folds, "metric": "balanced_accuracy"}
    variant = loaded({"labelled": labelled} if labelled else {}, **settings)
    labels = variant.labels.labels
    for outer in [*variant.folds, variant.everything()]:
        folds = [*outer.inner(), *(fold for fold, _ in outer.final_runs(3, 0.1, 0))]
        parts = [part.units for fold in folds for part in (fold.train, fold.validation)]
        for units in filter(len, [outer.test, *parts]):
            constant = np.tile([0, 0, 1], (len(units), 1))
            assert metrics.balanced_accuracy(labels.take(units), constant) == pytest.approx(100 / 3)
        assert not grouped or set(groups[outer.test]).isdisjoint(groups[outer.known.units])


@pytest.mark.parametrize("metric", ["balanced_accuracy", "macro_f1", "roc_auc"])
def test_a_refusal_advises_changes_that_work(metric):
    groups = np.arange(120) // 6
    write_network(np.where(groups < 3, "rare", groups % 2), groups)
    with pytest.raises(FairfoldError) as refusal:
        assert loaded(folds=5, metric=["accuracy", metric]).folds
    for part in ("test part has no target of class 'rare'", "`folds: 3`", "`group: false`"):
        assert part in str(refusal.value)
    assert len(loaded(folds=3, metric=metric).folds) == 3
    assert len(loaded({"group": False}, folds=5, metric=metric).folds) == 5
    assert len(loaded(folds=5, metric="accuracy").folds) == 5


def test_each_part_of_a_split_file_is_checked_only_where_it_is_used():
    labels = labels_of("aabbaaab")
    split = splits.Split(np.arange(4), np.array([4, 5]), np.array([6, 7]))
    with pytest.raises(FairfoldError, match="fold 0, the validation part has no target of class"):
        FoldCheck(labels, None, [split], BALANCED).require()
    inner = replace(BALANCED, inner_folds=2)
    assert FoldCheck(labels, None, [split], inner).passes()
    with pytest.raises(FairfoldError, match="validation part of final run 0"):
        FoldCheck(labels, None, [split], replace(inner, fresh_validation=None)).require()
    with pytest.raises(FairfoldError, match=r"of inner fold \d .* `inner_folds: 2`"):
        FoldCheck(labels, None, [split], replace(inner, inner_folds=3)).require()


def test_a_sample_that_is_too_small_is_refused():
    check = FoldCheck(labels_of("abc" * 30), None, Generated(3, 0.1, 0), BALANCED, labelled=4)
    with pytest.raises(FairfoldError, match="`labelled: 8`"):
        check.require()


def test_metrics_without_a_true_target():
    atoms = Labels.of([["false", "false"], ["false", "true"]])
    words = Labels.of([["O", "O"], ["B-x", "O"], ["B-y", "I-y"]])
    for function, labels in ((metrics.average_precision, atoms), (f1, words)):
        metric = as_metric("m", function)
        assert "the same for any prediction" in shortfall("m", metric, labels.take(np.array([0])))
        assert shortfall("m", metric, labels.take(np.array([1]))) is None
    assert shortfall("m", as_metric("m", metrics.log_likelihood), atoms.take(np.array([0]))) is None


def test_no_unseen_score_from_items_that_lack_a_class():
    run = FinalRun(Status.OK, 0, 0, {}, "", [[1, 0]] * 3)
    final = FoldResult(0, Status.OK, None, SearchSummary(1, 0, {}), "ab", [0, 1, 2], [run])
    scored = [score_fold(final, labels_of("aab"), BALANCED.metrics, seen) for seen in ([2], [0])]
    assert [fold["unseen"] for fold in scored] == [None, 50]


@pytest.mark.parametrize(
    ("rare_groups", "expected"), [(1, (5, "accuracy")), (3, (3, "balanced_accuracy"))]
)
def test_init_writes_a_study_that_passes(rare_groups, expected):
    groups = np.arange(120) // 6
    write_network(groups < rare_groups, groups)
    study = load_study(str(write_study("net", {}, None, None)))
    variant = study.cells[0].variant
    folds = LoadedVariant.of(Store(Path("store")), study, variant).folds
    assert (len(folds), variant.metrics[0]) == expected


def test_a_bad_last_fold_stops_the_workflow_before_any_work_of_a_learner(tmp_path):
    write_network("ab" * 3 + "aa")
    good = {"test": [0, 1], "model_selection": [{"train": [2, 3], "validation": [4, 5]}]}
    Path("f.json").write_text(json.dumps([good, good | {"test": [6, 7]}]))
    project = Project(tmp_path)
    project.write_study(
        task="nodes",
        datasets={"net": {"path": "net", "splits": "f.json"}},
        models={"constant": {"learner": "toys:Prior"}},
        protocol={"metric": "balanced_accuracy"},
    )
    output = project.run("--keep-going", succeeds=False)
    assert "in fold 1, the test part has no target of class 'b'" in output
    assert not list(project.results.glob("cells/**/*.json"))
