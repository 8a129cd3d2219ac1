"""The study `moleculeace` against the published scores, and against its table in the docs."""

import csv

import pytest
import yaml

from fairfold import shipped
from fairfold.study.catalogue import published_figures
from fairfold.study.load import load_study
from projects import Project


def recorded():
    with (shipped.ROOT / "docs/results/moleculeace/scores.csv").open(encoding="utf-8") as file:
        return {(row["dataset"], row["model"]): float(row["mean"]) for row in csv.DictReader(file)}


def test_the_table_has_every_cell_and_the_published_svm():
    cells, scores = load_study("moleculeace").cells, recorded()
    assert {(cell.variant.name, cell.model) for cell in cells} == scores.keys()
    assert {cell.grid.size for cell in cells} == {1}
    published = {name: row["svm"] for name, row in published_figures("moleculeace").items()}
    found = {name: score for (name, model), score in scores.items() if model == "svm"}
    assert found == pytest.approx(published, abs=0.005)


@pytest.mark.slow
def test_a_run_gives_the_recorded_scores(mirror, tmp_path):
    study, name = (
        yaml.safe_load(shipped.configs("studies")["moleculeace"].read_text()),
        "CHEMBL2835_Ki",
    )
    project = Project(tmp_path)
    project.environment["FAIRFOLD_MIRROR"] = str(mirror)
    project.write_study(**study | {"datasets": {name: study["datasets"][name]}})
    project.run()
    found = {row["model"]: float(row["mean"]) for row in project.table("scores")}
    assert found == pytest.approx({m: recorded()[name, m] for m in ("svm", "gp")}, abs=0.001)
