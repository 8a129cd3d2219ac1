"""`fairfold check`: every shipped model passes, and each check catches its fault."""

import pytest

from fairfold.cli.check import check
from fairfold.core.registry import TASKS
from fairfold.errors import FairfoldError
from fairfold.study.model_definitions import shipped_models


@pytest.mark.parametrize(("task", "model"), [(t, m) for t in TASKS for m in shipped_models(t)])
def test_every_shipped_model_passes(task, model, capsys):
    passed, output = check(model, task, {}), capsys.readouterr().out
    assert passed, output
    assert output.count(", on generated") == len(shipped_models(task)[model].target_kinds)


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("own_models:Gine", {"optimiser": "SGD(momentum=0.9)", "scheduler": "ReduceLROnPlateau"}),
        ("own_models:ByParts", {"auxiliary_loss": 0.1, "transforms": ["LocalDegreeProfile"]}),
        ("own_models:Lifted", {"layers": 3}),
        ("own_models:svm", {"cost": 3}),
        ("own_models:BySize", {}),
        ("sklearn.linear_model:Ridge", {"alpha": 2}),
        ("sklearn.ensemble:ExtraTreesClassifier", {"n_estimators": 3, "descriptors": "morgan"}),
        (
            "torch_geometric.nn:AttentiveFP",
            {"hidden_channels": 4, "num_layers": 2, "num_timesteps": 1, "dropout": 0.5},
        ),
    ],
)
def test_each_kind_of_own_model_passes_every_check(model, settings, capsys):
    assert check(model, None, settings)
    output = capsys.readouterr().out
    assert output.count("  ok ") + output.count("n/a   refits without") == 7


@pytest.mark.parametrize("kind", ["regression", "multilabel"])
@pytest.mark.parametrize("model", ["own_models:Gine", "own_models:Lifted"])
def test_a_module_is_checked_on_the_kind_that_is_asked_for(model, kind, capsys):
    assert check(model, None, {"stop_on": "metric"}, kind)
    output = capsys.readouterr().out
    assert output.startswith(f"{model}, on generated graphs ({kind}):")
    assert output.count("  ok ") == 7


def test_a_learner_is_checked_on_the_kinds_that_it_declares_and_no_other(capsys):
    assert check("own_models:ForEveryKind", None, {})
    assert capsys.readouterr().out.count("ok    gives ") == 3
    with pytest.raises(FairfoldError, match="cannot learn `task_type: regression`"):
        check("own_models:BySize", None, {}, "regression")


@pytest.mark.parametrize(
    ("model", "breach"),
    [
        ("Unnormalised", "gives probabilities"),
        ("DropoutStaysOn", "predicts deterministically"),
        ("Unseeded", "same seed gives the same result"),
        ("CentresOnTheBatch", "ignores batch composition"),
        ("ReadsPositions", "ignores node order"),
        ("Forgetful", "saves and loads"),
        ("LeftStandardised", "gives numbers in the units of the labels"),
        ("BlindToGaps", "gives numbers in the units of the labels"),
        ("GivesLogits", "gives a probability for each endpoint"),
        ("RefitsByValidation", "refits without the validation labels"),
    ],
)
def test_a_fault_fails_its_check_and_no_other(model, breach, capsys):
    assert not check(f"own_models:{model}", None, {})
    [failure] = [line for line in capsys.readouterr().out.splitlines() if "FAIL" in line]
    assert failure.startswith(f"  FAIL  {breach}:")
