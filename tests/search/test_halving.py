"""Successive halving: its rule by hand, and its trainings against unpruned ones."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from fairfold.errors import FairfoldError
from fairfold.learners.gnn.training_loop import TrainingLoop
from fairfold.protocol.records import SearchSummary, Trial
from fairfold.report.result_rows import trials as trial_rows
from fairfold.runner.cleaning import unused, used_by
from fairfold.runner.in_process import LoadedVariant
from fairfold.runner.progress import follow
from fairfold.search.halving import Halving
from fairfold.store.entries import Store
from fairfold.study.load import study_from
from fairfold.training.result import Status
from samples import rings_and_trees, tu_files, write_zip
from trainers import setting


def run_on_paper(points, score):
    """Return the trials and the winner, and how many points were tried at each number of epochs."""
    tried = Counter()

    def evaluate(points, later=()):
        tried.update(point["epochs"] for point in points)
        return [Trial(p, score(p), Status.OK, own_seconds=1, record=str(p)) for p in points]

    search = Halving(points)
    trials = search.run(evaluate)
    assert [each.size for each in search.rounds()] == list(tried.values())
    return trials, trials[search.winner(trials)].point, dict(tried)


@pytest.mark.parametrize(
    ("size", "tried"),
    [
        (1, {1000: 1}),
        (3, {180: 3, 1000: 1}),
        (4, {60: 4, 180: 2, 1000: 1}),
        (32, {20: 32, 60: 11, 180: 4, 1000: 2}),
    ],
)
def test_the_best_third_goes_on_at_each_rung(size, tried):
    points = [{"n": n, "epochs": 1000} for n in range(size)]
    trials, winner, found = run_on_paper(points, lambda point: -point["n"])
    assert (winner["n"], found) == (0, tried)
    assert [trial.point for trial in trials] == points
    assert sum(trial.status is Status.OK for trial in trials) == tried[1000]
    assert SearchSummary.of(trials).seconds == sum(tried.values())


def test_points_that_share_a_training_go_on_together_and_a_pruned_one_never_wins():
    points = [{"n": n, "stop_on": on, "epochs": 100} for n in range(3) for on in "ab"]
    scores = {(0, "a"): 1, (0, "b"): 9, (1, "a"): 8, (1, "b"): 8, (2, "a"): 0, (2, "b"): 0}
    trials, winner, _ = run_on_paper(
        points, lambda p: scores[p["n"], p["stop_on"]] - 5 * (p["epochs"] == 100)
    )
    assert [trial.status for trial in trials] == ["ok"] * 2 + ["pruned"] * 4
    assert winner == points[1]
    assert trials[2].report["epochs"] == 18


def test_a_users_learner_with_epochs_is_pruned_without_any_change():
    experiment, _ = setting("Learning")
    points = [{"start": start, "epochs": 100} for start in (0, 8, 1)]
    assert experiment.select(Halving(points)).chosen.point == points[1]
    assert Path("fits").read_text().split() == ["18", "18", "18", "100"]


def test_a_users_resumable_learner_never_repeats_an_epoch():
    experiment, _ = setting("Counter")
    points = [{"name": name, "epochs": 50} for name in "abcd"]
    trials = experiment.select(Halving(points)).trials
    assert [trial.report["epochs"] for trial in trials] == [3, 3, 9, 50]
    assert len(Path("steps").read_text().split()) == 3 + 3 + 9 + 50


MODELS = {
    "gin": {"learner": "gin", "grid": "small", "layers": 2, "hidden": [2, 3, 4, 5], "dropout": 0.5},
    "own": {"learner": "own_models:ByParts", "learning_rate": [0.1, 0.03, 0.01, 0.001]}
    | {"scheduler": "StepLR(2, gamma=0.9)", "stop_on": ["loss", "accuracy"]},
    "cycle": {"learner": "own_models:ByParts", "weight_decay": [0.1, 0.03, 0.01, 0.001]}
    | {"scheduler": "OneCycleLR(0.1)", "stop_on": ["loss", "accuracy"]},
}


def study_of(model, **protocol):
    write_zip("t.zip", tu_files(*rings_and_trees()))
    model = model | {"epochs": 20, "patience": 20, "batch_size": 8}
    protocol = {"folds": 2, "validation": 0.3, "final_runs": 1} | protocol
    return study_from(
        {"datasets": {"t": {"path": "t.zip"}}, "models": {"m": model}, "protocol": protocol}
    )


def selected(store, study):
    [cell] = study.cells
    return LoadedVariant.of(store, study, cell.variant).experiments(cell)[0].select(cell.search)


@pytest.fixture
def epochs(monkeypatch):
    """The number of every epoch that is trained."""
    numbers, epoch = [], TrainingLoop.epoch

    def counted(loop, number, rate):
        numbers.append(number)
        return epoch(loop, number, rate)

    monkeypatch.setattr(TrainingLoop, "epoch", counted)
    return numbers


@pytest.mark.parametrize("model", MODELS)
def test_a_promoted_training_is_the_unpruned_one_and_no_epoch_is_ever_repeated(model, epochs):
    store, other = Store(Path("store")), Store(Path("other"))
    pruning = study_of(MODELS[model], pruning="halving")
    pruned = selected(store, pruning)
    rows = [*trial_rows([{"names": {}, **pruned.to_json()}])]
    assert Counter((r["status"], r["epochs"]) for r in rows) == {
        ("pruned", 2): 4,
        ("pruned", 4): 2,
        ("ok", 20): 2,
    }
    assert len(epochs) == 2 + 2 + 4 + 20

    store.discard(unused(store.entries(), used_by(store, pruning)))
    assert selected(store, pruning) == pruned
    resumed = selected(store, study_of(MODELS[model]))
    assert len(epochs) == 4 * 20
    assert SearchSummary.of(resumed.trials).seconds >= sum(t.seconds for t in resumed.trials) / 2

    unpruned = selected(other, study_of(MODELS[model]))
    for ours, theirs in zip(resumed.trials, unpruned.trials, strict=True):
        pairs = ((store, ours), (other, theirs))
        np.testing.assert_equal(*(s.follow({"address": t.record}).load().arrays for s, t in pairs))
    assert pruned.chosen.record == unpruned.trials[pruned.winner].record


def test_shards_share_the_first_rung_and_status_follows_the_rest(epochs):
    store, study = Store(Path("store")), study_of(MODELS["gin"], pruning="halving")
    loaded = LoadedVariant.of(store, study, (cell := study.cells[0]).variant)
    experiment = loaded.experiments(cell)[0]
    for shard in range(2):
        experiment.train_shard(cell.search, shard, 2)
    assert epochs == [0, 1] * 4
    assert [fold.done for fold in follow(loaded, cell, verify=False)] == [8, 0]
    selection = experiment.select(cell.search)
    assert len(epochs) == 2 + 2 + 4 + 20
    first = follow(loaded, cell, verify=False)[0]
    assert (first.done, first.winner) == (study.selection_trainings(cell), selection.chosen.point)


def test_pruning_that_cannot_take_effect_is_refused():
    with pytest.raises(FairfoldError, match="no model trains by epochs"):
        study_from({"datasets": ["MUTAG"], "models": ["wl"], "protocol": {"pruning": "halving"}})
    with pytest.raises(FairfoldError, match="TPE proposes one at a time"):
        study_of(MODELS["gin"], pruning="halving", search={"sampler": "tpe", "trials": 9})


def test_halving_prunes_a_random_search_too():
    [cell] = study_of({"learner": "gin"}, pruning="halving", search=10).cells
    assert cell.search.rounds()[0].size == 10
    assert cell.search.rungs[-1] == 4


def test_a_module_is_pruned_even_if_its_source_does_not_show_that_it_is_one():
    source = "import torch\nBase = [torch.nn.Module][0]\nclass Net(Base): pass"
    Path("unclear.py").write_text(source)
    models = {"m": {"learner": "unclear.py:Net", "learning_rate": [0.1, 0.01]}}
    study = study_from(
        {"datasets": ["MUTAG"], "models": models, "protocol": {"pruning": "halving"}}
    )
    assert study.cells[0].search.rungs == [36]
