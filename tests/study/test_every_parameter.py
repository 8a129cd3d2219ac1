"""Each parameter of each shipped model changes a training, unless its definition says when not."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from fairfold.contract.checks import Subject
from fairfold.core.learner import Labelled
from fairfold.core.registry import TASKS, load_learner
from fairfold.errors import FairfoldError
from fairfold.study.ensembles import for_a_check
from fairfold.study.load import study_from
from fairfold.study.model_definitions import shipped_models

START = {
    "epochs": 3,
    "warmup_epochs": 1,
    "patience": 9,
    "hidden": 8,
    "embedding": 8,
    "batch_size": 16,
    "learning_rate": 0.01,
    "trees": 5,
    "cost": 1,
    "neighbours": 5,
    "max_edges": 3,
    "max_rounds": 9,
    "universum_size": 20,
    "inner_folds": 2,
    "iterations": 4,
    "samples": 5,
    "steps": 20,
    "rate": 0.05,
}
"""The settings that make a training short. The others are the first of the small grid."""

OTHER = {
    "architecture": "fingerprint",
    "base": "GaussianNB",
    "batch_size": 5,
    "bits": 4,
    "clip_norm": 0.01,
    "columns": 0.9,
    "cost": 0.03,
    "dropout": 0.3,
    "epochs": 1,
    "fingerprints": "torsions",
    "height": 1,
    "input_dropout": 0.3,
    "iterations": 1,
    "k": 20,
    "largest_graph": 40,
    "max_edges": 1,
    "max_gap": 0.9,
    "max_nodes": 3,
    "max_rounds": 1,
    "min_support": 0.6,
    "min_weight": 0.6,
    "patience": 1,
    "pooling": "mean",
    "restart_every": 1,
    "shrink_below": 0.999,
    "template": "MAX OF probabilities",
    "universum": "rewired",
    "universum_size": 60,
    "walk_steps": 0,
    "warmup_epochs": 0,
    "weight_decay": 0.5,
}
"""The value to change to. Otherwise a number grows, a flag flips, and a choice takes the next."""

_NOISY = [{"epochs": 12, "learning_rate": rate, "batch_size": 6} for rate in (0.05, 0.02, 0.2, 0.1)]
WHERE = {
    "stop_on": _NOISY,
    "patience": _NOISY,
    "epochs": [{"stop_on": "accuracy", "learning_rate": 1e-4}],
    "shrink_below": [{"damping": 0.1, "iterations": 9}],
    "rate": [{"method": "cd"}],
    "template": [{"known_labels": False}],
    "depth": [{"template": "AVERAGE OF probabilities", "iterations": 10, "l1": 0}],
    "universum_size": [{"epsilon": 0, "universum_cost": 1}],
}
"""Further settings to try, if a parameter shows no effect at the start. One must show it.

