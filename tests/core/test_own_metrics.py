"""A user's function as a metric."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import brier_score_loss

from fairfold.core.importing import isolated
from fairfold.core.own_metrics import load_own_metric
from fairfold.core.user_code import own_import_path
from fairfold.data.labels import Labels, TargetKind, Values
from fairfold.errors import FairfoldError
from fairfold.study.load import study_from
from molecules import acids_and_amines
from projects import Project

CODE = """
import numpy as np

def worst(true, predicted):
    return np.abs(true - predicted).max()

def within_one(true, predicted):
    return np.mean(np.abs(true - predicted) < 1)

def hits(true, probabilities):
    return np.mean(probabilities.argmax(axis=1) == true)

def bias(true, predicted):
    return abs(np.mean(predicted - true))

def stated(true, predicted):
    predicted[:] = 0
    return 1.0

stated.higher_is_better, stated.least = False, 0

def pearson(true, predicted):
    return np.corrcoef(true, predicted)[0, 1]

rmse = worst
"""


@pytest.fixture
def own():
    Path("scores.py").write_text(CODE)

    def load(name):
        with isolated(path := own_import_path(name, Path.cwd())):
            return load_own_metric(path)

    return load


@pytest.mark.parametrize(
    ("name", "higher"),
    [
        ("scores.py:worst", False),
        ("scores.py:within_one", True),
        ("scores.py:hits", True),
        ("scores.py:stated", False),
        ("sklearn.metrics:log_loss", False),
        ("sklearn.metrics:explained_variance_score", True),
    ],
)
def test_the_direction_is_the_one_in_which_right_predictions_win(own, name, higher):
    assert own(name).higher_is_better is higher


def test_an_unclear_direction_is_a_question(own):
    with pytest.raises(FairfoldError, match=r"bias\.higher_is_better = True"):
        own("scores.py:bias")


def test_it_gets_each_endpoints_labelled_rows_or_the_second_classs_probability(own):
    truth = Values.of_rows(TargetKind.REGRESSION, "ab", [[1, np.nan], [2, 5], [3, 7]])
    assert own("scores.py:worst")(truth, np.array([[1, 99], [4, 5], [3, 3]])) == (2 + 4) / 2
    probabilities = np.array([[0.8, 0.2], [0.4, 0.6], [0.9, 0.1]])
    found = own("sklearn.metrics:brier_score_loss")(Labels.of("aba"), probabilities)
    assert found == pytest.approx(brier_score_loss([0, 1, 0], [0.2, 0.6, 0.1]))
    own("scores.py:stated")(Labels.of("aba"), probabilities)
    assert probabilities[:, 1].tolist() == [0.2, 0.6, 0.1]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_failure_or_nan_is_an_error_that_names_it(own):
    truth = Values.of_rows(TargetKind.REGRESSION, "a", [1, 2, 3])
    with pytest.raises(FairfoldError, match="pearson gave nan"):
        own("scores.py:pearson")(truth, np.ones((3, 1)))
    with pytest.raises(FairfoldError, match=r"hits failed on labels of shape \(3,\).*AxisError"):
        own("scores.py:hits")(truth, np.ones((3, 1)))


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        ("scores.py:wrost", "Did you mean 'worst'"),
        ("scores.py", "expected `file.py:function`"),
        ("other.py:worst", "there is no file"),
        ("scores.py:rmse", "another metric is called rmse"),
        ("scores.py:np", "is not a function"),
        ("rmse", "rmse does not score the classification of MUTAG"),
    ],
)
def test_a_bad_metric_is_refused_when_the_study_is_loaded(own, metric, message):
    with pytest.raises(FairfoldError, match=message):
        study_from({"datasets": ["MUTAG"], "models": ["wl"], "protocol": {"metric": metric}})


def test_it_selects_by_its_direction_and_an_edit_scores_again_without_training():
    project = Project(Path.cwd())
    Path("m.csv").write_text(acids_and_amines())
    Path("scores.py").write_text("def off(true, p):\n    return abs(true - p).mean()\n")
    project.write_study(
        datasets={"m": {"path": "m.csv"}},
        models={"morgan": {"trees": 5, "radius": 2, "min_leaf": [1, 30]}},
        protocol={"folds": 2, "final_runs": 1, "metric": ["scores.py:off", "accuracy"]},
    )
    project.run()
    before, records = project.table("scores")[0], project.records()
    assert before["metric"] == "off"
    assert {row["min_leaf"] for row in project.table("folds")} == {"1"}

    Path("scores.py").write_text("def off(true, p):\n    return 10 * abs(true - p).mean()\n")
    project.run()
    after = project.table("scores")[0]
    assert float(after["mean"]) == pytest.approx(10 * float(before["mean"]), abs=1e-3)
    assert not project.trainings_since(records)


@pytest.mark.parametrize("names", ["y_pred, y_true", "preds, y", "input, target", "y_hat, labels"])
def test_a_metric_with_the_predictions_first_is_refused(names):
    first, second = names.split(", ")
    body = f"    return abs({first} - {second}).mean()\n"
    Path("order.py").write_text(f"def bad({names}):\n{body}def good({second}, {first}):\n{body}")
    with isolated(path := own_import_path("order.py:good", Path.cwd())):
        assert not load_own_metric(path).higher_is_better
        with pytest.raises(FairfoldError, match=rf"def bad\({second}, {first}\)"):
            load_own_metric(own_import_path("order.py:bad", Path.cwd()))
