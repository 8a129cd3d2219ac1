"""Exported models of measurements and assays, and where their intervals and sets come from."""

import csv
from pathlib import Path

import numpy as np
import pytest
import yaml
from rdkit import Chem, DataStructs
from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

from fairfold.cli.export import export_model, predict
from fairfold.errors import FairfoldError
from fairfold.export.model_file import Exported
from fairfold.export.similarity import fingerprints
from fairfold.report.csvfile import csv_text
from fairfold.runner.in_process import LoadedVariant
from fairfold.store.entries import Store, default_root
from fairfold.study.load import load_study
from molecules import measured
from projects import Project

FOREST = {"morgan": {"grid": "small", "trees": 20, "radius": 1}}
NUMBERS = {"task_type": "regression", "label": ["size", "charge"]}
NEW = "name,smiles\nacid,OC(=O)CCc1ccc(C)cc1\nbad,C1CC(\nknown,NCCc1ccccc1\nalien,[Xe]\n"
ROWS = list(csv.DictReader(measured().splitlines()))


def write_study(dataset, models=FOREST, **protocol):
    Path("m.csv").write_text(measured())
    Path("new.csv").write_text(NEW)
    study = {"datasets": {"d": {"path": "m.csv", **dataset}}, "models": models}
    study["protocol"] = ({} if "splits" in dataset else {"folds": 3}) | {"final_runs": 1} | protocol
    Path("s.yaml").write_text(yaml.safe_dump(study, sort_keys=False))


def run_study():
    """Return the result of each fold."""
    study = load_study("s.yaml")
    [cell], protocol = study.cells, study.protocol
    return [
        each.retrain(
            each.select(cell.search), protocol.final_runs, study.fresh_validation(cell.variant)
        )
        for each in LoadedVariant.of(Store(default_root()), study, cell.variant).experiments(cell)
    ]


def exported(**switches):
    assert export_model("s.yaml", None, None, None, scored=False, **switches) == 0
    return Exported.read(Path("s.fairfold"))


def predicted(confidence=None):
    predict(Path("s.fairfold"), Path("new.csv"), Path("out.csv"), {}, True, confidence)
    return {row["id"]: row for row in csv.DictReader(Path("out.csv").read_text().splitlines())}


@pytest.mark.parametrize(
    "models",
    [
        FOREST,
        {"gp": {"grid": "small"}},
        {"gin": {"grid": "small", "epochs": 30}},
        {"ridge": {"learner": "sklearn.linear_model:Ridge"}},
    ],
    ids=lambda models: next(iter(models)),
)
def test_each_measurement_is_predicted_in_its_own_units_inside_its_interval(models, capsys):
    write_study(NUMBERS, models)
    assert exported().about["calibration"] == {"items": 32, "folds": 1, "splits": "random"}
    rows = predicted()
    assert list(rows["acid"]) == [
        "id",
        *(
            f"{part}_{name}"
            for name in NUMBERS["label"]
            for part in ("predicted", "lower", "upper")
        ),
        "similarity",
        "nearest",
    ]
    for name, truths in {"size": (112, 109), "charge": (-1, 1)}.items():
        for row, truth in zip((rows["acid"], rows["known"]), truths, strict=True):
            lower, value, upper = (
                float(row[f"{p}_{name}"]) for p in ("lower", "predicted", "upper")
            )
            assert value == pytest.approx(truth, abs=2 if name == "size" else 0.9)
            assert value - lower == pytest.approx(upper - value, abs=1e-5)
            assert lower < upper
    assert not any(list(rows["bad"].values())[1:])
    assert "1 row without a prediction" in capsys.readouterr().err
    assert predicted() == rows  # Earlier predictions may be replaced.


def test_each_assay_gets_a_probability_and_a_set():
    write_study({"label": ["acid", "long"]})
    run_study()
    exported()
    acid, known = (predicted()[name] for name in ("acid", "known"))
    assert list(acid)[1:5] == ["predicted_acid", "probability_acid", "set_acid", "predicted_long"]
    assert [(row["predicted_acid"], row["set_acid"]) for row in (acid, known)] == [
        ("1", "1"),
        ("0", "0"),
    ]
    assert predicted(0.99)["acid"]["set_acid"] == "0|1"


def test_each_item_calibrates_once_whatever_the_repeats_and_final_runs():
    write_study(NUMBERS, repeats=2, final_runs=2)
    errors = [
        abs(row[0] - float(ROWS[unit]["size"]))
        for result in run_study()[:3]
        for unit, row in zip(result.test, result.runs[0].probabilities, strict=True)
    ]
    model = exported()
    assert model.about["calibration"] == {"items": 96, "folds": 3, "splits": "random"}
    assert np.diff(model.calibration.arrays["offsets"]).tolist() == [96, 76]
    row = predicted(0.8)["acid"]
    half = float(row["upper_size"]) - float(row["predicted_size"])
    assert half == pytest.approx(sorted(errors)[78 - 1], abs=1e-5)  # 0.8 of 97 is 77.6.


