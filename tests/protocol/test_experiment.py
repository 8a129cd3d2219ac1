"""Selection, final runs and scoring, with learners whose answers are known."""

import json
from dataclasses import replace

import numpy as np
import pytest

import toys
from fairfold.core.metrics import accuracy
from fairfold.data.labels import Labels
from fairfold.errors import FairfoldError
from fairfold.protocol import splits
from fairfold.protocol.folds import OuterFold
from fairfold.protocol.predictions import predictions
from fairfold.protocol.score import score_fold
from trainers import NETWORK, select, setting, stored, with_limits

METRICS = {"accuracy": accuracy}


def test_the_best_point_wins_a_tie_goes_to_the_later_and_a_diverged_one_never_wins():
    experiment, labels = setting("Scripted")
    points = [{"answer": 1}, {"answer": 1, "sleep": 0}, {"answer": 0}, {"diverge": True}]
    selection = select(experiment, points)
    assert [trial.validation for trial in selection.trials] == [75, 75, 25, None]
    assert selection.winner == 1
    final = experiment.retrain(selection, 3, 0.1)
    assert score_fold(final, labels, METRICS)["scores"] == {"accuracy": 75}
    assert select(experiment, points[3:]).status == "diverged"


def test_a_points_position_and_the_time_limit_are_not_in_its_key():
    experiment, _ = setting("Scripted")
    select(experiment, [{"answer": 0}, {"answer": 1}])
    select(with_limits(experiment, time=60), [{"answer": 1}, {"answer": 0}])
    assert stored() == 2
    select(replace(experiment, seed=1), [{"answer": 1}])
    assert stored() == 3


def test_a_crash_is_raised_and_loses_no_finished_training():
    experiment, _ = setting("Scripted")
    with pytest.raises(ZeroDivisionError):
        select(experiment, [{"answer": 0}, {"crash": True}])
    assert stored() == 1


@pytest.mark.parametrize(
    ("learner", "fresh", "trainings"),
    [("Prior", None, 3), ("NeighbourVote", None, 1), ("NeighbourVote", 0.25, 3)],
)
def test_a_deterministic_learner_on_fixed_data_trains_once(learner, fresh, trainings):
    experiment, _ = setting(learner)
    selection = select(experiment, [{"hops": 1}])
    assert len(experiment.retrain(selection, 3, fresh).runs) == 3
    assert stored() - 1 == trainings


def test_final_runs_stop_on_fresh_stratified_holdouts_that_avoid_the_test_units():
    outer = setting("Prior")[0].outer
    folds = [fold for fold, _ in outer.final_runs(3, 0.25, seed=0)]
    assert len({tuple(fold.validation.units) for fold in folds}) == 3
    for fold in folds:
        assert fold.validation.labels.counts() == {"a": 2, "b": 6}
        assert sorted([*fold.train.units, *fold.validation.units, *outer.test]) == list(range(40))


def test_a_fold_holds_no_trace_of_its_test_labels_and_scoring_copes_with_an_unseen_class():
    experiment, labels = setting("Prior")
    split = splits.generate(labels, 5, 0.25, 0)[0]
    changed = Labels.of(
        [["0"] if u in split.test else [c] for u, c in enumerate(NETWORK["classes"])]
    )
    assert OuterFold.of(0, split, changed).to_json() == experiment.outer.to_json()
    final = experiment.retrain(select(experiment, [{}]), 1, None)
    assert score_fold(final, changed, METRICS)["scores"] == {"accuracy": 0}
    assert {(row["label"], row["predicted"]) for row in predictions(final, changed, ())} == {
        ("0", "b")
    }


def test_units_with_many_targets_go_through_the_same_protocol():
    words = [["Ada", "name"], ["met", "other"], ["Alan", "name"], ["today", "other"]]
    documents = [words[: 2 + index % 3] for index in range(20)]
    experiment, labels = setting("Lexicon", "toys:Documents", documents)
    final = experiment.retrain(select(experiment, [{}]), 1, 0.1)
    assert score_fold(final, labels, METRICS)["scores"] == {"accuracy": 100}
    assert len(list(predictions(final, labels, ()))) == sum(
        len(documents[u]) for u in experiment.outer.test
    )


@pytest.mark.parametrize(
    ("method", "broken", "message"),
    [
        ("predict", lambda *_: np.zeros(8), "a row for each target"),
        ("fit_group", lambda *_: [], "one fit for each point"),
        ("group", lambda *_: [], "each point into one group"),
    ],
)
def test_a_learner_that_breaks_the_contract_is_told_so(monkeypatch, method, broken, message):
    experiment, _ = setting("Prior")
    monkeypatch.setattr(toys.Prior, method, broken)
    with pytest.raises(FairfoldError, match=message):
        select(experiment, [{}])


def test_the_records_survive_their_json():
    experiment, _ = setting("Scripted")
    selection = select(experiment, [{"answer": 1}, {"diverge": True}])
    for record in (selection, experiment.retrain(selection, 2, None)):
        text = json.dumps(record.to_json())
        assert json.dumps(type(record).from_json(json.loads(text)).to_json()) == text