For example, two stopping rules differ only where they pick different epochs.
"""

NEED_NOT = {
    "chirality": "The sample has no stereoisomers. test_fingerprints.py has some.",
    "solver": "Every solver finds an optimum of the same linear program.",
    ("logic", "method"): "Each model has one method. `test_each_method...` compares them.",
    ("vp", "restart_every"): "The perceptron has no chain, so a study that gives it is refused.",
    ("vp-pw", "restart_every"): "The same.",
}

CASES = [
    (task, model, name)
    for task in TASKS
    for model, definition in shipped_models(task).items()
    for name in definition.parameters
    if not {name, (task, name), (model, name)} & NEED_NOT.keys()
]


def start_of(task, model, **settings):
    definition = shipped_models(task)[model]
    short = {k: value for k, value in (START | settings).items() if k in definition.parameters}
    return definition.grid("small").points()[0] | short


def changed(task, model, point, name):
    definition = shipped_models(task)[model]
    kind, value = definition.parameters[name], point.get(name)
    if name in OTHER:
        value = OTHER[name]
    elif isinstance(kind, list):
        value = next(choice for choice in kind if choice != value)
    elif kind == "flag":
        value = not value
    else:
        value = {"count": (value or 1) + 2, "several": (value or 1) + 2, "fraction": 0.5}.get(
            kind, 5 * (value or 0.1)
        )
    return point | definition.axis(name, value)[0]


@cache
def subject_for(task, model):
    definition = shipped_models(task)[model]
    if definition.members:
        definition = definition.model_copy(update={"members": ["wl", "profile"]})
    subject = Subject(load_learner(for_a_check(definition, task).learner), task, {})
    if task == "names":  # Without wrong tags, every level would be right and so alike.
        train, rng = subject.fold.train, np.random.default_rng(0)
        codes = train.labels.codes
        noisy = np.where(rng.random(len(codes)) < 0.5, rng.permutation(codes), codes)
        train = replace(train, labels=replace(train.labels, codes=noisy))
        subject.fold = replace(subject.fold, train=train)
    return subject


@cache
def _predictions(task, model, settings):
    subject = subject_for(task, model)
    subject.point = dict(settings)
    fitted, inputs = subject.fit(), subject.inputs(subject.data)
    if model == "ceiling":
        inputs = replace(inputs, revealed=Labelled(subject.test, subject.labels.take(subject.test)))
    found = subject.learner.predict(fitted, inputs, subject.test).ravel()
    # A short chain of samples can hide a small change in the weights.
    return np.append(found, fitted.weights) if task == "logic" else found


def predictions(task, model, point):
    return _predictions(task, model, tuple(sorted(point.items())))


def differ(task, model, point, other):
    first, second = (predictions(task, model, one) for one in (point, other))
    assert np.isfinite([first, second]).all()
    return not np.allclose(first, second, rtol=0, atol=1e-7)


@pytest.mark.parametrize(("task", "model", "name"), CASES)
def test_a_parameter_changes_the_predictions(task, model, name):
    points = (start_of(task, model, **where) for where in [{}, *WHERE.get(name, [])])
    assert any(differ(task, model, point, changed(task, model, point, name)) for point in points)


def test_each_method_of_markov_logic_learns_its_own_weights():
    point = start_of("logic", "cd")
    found = [predictions("logic", "cd", point | {"method": m}) for m in shipped_models("logic")]
    assert len({probabilities.tobytes() for probabilities in found}) == len(found)


SWITCHED_OFF = [
    (task, model, name, other, value)
    for task in TASKS
    for model, definition in shipped_models(task).items()
    for name, conditions in definition.unused.items()
    for other, values in conditions.items()
    for value in (["GaussianNB", "LogisticRegression(C=2)"] if other == "base" else values)
]


def study_with(task, model, **settings):
    dataset = {"graphs": "MUTAG", "nodes": "Cora", "logic": "UW-CSE"}[task]
    return study_from({"datasets": [dataset], "models": {model: settings}})


@pytest.mark.parametrize(("task", "model", "name", "other", "value"), SWITCHED_OFF)
def test_a_parameter_that_another_switches_off_has_no_effect_and_is_refused(
    task, model, name, other, value
):
    point = start_of(task, model) | {other: value}
    first = point if name in point else changed(task, model, point, name)
    second = changed(task, model, first, name)
    assert not differ(task, model, point, second)
    values = [first[name], second[name]]
    with pytest.raises(FairfoldError, match=f"`{name}` has no effect with `{other}: "):
        study_with(task, model, **{other: value, name: values})
    assert study_with(task, model, **{other: value}).cells


def test_a_parameter_may_be_off_at_some_points_or_be_given_to_shorten_the_grid():
    [cell] = study_with("graphs", "ensemble", template=["none", "MAX"], height=[1, 2]).cells
    assert cell.grid.size == 8
    [cell] = study_with("nodes", "local", base="GaussianNB", C=1).cells
    assert cell.grid.size == 1
    with pytest.raises(FairfoldError, match=r"`rate` has no effect with `method: pscg`\. Remove"):
        study_with("nodes", "markov", rate=0.1)
