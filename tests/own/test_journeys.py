"""The two tutorials as their pages have them, and what their users do next."""

import csv
import re
import shlex
import shutil
from pathlib import Path

import networkx as nx
import pytest

from fairfold import api, shipped
from molecules import acids_and_amines
from projects import Project
from samples import rings_and_trees, tu_files, write_zip


def blocks(page):
    text = (shipped.ROOT / "docs" / page).read_text()
    return dict(re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL))


def commands(page):
    found = [shlex.split(line) for line in page["sh"].splitlines()]
    assert len(found) <= 3
    assert len(page["yaml"].splitlines()) <= 15
    return found


def test_the_chemists_tutorial(tmp_path):
    project, page = Project(tmp_path), blocks("tutorial-molecules.md")
    Path("molecules.csv").write_text(acids_and_amines())
    Path("new.csv").write_text("name,smiles\nx,OC(=O)CCc1ccc2ccccc2c1\ny,NCCCCC1CCCCCCC1\n")
    start, export, predict = commands(page)
    assert re.search(r"total +65 +\d", project.call(*start))
    study = Path("molecules.yaml").read_text()
    assert re.sub(" +#", " #", study) == re.sub(" +#", " #", page["yaml"]).replace("p_np", "kind")
    Path("molecules.yaml").write_text(re.sub(r"  baseline.*\n", "", study.replace("5  ", "2  ")))
    assert re.search(r"test roc_auc.*best of 2 scores", project.call(*export), re.DOTALL)
    project.call(*predict)
    rows = csv.DictReader(Path("predictions.csv").read_text().splitlines())
    assert [(row["id"], row["predicted"]) for row in rows] == [("x", "acid"), ("y", "amine")]


def test_the_researchers_tutorial_then_an_edit_an_export_a_fault_and_cleaning(tmp_path):
    project, page = Project(tmp_path), blocks("tutorial-model.md")
    project.results, net = tmp_path / "results/study", Path("net.py")
    write_zip("t.zip", tu_files(*rings_and_trees()))
    net.write_text(page["python"])
    study = page["yaml"].replace("PROTEINS: {}", "t: {path: t.zip}").replace("folds: 5", "folds: 2")
    Path("study.yaml").write_text(re.sub(r"  gin.*\n", "", study).replace("32, 64", "32"))
    check, run = commands(page)
    assert "FAIL" not in project.call(*check)
    project.call(*run)
    assert [float(row["mean"]) > 60 for row in project.table("scores")] == [True, True]

    before = project.records()
    net.write_text(page["python"].replace("global_add_pool", "global_max_pool"))
    output = project.call("fairfold", "export", "study.yaml", "--model", "mine")
    assert "because net changed" in output
    assert {learner for learner, _ in project.trainings_since(before)} == {"Net"}
    story = project.call("fairfold", "store", "why", "results/study/cells/t/default/mine")
    assert re.search(r'learner: "net:Net".*"hidden": 32.*torch 2\.', story, re.DOTALL)

    stale = {a for a, record in before.items() if record["inputs"].get("learner") == "net:Net"}
    stale = {address for address in stale if address.parts[0] == "trainings"}
    project.call("fairfold", "store", "clean", "--yes")
    after = project.records()
    assert {a for a in before if a.parts[0] == "trainings" and a not in after} == stale != set()
    assert re.search(r"total +0 +0", project.call("fairfold", "estimate", "study.yaml"))

    predict = "fairfold", "predict", "study.fairfold", "t.zip", "--trust-code"
    here = project.call(*predict)
    net.write_text(page["python"].replace("x = self.second", "x = [][0] + self.second"))
    elsewhere = Project(tmp_path / "elsewhere")
    elsewhere.folder.mkdir()
    for name in ("study.fairfold", "t.zip"):
        shutil.copy(name, elsewhere.folder)
    assert elsewhere.call(*predict) == here
    assert here.count(",ring,") + here.count(",tree,") == 40

    output = project.call(*run, succeeds=False)
    traceback = r"Traceback .*\n  File \".*net\.py\", line 13, in forward\n"
    assert re.search(rf"mine on t, fold \d: the model's own code failed\.\n{traceback}", output)
    assert re.search(r'IndexError: .*\nAt the grid point \{"hidden": 32,', output)
    assert "src/fairfold" not in output


def test_a_study_from_python_with_every_option_of_the_protocol():
    from sklearn.tree import DecisionTreeClassifier

    graphs, classes = rings_and_trees()
    for number, graph in enumerate(graphs):
        nx.set_edge_attributes(graph, 0.5, "weight")
        graph.graph["group"] = number // 4
    results = api.run(
        datasets={"=007": {"data": graphs, "labels": classes}},
        models={"tree": {"learner": DecisionTreeClassifier, "max_depth": {"uniform": [1, 30]}}},
        protocol={
            "folds": 2,
            "repeats": 2,
            "inner_folds": 2,
            "search": 3,
            "metric": ["macro_f1", "roc_auc"],
            "class_weights": "balanced",
            "final_runs": 1,
        },
    )
    assert results.scores[["dataset", "metric", "folds"]].values.tolist() == [
        ["=007", "macro_f1", 4],
        ["=007", "roc_auc", 4],
    ]
    assert (len(results.folds), len(results.trials)) == (4, 12)
    assert len(list(Path("fairfold-store").glob("trainings/*/*"))) == 4 * (3 * 2 + 1)
    rows = results.predictions
    assert rows.groupby("id").size().tolist() == [2] * 40
    assert (rows.groupby([rows.position // 4, rows.fold // 2]).fold.nunique() == 1).all()
    assert (rows.label == [classes[position] for position in rows.position]).all()

    with pytest.raises(api.FairfoldError, match="Did you mean 'gin'"):
        api.run(datasets={"d": graphs}, models=["gim"])
    Path("mine.yaml").write_text("mine")
    with pytest.raises(api.FairfoldError, match="not ours to overwrite"):
        api.run("mine", datasets=["MUTAG"], models=["gin"])
