"""Exported models of every family, applied to files that they have never seen."""

import csv
import json
import shutil
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml

from clubs import club, write_club, write_clubs
from fairfold.cli.export import export_model, predict
from fairfold.errors import FairfoldError
from fairfold.export.model_file import Exported
from fairfold.runner.cleaning import check_environment, environment
from fairfold.study.load import load_study
from molecules import acids_and_amines
from processes import forget_sources
from samples import rings_and_trees, tu_files, write_zip


def export(dataset, model, task="graphs", **settings):
    models = {"m": {"learner": model, **settings}}
    study = {"task": task, "datasets": {"d": dataset}, "models": models, "protocol": {"folds": 3}}
    Path("s.yaml").write_text(yaml.safe_dump(study))
    assert export_model("s.yaml", None, None, None, scored=False) == 0
    shutil.rmtree("fairfold-store")


def predicted(data, model="s.fairfold", trust_code=False, **options):
    predict(Path(model), Path(data), Path("out.csv"), options, trust_code)
    return list(csv.DictReader(Path("out.csv").read_text().splitlines()))


def molecules(**options):
    Path("m.csv").write_text(acids_and_amines())
    return {"path": "m.csv", **options}


NEW = "Compound ID;SMILES\n007;OC(=O)CCCc1ccccc1\nbad;C1CC(\nNA;NCCCc1ccc([Se]C)cc1.Cl\n"


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("gin", {"grid": "small", "epochs": 30}),
        ("ugboost", {"grid": "small", "universum_size": 10}),
        ("morgan", {"grid": "small", "trees": 20}),
        ("sklearn.linear_model:LogisticRegression", {"C": [1, 10]}),
    ],
)
def test_new_molecules_keep_their_ids_their_order_and_the_users_labels(model, settings, capsys):
    export(molecules(salts="strip"), model, **settings)
    assert Exported.read(Path("s.fairfold")).about["trained_on"] == 96
    Path("new.csv").write_text(NEW)
    rows = predicted("new.csv", trust_code=True)
    answers = [(row["id"], row["predicted"]) for row in rows]
    assert answers == [("007", "acid"), ("bad", ""), ("NA", "amine")]
    assert float(rows[0]["probability_acid"]) > 0.5 > float(rows[0]["probability_amine"])
    notes = capsys.readouterr().err
    assert "1 nodes have labels that the model has never seen (Se)" in notes
    assert "1 salts and mixtures cut" in notes


@pytest.mark.parametrize("model", ["gcn", "gine", "gat", "gatedgcn", "gps"])
def test_a_modern_model_with_encodings_predicts_new_molecules_alone_or_together(model):
    dataset = molecules(features="labels+attributes+one_hot_degree+laplacian_4")
    export(dataset, model, grid="small", pooling="sum", stop_on="loss", epochs=30)
    smiles = ["OC(=O)CCCc1ccccc1", "NCCCc1ccc(C)cc1", "C"]
    Path("new.smi").write_text("\n".join(smiles))
    rows = predicted("new.smi")
    assert [row["predicted"] for row in rows[:2]] == ["acid", "amine"]
    for text, row in zip(smiles, rows, strict=True):
        Path("one.smi").write_text(text)
        [alone] = predicted("one.smi")
        assert float(alone["probability_acid"]) == pytest.approx(
            float(row["probability_acid"]), abs=1e-4
        )


def test_a_model_of_smiles_reads_an_sdf_file_as_the_same_molecules():
    from rdkit import Chem

    export(molecules(), "gboost", grid="small")
    smiles = ["OC(=O)Cc1ccccc1", "NCc1ccncc1"]
    Path("new.smi").write_text("".join(f"{s} m{n}\n" for n, s in enumerate(smiles)))
    blocks = (Chem.MolToMolBlock(Chem.AddHs(Chem.MolFromSmiles(s))) for s in smiles)
    Path("new.sdf").write_text("".join(f"m{n}{block}$$$$\n" for n, block in enumerate(blocks)))
    assert predicted("new.sdf") == predicted("new.smi")
    with pytest.raises(
        FairfoldError, match=r"t\.zip: the model needs the node columns 'aromatic', 'charge'"
    ):
        predicted(write_zip("t.zip", tu_files(*rings_and_trees(4))))


