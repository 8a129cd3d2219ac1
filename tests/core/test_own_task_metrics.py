"""The metrics and the labels of a user's task."""

import sys
from pathlib import Path

import pytest

from fairfold.core.own_metrics import metric_identity
from fairfold.errors import FairfoldError
from fairfold.protocol.fold_check import metrics_of
from fairfold.runner.in_process import LoadedVariant
from fairfold.store.entries import Store
from fairfold.study.load import study_from

CODE = """
import numpy as np
from fairfold.custom import Bundle, Learner, Reading, Task, Values, accuracy

class Odd(Task):
    metrics = {"recall@10": accuracy, "f1:macro": accuracy}

    def read(self, path, options):
        return Reading(Bundle(), Values.of_rows("regression", ["y"], np.arange(9)))

    def load(self, structure, features):
        return None

class Guess(Learner):
    def fit(self, inputs, fold, point, seed): ...
    def predict(self, model, inputs, units): ...
"""


@pytest.fixture
def study(monkeypatch):
    Path("odd_task.py").write_text(CODE)
    Path("data.txt").write_text("-")
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.delitem(sys.modules, "odd_task", raising=False)
    datasets, models = {"d": {"path": "data.txt"}}, {"m": {"learner": "odd_task.py:Guess"}}
    return study_from({"task": "odd_task:Odd", "datasets": datasets, "models": models})


def test_a_tasks_metric_may_have_any_name(study):
    variant, names = study.cells[0].variant, ["recall@10", "f1:macro"]
    assert [*metrics_of(variant.data.task, variant.metrics)] == names
    assert [*map(metric_identity, variant.metrics)] == names


def test_a_task_for_classes_cannot_give_measurements(study):
    with pytest.raises(FairfoldError, match="gave labels for regression"):
        LoadedVariant.of(Store(Path("store")), study, study.cells[0].variant)
