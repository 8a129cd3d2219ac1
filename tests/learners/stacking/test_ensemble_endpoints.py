"""The ensemble on measurements and binary endpoints."""

import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.linear_model import LinearRegression

from endpoints import SMILES, labelled_for, molecule_data, sample_of
from fairfold.contract import checks
from fairfold.contract.checks import Subject
from fairfold.core.registry import load_learner
from fairfold.data.algorithms.wl_kernel import Similarity
from fairfold.errors import FairfoldError
from fairfold.learners.stacking.pool import Pool
from fairfold.study.load import study_from
from processes import forget_sources

MEMBERS = {"wl": {"height": 1, "cost": 1}, "gp": {"grid": "small"}}


def cell_of(kind, models=MEMBERS, metric=None, **settings):
    Path("m.csv").write_text("smiles,y\nCC,1\nCO,0\n")
    ensemble = {"members": [*models], "inner_folds": 2, "neighbours": 3} | settings
    content = {
        "datasets": {"m": {"path": "m.csv", "task_type": kind}},
        "models": models | {"ensemble": ensemble},
        "protocol": {"metric": metric} if metric else {},
    }
    return study_from(content).cells[-1]


def subject_of(kind, **settings):
    cell = cell_of(kind, **settings)
    return Subject(load_learner(cell.learner), "graphs", cell.grid.points()[0], sample_of(kind))


def test_a_pool_of_numbers_is_least_squares_without_negative_weights():
    rng = np.random.default_rng(0)
    targets = rng.normal(5, 3, 80)
    sources = targets[:, None] * [1, 0.5, -1] + rng.normal(0, 2, (80, 3))
    prior = np.array([0.5, 0.5, 0])
    free = Pool.fit_numbers(sources[:, :, None], targets, prior, 1e-12)
    stock = LinearRegression(positive=True).fit(sources, targets)
    np.testing.assert_allclose([*free.weights, *free.biases], [*stock.coef_, stock.intercept_])

    def loss(values):
        errors = (sources @ values[:3] + values[3] - targets) / targets.std()
        return errors @ errors + 30 * ((values[:3] - prior) ** 2).sum()

    best = minimize(loss, np.zeros(4), bounds=[(0, None)] * 3 + [(None, None)], tol=1e-14).x
    pulled = Pool.fit_numbers(sources[:, :, None], targets, prior, 30)
    np.testing.assert_allclose([*pulled.weights, *pulled.biases], best, atol=1e-4)


@pytest.mark.parametrize("kind", ["regression", "multilabel"])
def test_an_endpoint_pools_the_members_and_the_nearest_graphs_that_have_its_label(kind):
    subject, prior = subject_of(kind), np.array([0.5, 0.5, 0])
    units, values = labelled_for(sample_of(kind), 1)
    sources = [subject.model.arrays[f"member-{number}.beliefs"][:, 1] for number in (0, 1)]
    means = []
    for graph, row in enumerate(Similarity.of(subject.data, 3, True).matrix):
        others = [at for at, unit in enumerate(units) if unit != graph]
        means.append(values[sorted(others, key=lambda at: -row[units[at]])[:3]].mean())
    scores = np.column_stack((*sources, means))[:, :, None]
    if kind == "regression":
        expected = Pool.fit_numbers(scores[units], values, prior, 10).scores(scores)
    else:
        scores = np.concatenate((1 - scores, scores), axis=2)
        scores[:, :2] = np.log(scores[:, :2] + 0.01)
        pool = Pool.fit(scores[units], values.astype(int), None, prior, 10)
        expected = pool.probabilities(scores)
    found = subject.predict(subject.model)
    np.testing.assert_allclose(found[:, 1], expected[subject.test, -1], atol=1e-6)
    assert (found[:, 2] == 1).all()


@pytest.mark.parametrize("kind", ["regression", "multilabel"])
def test_a_saved_ensemble_answers_alike_in_another_file(kind):
    subject = subject_of(kind, template="AVERAGE + MAX", known_labels=False)
    checks.saves_and_loads(subject)
    unseen = subject.inputs(molecule_data([SMILES[unit] for unit in subject.test]))
    found = subject.learner.predict_unseen(subject.model, unseen, np.arange(len(subject.test)))
    np.testing.assert_allclose(found, subject.predict(subject.model), atol=1e-5)


@pytest.mark.parametrize(("metric", "noise"), [("rmse", 0.1), ("r2", 0.1), ("odd.py:worst", 1e3)])
def test_members_select_by_the_studys_metric_in_its_direction(metric, noise, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("odd.py").write_text(
        "def worst(y, found):\n    return abs(y - found).mean()\nworst.higher_is_better = True"
    )
    models = {"gp": {"grid": "small", "noise": [30, 0.1, 1000]}}
    [member] = subject_of("regression", models=models, metric=metric).model.meta["members"]
    forget_sources("odd")
    assert member["point"]["noise"] == noise


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"members": ["wl", "gboost"]}, "'gboost' cannot be a member: it cannot learn the regr"),
        ({"template": "COUNT"}, "`COUNT` is for classes"),
        ({"template": "MAX OF probabilities"}, "For numbers: AVERAGE, MIN, MAX"),
    ],
)
def test_what_only_classes_allow_is_refused_when_the_study_loads(settings, message):
    with pytest.raises(FairfoldError, match=message):
        cell_of("regression", **settings)
