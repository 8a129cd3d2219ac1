import json
from pathlib import Path

import networkx as nx
import pytest

from fairfold.cli.audit import audit_data, describe
from fairfold.core.metrics import accuracy
from fairfold.data.labels import Labels
from fairfold.protocol.records import FinalRun, FoldResult, SearchSummary
from fairfold.protocol.score import score_fold
from fairfold.training.result import Status
from samples import labelled, tu_files, write_zip


def test_a_worked_example():
    """A ring of six and two triangles differ, but not to colour refinement."""
    ring, triangles = nx.cycle_graph(6), nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(3))
    marked = labelled(nx.cycle_graph(6), [1, 0, 0, 0, 0, 0])
    graphs = [
        ring,
        ring,
        marked,
        triangles,
        triangles,
        triangles,
        nx.path_graph(3),
        nx.path_graph(4),
    ]
    write_zip("t.zip", tu_files(graphs, "aabbbbab"))
    fold = {"test": [2, 3, 7], "model_selection": [{"train": [0, 4, 6], "validation": [1, 5]}]}
    Path("f.json").write_text(json.dumps([fold]))
    found = audit_data("t.zip", None, {"splits": "f.json"})
    keys = "distinct", "pairs", "conflicting_pairs", "test_copies", "ceiling", "wl_ceiling"
    assert {view: [found["copies"][view][key] for key in keys] for view in found["copies"]} == {
        "structure": [4, 6, 2, pytest.approx(200 / 3), 87.5, 75],
        "labels": [5, 4, 0, pytest.approx(100 / 3), 100, 75],
        "features": [5, 4, 0, pytest.approx(100 / 3), 100, 75],
    }
    assert found["majority"] == 62.5
    assert "isomorphic pairs" in describe(found)
    assert not Path("fairfold-store").exists()

    write_zip("t.zip", tu_files(graphs * 3, "aabbbbab" * 3))
    apart, together = (
        audit_data("t.zip", None, {"folds": 2, "group": g}) for g in (None, "copies")
    )
    assert [found["copies"]["labels"]["test_copies"] > 0 for found in (apart, together)] == [1, 0]


def test_a_score_on_unseen_graphs_leaves_out_the_duplicates():
    run = FinalRun(Status.OK, 0, 0, {}, "", [[1, 0]] * 3)
    final = FoldResult(0, Status.OK, None, SearchSummary(1, 0, {}), "ab", [3, 1, 2], [run])
    labels = Labels.of([["a"], ["a"], ["b"], ["a"]])
    unseen = [
        score_fold(final, labels, {"": accuracy}, seen)["unseen"] for seen in ([3], [1, 2, 3])
    ]
    assert unseen == [50, None]
    assert score_fold(final, labels, {"": accuracy})["untested"] == 1


def test_imdb_binary(mirror, monkeypatch):
    monkeypatch.setenv("FAIRFOLD_MIRROR", str(mirror))
    found = audit_data("IMDB-BINARY", None, {"features": "degree", "splits": "published"})
    keys = "distinct", "pairs", "conflicting_pairs", "test_copies", "undecided"
    assert [found["copies"]["structure"][key] for key in keys] == pytest.approx(
        [537, 3356, 1119, 55.7, 0]
    )


@pytest.mark.parametrize(("stereo", "pairs"), [(False, 3), (True, 1)])
def test_stereoisomers_are_duplicates_only_if_stereochemistry_is_dropped(stereo, pairs):
    smiles = ["C[C@H](N)O", "C[C@@H](N)O", "C/C=C/C", "C/C=C\\C", "CCO", "OCC", "CCN", "CCS"]
    Path("m.csv").write_text("smiles,y\n" + "".join(f"{s},{n % 2}\n" for n, s in enumerate(smiles)))
    found = audit_data("m.csv", None, {"stereo": stereo, "folds": 2})
    assert found["copies"]["features"]["pairs"] == pairs


def test_the_positive_class_is_named_where_a_metric_depends_on_it():
    rows = (f"{'C' * n}O,{'active' if n % 2 else 'inactive'}\n" for n in range(1, 21))
    Path("m.csv").write_text("smiles,y\n" + "".join(rows))
    note = "the positive class of average precision is 'active'"
    assert note in audit_data("m.csv", None, {"metric": "average_precision", "folds": 2})["notes"]
    assert note not in audit_data("m.csv", None, {"metric": "roc_auc", "folds": 2})["notes"]