def test_an_error_goes_with_the_similarity_to_what_its_own_model_trained_on():
    write_study({"task_type": "regression", "label": "size"}, final_validation="reuse")
    study, expected = load_study("s.yaml"), []
    loaded = LoadedVariant.of(Store(default_root()), study, study.cells[0].variant)
    bits = fingerprints(loaded.trainer(study.cells[0]).data.graphs).toarray() > 0
    for result, split in zip(run_study(), loaded.splits(), strict=True):
        for unit, [value] in zip(split.test, result.runs[0].probabilities, strict=True):
            shared, either = bits[unit] & bits[split.train], bits[unit] | bits[split.train]
            similarity = max(shared.sum(axis=1) / either.sum(axis=1))
            expected.append((abs(value - float(ROWS[unit]["size"])), similarity))
    found = exported().calibration.arrays
    assert sorted(zip(found["errors"], found["similarities"], strict=True)) == sorted(expected)


def test_errors_on_noise_are_those_of_items_that_the_model_has_not_seen():
    """A forest nearly memorises its training items, so their errors would be far smaller."""
    write_study({"task_type": "regression", "label": "noise"})
    noise = np.random.default_rng(0).normal(size=len(ROWS))
    lines = (f"{row['smiles']},{value}\n" for row, value in zip(ROWS, noise, strict=True))
    Path("m.csv").write_text("smiles,noise\n" + "".join(lines))
    calibration = exported().calibration.arrays
    assert np.sqrt(np.mean(calibration["errors"] ** 2)) > 0.85 * noise.std()
    assert calibration["similarities"].mean() < 0.95


def test_too_few_items_give_no_interval_and_a_note(capsys):
    write_study(NUMBERS)
    exported()
    row = predicted(0.969)["acid"]
    assert [bool(row[f"upper_{name}"]) for name in NUMBERS["label"]] == [True, False]
    assert row["predicted_charge"]
    assert "needs 32 calibration items, and these have fewer" in capsys.readouterr().err
    with pytest.raises(FairfoldError, match="between 0 and 1"):
        predicted(90)


def test_the_nearest_training_molecule_is_the_one_that_rdkit_finds():
    write_study({"task_type": "regression", "label": "charge"})
    valid = [row for row in ROWS if Chem.MolFromSmiles(row["smiles"])]
    Path("m.csv").write_text(csv_text(valid))
    exported()
    rows, morgan = predicted(), GetMorganGenerator(radius=2, fpSize=2048)
    known = {
        row["name"]: morgan.GetFingerprint(Chem.MolFromSmiles(row["smiles"]))
        for row in valid
        if row["charge"]
    }
    for name, smiles in (line.split(",") for line in NEW.split()[1:4:2]):
        new = morgan.GetFingerprint(Chem.MolFromSmiles(smiles))
        found = {other: DataStructs.TanimotoSimilarity(new, known[other]) for other in known}
        assert rows[name]["nearest"] == max(found, key=found.get)
        assert float(rows[name]["similarity"]) == round(max(found.values()), 3)
    assert (rows["alien"]["similarity"], rows["alien"]["nearest"]) == ("0.0", "")


def test_fingerprints_and_intervals_can_be_left_out():
    write_study(NUMBERS)
    model = exported(fingerprints=False)
    assert (model.molecules, [*model.calibration.arrays]) == (None, ["errors", "offsets"])
    assert list(predicted()["acid"])[-1] == "upper_charge"
    exported(fingerprints=False, intervals=False)
    assert list(predicted()["acid"]) == ["id", "predicted_size", "predicted_charge"]
    with pytest.raises(FairfoldError, match="--confidence needs intervals or sets"):
        predicted(0.9)
    Path("out.csv").write_text("id,predicted_size,measured\n")
    with pytest.raises(FairfoldError, match="holds no predictions"):
        predicted()


def test_given_splits_calibrate_on_their_test_part_and_train_on_all():
    write_study(NUMBERS | {"splits": {"column": "part"}})
    parts = ["part", *(["train"] * 5 + ["valid", "test", "test"]) * 12]
    lines = zip(measured().splitlines(), parts, strict=True)
    Path("m.csv").write_text("".join(f"{line},{part}\n" for line, part in lines))
    about = exported().about
    assert about["trained_on"] == 96
    assert about["calibration"] == {"items": 24, "folds": 1, "splits": "given"}
    assert predicted()["acid"]["upper_size"]


def test_the_model_with_the_least_error_is_exported(tmp_path):
    models = {"mean": {"learner": "sklearn.dummy:DummyRegressor"}, **FOREST}
    write_study(NUMBERS, models, folds=2)
    output = Project(tmp_path).call("fairfold", "export", "s.yaml", "--cores", "1")
    assert Exported.read(Path("s.fairfold")).learner == "morgan"
    assert "90% intervals are calibrated on 96 items of 2 test folds" in output
