"""Estimates against what the same cells then take, on a fake clock."""

import json
from contextlib import suppress
from pathlib import Path

import pytest

from fairfold.cli.estimate import tabulate
from fairfold.clock import clock
from fairfold.runner.estimate import estimate_cell
from fairfold.runner.in_process import LoadedVariant
from fairfold.store.entries import Store
from fairfold.study.load import load_study
from metered import EPOCH, PREPARATION, STEP, Meter, Slow
from trainers import NETWORK

GRID = {"width": list(range(12)), "epochs": 100}
HALVING, TPE = {"pruning": "halving"}, {"search": {"sampler": "tpe", "trials": 10}}


@pytest.fixture(autouse=True)
def fake_clock(monkeypatch):
    monkeypatch.setattr(clock, "_read", lambda: (Meter.seconds, Meter.seconds))


class Cell:
    def __init__(self, learner, grid=GRID, **protocol):
        Path("data.json").write_text(json.dumps(NETWORK))
        content = {
            "task": "toys:Nodes",
            "datasets": {"d": {"path": "data.json"}},
            "models": {"m": {"learner": f"metered:{learner}", **grid}},
            "protocol": {"folds": 2, "final_runs": 1, **protocol},
        }
        Path("s.yaml").write_text(json.dumps(content))
        self.study, self.store = load_study("s.yaml"), Store(Path("store").absolute())
        [self.cell] = self.study.cells
        loaded = LoadedVariant.of(self.store, self.study, self.cell.variant)
        self.experiments = loaded.experiments(self.cell)

    def estimate(self):
        return estimate_cell(self.store, self.study, self.cell)

    def run(self, folds=None):
        started = Meter.seconds
        for experiment in self.experiments[:folds]:
            selection = experiment.select(self.cell.search)
            experiment.retrain(selection, 1, self.study.fresh_validation(self.cell.variant))
        return Meter.seconds - started


@pytest.mark.parametrize(
    ("learner", "protocol", "epochs", "inner_folds"),
    [
        ("Restarting", {}, 12 * 100, 1),
        ("Restarting", TPE, 10 * 100, 1),
        ("Restarting", HALVING, 12 * 2 + 4 * 6 + 2 * 18 + 100, 1),
        ("Resuming", HALVING, 12 * 2 + 4 * 4 + 2 * 12 + 82, 1),
        ("Resuming", HALVING | {"inner_folds": 2}, 12 * 2 + 4 * 4 + 2 * 12 + 82, 2),
    ],
)
def test_the_estimate_is_what_the_run_then_takes(learner, protocol, epochs, inner_folds):
    cell = Cell(learner, **protocol)
    entries, estimate = cell.store.addresses(), cell.estimate()
    assert cell.store.addresses() == entries
    expected = PREPARATION + 2 * (inner_folds * (STEP + epochs * EPOCH) + STEP + 100 * EPOCH)
    assert [*estimate.cost[:2], cell.run()] == pytest.approx([expected] * 3)
    assert estimate.trainings == cell.study.trainings(cell.cell)
    assert not estimate.is_lower_bound
    assert cell.estimate().trainings == 0


@pytest.mark.parametrize("protocol", [HALVING, TPE])
def test_a_search_that_stopped_between_rounds_costs_only_the_rest(protocol):
    cell = Cell("Resuming", **protocol)
    cell.run(folds=1)
    calls = []

    def evaluate(*arguments):
        if len(calls) == 2:
            raise InterruptedError
        calls.append(arguments)
        return cell.experiments[1].evaluate(*arguments)

    with suppress(InterruptedError):
        cell.cell.search.run(evaluate)
    estimate = cell.estimate()
    assert estimate.trainings == (2 + 1 + 1 if protocol is HALVING else 1 + 1)
    assert list(estimate.cost[:2]) == pytest.approx([cell.run()] * 2)


def test_a_trial_that_is_cut_off_gives_a_lower_bound_until_a_time_is_recorded(monkeypatch):
    cell = Cell("Slow", {})
    estimate = cell.estimate()
    assert (estimate.cost.least, estimate.is_lower_bound) == (4 * 12, True)

    with monkeypatch.context() as patch:
        patch.setattr(Slow, "is_patient", True)
        cell.run(folds=1)
    estimate = cell.estimate()
    assert (estimate.cost[:2], estimate.is_lower_bound) == ((2 * 60, 2 * 60), False)


def test_a_time_limit_bounds_a_trial_that_was_cut_off():
    estimate = Cell("Slow", {}, time_limit=5).estimate()
    assert (estimate.cost[:2], estimate.is_lower_bound) == ((4 * 5, 4 * 5), False)


def test_the_total_includes_start_up_and_says_when_it_is_a_lower_bound():
    row = {"dataset": "d", "features": "f", "model": "m", "trainings": 3, "memory_gib": 1}
    row |= {"least_hours": 1, "most_hours": 2, "startup_hours": 0.5, "cold_startup_hours": 4}
    assert "total 6 3 to 5 1.0" in " ".join(tabulate([row, row]).split())
    text = " ".join(tabulate([row, row | {"most_hours": None}]).split())
    assert "total 6 at least 3 1.0" in text
    assert "start-up takes 8 hours" in text
