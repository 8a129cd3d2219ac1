"""What `fairfold init` finds in data, what it asks, and what it offers."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from fairfold.cli.init import write_study
from fairfold.errors import FairfoldError
from fairfold.study.load import load_study
from molecules import acids_and_amines
from samples import rings_and_trees, tu_files, write_zip

LOGS = np.linspace(0.05, 3.95, 96).round(3)


@pytest.mark.parametrize(("graphs", "rungs"), [(40, []), (500, [[36], [18], [18]])])
def test_halving_is_on_for_enough_graphs_and_has_something_to_prune(graphs, rungs):
    write_zip("t.zip", tu_files(*rings_and_trees(graphs)))
    study = load_study(str(write_study("t.zip", {}, None, None)))
    assert [cell.search.rungs for cell in study.cells if cell.strategy] == rungs


def init(columns, **options):
    """Return the data set and the cells of the study for the usual molecules with these columns."""
    lines = acids_and_amines().splitlines()[1:]
    table = {"smiles": [line.split(",")[1] for line in lines]} | columns
    pd.DataFrame({name: np.resize(cells, 96) for name, cells in table.items()}).to_csv(
        "m.csv", index=False
    )
    Path("m.yaml").unlink(missing_ok=True)
    study = load_study(str(write_study("m.csv", options, None, None)))
    section = yaml.safe_load(Path("m.yaml").read_text())["datasets"]["m"]
    return section, study.cells


def test_measurements_get_a_regression_and_the_offer_of_a_threshold(capsys):
    section, cells = init({"logD": LOGS, "cid": np.arange(96) * 7})
    assert (section["label"], section["task_type"]) == ("logD", "regression")
    assert section["splits"] == "scaffold"
    assert [(cell.model, cell.variant.metrics[0]) for cell in cells] == [
        (model, "rmse") for model in ("gp", "morgan", "gin")
    ]
    assert "`threshold: 2` (the median)" in capsys.readouterr().out
    section, cells = init({"IC50 nM": 10**LOGS}, threshold=100)
    assert section.keys().isdisjoint({"task_type", "scale"})
    assert cells[0].variant.metrics == ("roc_auc",)


def test_the_baseline_stands_in_where_the_gaussian_process_is_too_large(monkeypatch):
    monkeypatch.setattr("fairfold.cli.init.MOST_MOLECULES", 95)
    assert [cell.model for cell in init({"y": LOGS})[1]] == ["baseline", "morgan", "gin"]


@pytest.mark.parametrize(
    ("columns", "scale", "offer"),
    [
        ({"IC50 (µM)": 10**LOGS}, ("p", "uM"), False),
        ({"Ki_nM": np.ceil(10**LOGS).astype(int)}, ("p", "nM"), False),
        ({"value": 10**LOGS, "units": ["nM"]}, ("p", "nM"), False),
        ({"EC50": [">10000", *10**LOGS]}, ("log10", None), False),
        ({"clearance": 10**LOGS}, (None, None), True),
        ({"IC50": 5 + LOGS}, (None, None), True),
        ({"pIC50": 5 + LOGS}, (None, None), False),
        ({"log IC50 (nM)": LOGS}, (None, None), False),
        ({"energy": -(10**LOGS)}, (None, None), False),
    ],
)
def test_the_log_scale_is_taken_for_concentrations_and_offered_in_doubt(
    columns, scale, offer, capsys
):
    section, _ = init(columns)
    assert section["task_type"] == "regression"
    assert (section.get("scale"), section.get("unit")) == scale
    assert ("To learn their logarithm, add" in capsys.readouterr().out) == offer


def test_a_panel_of_assays_is_taken_whole_and_other_choices_are_asked_for():
    assays = {"a": [0, 1], "b": ["0", "1", "1", "", "0"], "c": ["yes", "no", "no"]}
    section, cells = init(assays)
    assert (section["label"], cells[0].variant.data.target_kind) == (["a", "b", "c"], "multilabel")
    with pytest.raises(FairfoldError, match=r"'a', 'b'\. Choose one.*`--label a --label b`"):
        init({"a": assays["a"], "b": assays["b"]})
    with pytest.raises(FairfoldError, match="any of the columns 'a', 'b', 'c', 'Ki'"):
        init(assays | {"Ki": np.arange(96) ** 2})
    with pytest.raises(FairfoldError, match="only 'a' are 0 or 1"):
        init(assays | {"logD": LOGS}, label=["a", "logD"])
    assert init({"x": LOGS, "z": LOGS**2}, label=["x", "z"])[0]["task_type"] == "regression"


def test_numbers_that_could_be_classes_stay_classes_with_a_note(capsys):
    assert "task_type" not in init({"score": [0.5, 1, 1.5]})[0]
    assert "If they are measurements" in capsys.readouterr().out


def test_replicates_and_rows_left_out_are_told_of_with_keys_that_work(capsys):
    smiles = ["OC(=O)c1ccccc1", "c1ccccc1C(O)=O", "C1CC(", *("C" * n + "N" for n in range(1, 94))]
    columns = {"smiles": smiles, "y": ["", *LOGS], "assay type": ["B", "B", "F"]}
    init(columns)
    notes = capsys.readouterr().out
    assert "1 unreadable molecules skipped (line 4)" in notes
    assert "1 graphs without a label left out" in notes
    assert "The 95 rows hold 94 compounds" in notes
    assert "`where: {assay type: B}` would keep 64 of the 95" in notes
    init(columns, where={"assay type": "B"}, replicates="mean")
    notes = capsys.readouterr().out
    assert "32 rows left out for their 'assay type'" in notes
    assert "1 replicates merged" in notes
    assert "would" not in notes


def test_mixed_units_stop_it_until_one_is_chosen():
    columns = {"value": 10**LOGS, "units": ["nM", "nM", "ug/mL"]}
    with pytest.raises(FairfoldError, match=r"several units.*--set 'where="):
        init(columns, label="value")
    assert init(columns, where={"units": "nM"})[0]["unit"] == "nM"


def test_a_column_of_parts_becomes_the_split_and_never_the_label():
    columns = {"active": [0, 1], "set": ["Train"] * 3 + ["valid", "test"]}
    section, cells = init(columns)
    assert (section["label"], section["splits"]) == ("active", {"column": "set"})
    assert (cells[0].variant.folds, cells[0].variant.metrics) == (1, ("roc_auc",))
    assert init(columns, splits="generated")[1][0].variant.folds == 5
    one_class_tested = {"active": [0, 1, 0, 1], "set": ["train"] * 3 + ["test"]}
    assert init(one_class_tested)[1][0].variant.metrics == ("accuracy",)
    with pytest.raises(FairfoldError, match="has splits in 'set', 'other'"):
        init(columns | {"other": ["train", "test"]})


@pytest.mark.parametrize(
    ("labels", "kind"),
    [(LOGS, "regression"), (["0", "1"], "classification"), (["0,1", "1,", "1,0"], "multilabel")],
)
def test_an_ogb_folder_gets_its_published_split_and_its_kind(labels, kind):
    files = {"raw/num-node-list": [2] * 96, "raw/num-edge-list": [1] * 96, "raw/edge": ["0,1"] * 96}
    files["raw/graph-label"] = np.resize(labels, 96)
    parts = {"train": range(60), "valid": range(60, 80), "test": range(80, 96)}
    files |= {f"split/s/{name}": units for name, units in parts.items()}
    for name, lines in files.items():
        (path := Path(f"mine/{name}.csv.gz")).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress("".join(f"{line}\n" for line in lines).encode()))
    variant = load_study(str(write_study("mine", {}, None, None))).cells[0].variant
    assert (variant.is_published, variant.data.target_kind) == (True, kind)


def test_measurements_in_a_table_of_graphs_are_recognised():
    Path("t").mkdir()
    Path("t/nodes.csv").write_text("graph,id\n" + "".join(f"{g},0\n{g},1\n" for g in range(96)))
    Path("t/edges.csv").write_text("graph,from,to\n" + "".join(f"{g},0,1\n" for g in range(96)))
    Path("t/graphs.csv").write_text("id,cost\n" + "".join(f"{g},{g * g}\n" for g in range(96)))
    options = load_study(str(write_study("t", {}, None, None))).cells[0].variant.data.options
    assert (options["label"], options["task_type"]) == ("cost", "regression")


def test_replicates_are_counted_as_a_split_by_date_will_merge_them(capsys):
    smiles = np.repeat([line.split(",")[1] for line in acids_and_amines().splitlines()[1:49]], 2)
    years = [2000, 2000, *(2000 + np.arange(94) % 10)]
    columns = {"smiles": smiles, "Ki": 10**LOGS, "Year": years, "Relation": ["="] * 95 + [">"]}
    init(columns, label="Ki", splits={"date": "Year"}, replicates="mean")
    notes = capsys.readouterr().out
    assert "Note: 1 replicates merged" in notes
    assert "47 replicates not merged, since they differ in 'Year'" in notes
    assert "The rows differ in 'Relation'" not in notes
