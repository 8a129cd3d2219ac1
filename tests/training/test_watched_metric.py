"""`stop_on: metric` in a study, and what the keys of networks hold of metrics and of values."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from fairfold.cli.check import check
from fairfold.errors import FairfoldError
from fairfold.protocol.folds import OuterFold
from fairfold.runner.in_process import LoadedVariant
from fairfold.store.entries import Store
from fairfold.study.load import study_from
from molecules import RINGS

STORE = Store(Path("store"))
SMILES = [start + ring for start in ("", "N", "OCC", "ClCCC") for ring in RINGS]
LABELS = {"classification": "a", "multilabel": ["a", "b"], "regression": ["x", "y"]}
BASELINE = {"learner": "baseline", "grid": "small", "hidden": 8, "batch_size": 8, "epochs": 12}
BASELINE |= {"learning_rate": 0.05}


def content_of(kind, model, others=None, **protocol):
    rng = np.random.default_rng(0)
    rows = [
        f"{smiles},{int(n // 32 == (rng.random() < 0.8))},{n % 2 if n % 5 else ''},"
        f"{len(smiles) + rng.normal()},{rng.normal() if n % 3 else ''}"
        for n, smiles in enumerate(SMILES)
    ]
    Path("m.csv").write_text("\n".join(["smiles,a,b,x,y", *rows]))
    return {
        "datasets": {"m": {"path": "m.csv", "label": LABELS[kind], "task_type": kind}},
        "models": {"m": model, **(others or {})},
        "protocol": {"folds": 2, "validation": 0.4, "final_runs": 1} | protocol,
    }


def cell_of(*arguments, store=STORE, **protocol):
    """Return the first model's cell, its experiment on the first fold, and the loaded data."""
    study = study_from(content_of(*arguments, **protocol))
    loaded = LoadedVariant.of(store, study, study.cells[0].variant)
    return study.cells[0], loaded.experiments(study.cells[0])[0], loaded


def records(*arguments, **protocol):
    cell, experiment, _ = cell_of(*arguments, **protocol)
    return [trial.record for trial in experiment.select(cell.search).trials]


@pytest.mark.parametrize("kind", LABELS)
def test_a_shipped_grid_stops_on_the_metric_where_there_are_no_classes(kind):
    [cell] = study_from(content_of(kind, {"learner": "gin"})).cells
    second = "accuracy" if kind == "classification" else "metric"
    assert (cell.grid.values("stop_on"), cell.grid.size) == (["loss", second], 64)


@pytest.mark.parametrize("learner", ["gin", "own_models:Gine"])
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"stop_on": ["loss", "accuracy"]}, "a regression has no accuracy"),
        ({"stop_on": "last", "patience": 3}, "`patience` has no effect"),
    ],
)
def test_a_rule_that_cannot_apply_is_refused_on_loading(learner, settings, message):
    with pytest.raises(FairfoldError, match=message):
        study_from(content_of("regression", {"learner": learner} | settings))


@pytest.mark.parametrize(
    ("kind", "metrics"), [("classification", ["mcc", "roc_auc"]), ("regression", ["rmse", "r2"])]
)
def test_the_metric_is_in_the_key_only_of_a_point_that_watches_it(kind, metrics):
    model = BASELINE | {"stop_on": ["loss", "metric"]}
    one, other = (records(kind, model, metric=[metric]) for metric in metrics)
    assert [a == b for a, b in zip(one, other, strict=True)] == [True, False]


def test_a_scheduler_puts_the_metric_into_the_key_only_if_it_watches_it():
    schedulers = ["CosineAnnealingLR(T_max=2)", "ReduceLROnPlateau(mode='max')"]
    model = {"learner": "own_models:ByParts", "epochs": 1, "scheduler": schedulers}
    one, other = (records("classification", model, metric=[name]) for name in ("mcc", "roc_auc"))
    assert one == other
    model["learner"] = "own_models:Gine"
    one, other = (records("regression", model, metric=[name]) for name in ("rmse", "mae"))
    assert [a == b for a, b in zip(one, other, strict=True)] == [True, False]


def test_a_users_error_is_minimised_and_its_code_is_in_the_key():
    found = []
    for name, summary in [("worst", "max"), ("typical", "mean")]:
        Path(f"{name}.py").write_text(f"def error(y, p):\n    return abs(y - p).{summary}()\n")
        cell, experiment, _ = cell_of(
            "regression", BASELINE | {"stop_on": "metric"}, metric=[f"{name}.py:error"]
        )
        [trial] = experiment.select(cell.search).trials
        curve = STORE.follow({"address": trial.record}).array("report.curve")
        assert trial.validation == pytest.approx(-curve[:, -1].max(), rel=1e-5)
        assert trial.validation < -curve[:, -1].min()
        found.append(trial.record)
    assert found[0] != found[1]


def test_halving_resumes_to_the_result_of_an_unpruned_training():
    model = BASELINE | {"hidden": [2, 3, 4, 5], "epochs": 20}
    cell, experiment, _ = cell_of("regression", model, pruning="halving")
    pruned = experiment.select(cell.search)
    assert sum(trial.status == "pruned" for trial in pruned.trials) == 6
    _, whole, _ = cell_of("regression", model, store=Store(Path("other")))
    for trial in (trial for trial in pruned.trials if trial.status == "ok"):
        [alone] = whole.evaluate([trial.point])
        assert (alone.validation, alone.report) == (trial.validation, trial.report)
        ours = STORE.follow({"address": trial.record}).load().arrays
        np.testing.assert_equal(
            ours, whole.trainer.store.follow({"address": alone.record}).load().arrays
        )


def test_a_member_of_an_ensemble_gets_the_metric_in_its_search_and_in_its_fits():
    others = {"net": BASELINE | {"stop_on": ["metric"], "hidden": [4, 8]}}
    arguments = "classification", {"learner": "ensemble", "members": ["net"]}, others
    cell, experiment, _ = cell_of(*arguments, metric=["roc_auc"])
    assert experiment.select(cell.search).status == "ok"


@pytest.mark.parametrize("kind", ["regression", "multilabel"])
def test_test_labels_reach_no_key_and_no_prediction_but_a_training_label_does(kind):
    cell, _, loaded = cell_of(kind, BASELINE)
    labels, split = loaded.labels.labels, loaded.splits()[0]

    def final_run(units, value, store):
        values = labels.values.copy()
        values[units, 0] = value
        _, fresh, _ = cell_of(kind, BASELINE, store=Store(Path(store)))
        fresh = replace(fresh, outer=OuterFold.of(0, split, replace(labels, values=values)))
        [run] = fresh.retrain(fresh.select(cell.search), 1, None).runs
        return run.record, run.probabilities

    low, high = (0.2, 0.7) if kind == "regression" else (0, 1)
    assert final_run(split.test, low, "a") == final_run(split.test, high, "b")
    one, other = (final_run(split.train[0], value, "a") for value in (low, high))
    assert one[0] != other[0]
    assert one[1] != other[1]


@pytest.mark.parametrize("kind", ["regression", "multilabel"])
def test_a_study_is_checked_with_its_metric(kind, capsys):
    Path("s.yaml").write_text(json.dumps(content_of(kind, BASELINE | {"stop_on": "metric"})))
    assert check("s.yaml", None, {})
    assert capsys.readouterr().out.count("  ok ") == 7