def write_network(folder, seed, columns=("age", "colour", "label")):
    """Colours and ages tell the classes of half the nodes. Links tell those of the others."""
    rng, rows = np.random.default_rng(seed), []
    for node in range(90):
        kind, telling = node % 2, node % 4 < 2
        colour = ["red", "blue"][kind] if telling else "grey"
        age = 40 + telling * (20 * kind - 10) + rng.normal()
        rows.append({"id": f"n{node}", "age": age, "colour": colour, "label": "xy"[kind]})
    Path(folder).mkdir()
    with Path(folder, "nodes.csv").open("w") as file:
        writer = csv.DictWriter(file, ["id", *columns], extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    links = (f"n{n},n{4 * m + n % 2}\n" for n in range(90) for m in rng.integers(22, size=3))
    Path(folder, "edges.csv").write_text("source,target\n" + "".join(links))


@pytest.mark.parametrize("model", ["stacked", "gibbs", "markov"])
def test_a_new_network_is_classified_by_its_links_whatever_the_order_of_its_columns(model):
    write_network("old", 0)
    write_network("new", 1, columns=("colour", "age"))
    ignored = {"ignore": ["age"]} if model == "markov" else {}
    export({"path": "old", **ignored}, model, "nodes", grid="small")
    rows = predicted("new")
    assert [row["id"] for row in rows] == [f"n{node}" for node in range(90)]
    assert sum(row["predicted"] == "xy"[node % 2] for node, row in enumerate(rows)) > 85
    write_network("poor", 1, columns=("age",))
    with pytest.raises(FairfoldError, match="the model needs the node columns 'colour'"):
        predicted("poor")


def test_names_are_found_in_plain_text():
    people = ["Ada", "Bo", "Cyril", "Di", "Edna", "Flo"] * 3
    text = "-DOCSTART- O\n\nWe O\nmet O\n{} B-PER\non O\nday O\n{} O\n"
    Path("t.conll").write_text("\n".join(map(text.format, people, range(18))))
    export({"path": "t.conll"}, "stacked", "names", grid="small", inner_folds=2)
    Path("note.txt").write_text("Then we met Gus on day 99.")
    found = [row for row in predicted("note.txt") if row["predicted"] != "O"]
    assert [list(row.values())[:5] for row in found] == [["note.txt", "12", "15", "Gus", "B-PER"]]


def test_the_atoms_of_a_new_database_are_predicted():
    write_clubs("clubs")
    export({"path": "clubs", "model": "clubs.mln", "query": "Smokes"}, "pl", "logic", grid="small")
    Path("clubs.mln").unlink()
    lines, smokes = club(7)
    write_club(".", 7, lines, {})
    chances = {row["atom"]: float(row["probability_true"]) for row in predicted("club7.db")}
    smokers, others = ([chances[f"Smokes({p})"] for p in smokes if smokes[p] == s] for s in (1, 0))
    assert np.mean(smokers) > np.mean(others) + 0.3


def test_what_cannot_be_exported_or_read_is_refused():
    write_network("old", 0)
    with pytest.raises(FairfoldError, match="m cannot be exported"):
        export({"path": "old"}, "ceiling", "nodes")
    with pytest.raises(FairfoldError, match="m cannot be exported"):
        export({"path": "old"}, "local", "nodes", grid="small", base="GaussianNB")
    assert not Path("s.fairfold").exists()
    assert not Path("fairfold-store").exists()
    export({"path": "old"}, "local", "nodes", grid="small")
    with pytest.raises(FairfoldError, match="holds no predictions"):
        predict(Path("s.fairfold"), Path("old"), Path("old/nodes.csv"), {}, trust_code=False)
    with pytest.raises(FairfoldError, match=r"not a model that .* It is not replaced"):
        export_model("s.yaml", None, None, Path("old/nodes.csv"), scored=False)

    export(molecules(), "sklearn.naive_bayes:GaussianNB")
    with pytest.raises(FairfoldError, match="add --trust-code"):
        predicted("m.csv")
    with pytest.raises(FairfoldError, match="is an input"):
        predict(Path("s.fairfold"), Path("m.csv"), Path("m.csv"), {}, trust_code=True)
    Path("cut.fairfold").write_bytes(Path("s.fairfold").read_bytes()[:-40])
    with pytest.raises(FairfoldError, match="or it is damaged"):
        predicted("m.csv", "cut.fairfold")
    with zipfile.ZipFile("later.fairfold", "w") as archive:
        archive.writestr("model.json", json.dumps({"format": 3}))
    with pytest.raises(FairfoldError, match="has format 3"):
        predicted("m.csv", "later.fairfold")
    with pytest.raises(FairfoldError, match="has format 3"):
        export_model("s.yaml", None, None, Path("later.fairfold"), scored=False)
    replace(Exported.read(Path("s.fairfold")), task="links").write(Path("later.fairfold"))
    with pytest.raises(FairfoldError, match=r"unknown task 'links'.* Upgrade"):
        predicted("m.csv", "later.fairfold")


def test_models_that_cannot_be_exported_are_passed_over(capsys):
    write_network("old", 0)
    models = {"nb": {"learner": "local", "base": "GaussianNB"}, "ceiling": {}}
    models["mine"] = {"learner": "stacked", "grid": "small"}
    study = {"task": "nodes", "datasets": {"d": {"path": "old"}}, "models": models}
    Path("s.yaml").write_text(yaml.safe_dump(study, sort_keys=False))
    export_model("s", None, None, None, scored=False)
    assert "nb, ceiling cannot be exported" in capsys.readouterr().err
    assert Exported.read(Path("s.fairfold")).learner == "stacked"


def rewrite(path, change):
    rows = list(csv.reader(Path(path).read_text().splitlines()))
    Path(path).write_text("".join(",".join(row) + "\n" for row in change(rows)))


@pytest.mark.parametrize(
    "options", [{"source": "fan", "target": "idol"}, {"source": 2, "target": 1}, {}]
)
def test_links_keep_the_direction_and_the_type_that_they_had_in_training(options, capsys):
    write_network("old", 0)
    rewrite(
        "old/edges.csv", lambda rows: [["idol", "fan", "how"], *([b, a, "x"] for a, b in rows[1:])]
    )
    export({"path": "old", "type": "how", **options}, "stacked", "nodes", grid="small")
    expected = predicted("old")
    assert expected == predicted("old", type="how", **options)
    rewrite("old/edges.csv", lambda rows: [row[::-1] for row in rows])
    assert predicted("old") == expected
    assert "taken as" not in capsys.readouterr().err
    rewrite("old/edges.csv", lambda rows: [["how", "a", "b"], *rows[1:]])
    predicted("old")
    assert "'a' taken as the source, in place of" in capsys.readouterr().err


def test_a_model_of_untyped_links_takes_links_of_any_type():
    write_network("old", 0)
    export({"path": "old"}, "stacked", "nodes", grid="small")
    expected = predicted("old")
    rewrite("old/edges.csv", lambda rows: [[*rows[0], "type"], *([*r, "x"] for r in rows[1:])])
    assert predicted("old") == expected


def test_molecules_come_from_the_column_that_they_came_from_in_training(capsys):
    molecules()
    rewrite(
        "m.csv",
        lambda rows: [
            ["ref", "Parent", "kind", "SMILES", "id"],
            *([*r, "C", "0"] for r in rows[1:]),
        ],
    )
    export(
        {"path": "m.csv", "smiles": "Parent", "id": "ref", "label": "kind"}, "gboost", grid="small"
    )
    capsys.readouterr()
    rows = predicted("m.csv")
    assert [(row["id"], row["predicted"]) for row in rows[:2]] == [("m0", "acid"), ("m1", "amine")]
    assert "taken as" not in capsys.readouterr().err
    Path("new.csv").write_text(NEW)
    assert predicted("new.csv")[0]["id"] == "007"
    assert "'SMILES' taken as the smiles, in place of 'Parent'" in capsys.readouterr().err


def test_tables_of_graphs_keep_their_headings_and_need_their_labels():
    Path("t").mkdir()
    nodes = (f"{g},{n},{'ab'[g % 2]}\n" for g in range(30) for n in range(2))
    Path("t/nodes.csv").write_text("case,atom no,element\n" + "".join(nodes))
    Path("t/edges.csv").write_text("case,x,y\n" + "".join(f"{g},0,1\n" for g in range(30)))
    classes = "".join(f"{'pq'[g % 2]},{g}\n" for g in range(30))
    Path("t/graphs.csv").write_text("label,case\n" + classes)
    headings = {"graph": "case", "id": "atom no", "source": "x", "target": "y"}
    export({"path": "t", **headings}, "gboost", grid="small")
    assert [row["predicted"] for row in predicted("t")] == ["p", "q"] * 15
    rewrite("t/nodes.csv", lambda rows: [row[:2] for row in rows])
    with pytest.raises(FairfoldError, match="the model needs node labels"):
        predicted("t")


def test_new_or_missing_edge_labels_are_reported(capsys):
    export(molecules(), "gboost", grid="small")
    Path("new.smi").write_text("n/a\nCC#N\nCCO\n")
    assert len(predicted("new.smi")) == 2
    notes = capsys.readouterr().err
    assert "1 edges have labels that the model has never seen (triple)" in notes
    assert "1 row taken as the header ('n/a')" in notes


def test_the_holdout_of_an_export_has_both_classes_though_groups_do_not():
    rows = [f"{row},{n // 6}{row[-1]}" for n, row in enumerate(acids_and_amines().split()[1:])]
    Path("m.csv").write_text("\n".join(["name,smiles,label,batch", *rows[:60]]))
    export({"path": "m.csv", "group": "batch", "metric": "roc_auc"}, "gboost", grid="small")
    assert predicted("m.csv")[0]["predicted"] == "acid"


@pytest.mark.parametrize("part", ["torch", "fairfold"])
def test_cleaning_stops_where_the_last_run_had_another_environment(part):
    study = load_study("demo")
    then = environment(study, {})
    check_environment(study, then)
    then[study.cells[0].learner][part] += ".1"
    with pytest.raises(FairfoldError, match=f"last ran with {part}"):
        check_environment(study, then)


READS_A_FILE = """
from pathlib import Path
import numpy as np
from fairfold.custom import Bundle, Learner

class Fixed(Learner):
    def fit(self, inputs, fold, point, seed):
        return Bundle()

    def predict(self, model, inputs, units):
        return np.tile(np.load(Path(__file__).parent / "shares/v1.0.npy"), (len(units), 1))

    save = load = lambda self, model: model
"""


def test_an_export_carries_the_files_that_its_model_lists(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("fixed.py").write_text(READS_A_FILE)
    Path("shares").mkdir()
    np.save("shares/v1.0.npy", [0.25, 0.75])
    export(molecules(), "fixed.py:Fixed", files="shares")
    shutil.rmtree("shares")
    Path("fixed.py").unlink()
    forget_sources("fixed")
    assert predicted("m.csv", trust_code=True)[0]["probability_amine"] == "0.75"
    forget_sources("fixed")
