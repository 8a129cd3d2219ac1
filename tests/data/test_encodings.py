"""One-hot degrees and positional encodings, against PyG and networkx, and as models get them."""

from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from torch_geometric.data import Data
from torch_geometric.nn import global_add_pool
from torch_geometric.transforms import AddRandomWalkPE

from fairfold.bundle import Bundle
from fairfold.core.learner import Fold, Inputs, Labelled
from fairfold.data import encodings
from fairfold.errors import FairfoldError
from fairfold.learners.gnn.custom.batches import PygBatcher
from fairfold.learners.gnn.custom.learner import ModuleLearner
from fairfold.study.catalogue import catalogue
from fairfold.study.load import study_from
from fairfold.tasks.graphs import GraphTask
from molecules import acids_and_amines
from samples import any_graphs, graph_data, permuted

AWKWARD = [nx.empty_graph(0), nx.empty_graph(1), nx.path_graph(2), nx.cycle_graph(6)]


def by_graph(graphs, part):
    data = graph_data(graphs, [part])
    columns = data.table(data.features.columns)[data.features.rows]
    return np.split(columns, data.graphs.node_offsets[1:-1])


@settings(max_examples=20, deadline=None)
@given(any_graphs())
def test_random_walks_are_those_of_pyg(graphs):
    for graph, found in zip(graphs, by_graph(graphs, "random_walk_5"), strict=True):
        arcs = torch.tensor(list(graph.to_directed().edges), dtype=torch.long).reshape(-1, 2).T
        stock = AddRandomWalkPE(5)(Data(edge_index=arcs, num_nodes=len(graph))).random_walk_pe
        np.testing.assert_allclose(found, stock, atol=1e-6)


@settings(max_examples=20, deadline=None)
@given(any_graphs())
def test_laplacian_columns_are_the_lowest_orthonormal_eigenvectors_and_then_zeros(graphs):
    graphs = [*graphs, *AWKWARD[1:]]
    for graph, found in zip(graphs, by_graph(graphs, "laplacian_4"), strict=True):
        if not len(graph):
            continue
        laplacian = nx.normalized_laplacian_matrix(graph, sorted(graph)).toarray()
        values = np.linalg.eigvalsh(laplacian)[nx.number_connected_components(graph) :][:4]
        vectors, padding = np.hsplit(found, [len(values)])
        np.testing.assert_allclose(laplacian @ vectors, vectors * values, atol=1e-6)
        np.testing.assert_allclose(vectors.T @ vectors, np.eye(len(values)), atol=1e-6)
        assert not padding.any()


def test_eigenvectors_do_not_depend_on_the_basis_that_the_solver_picks(monkeypatch):
    graphs = [nx.cycle_graph(6), nx.star_graph(5), nx.path_graph(4), nx.petersen_graph()]
    expected, eigh = by_graph(graphs, "laplacian_3"), np.linalg.eigh

    def in_another_basis(matrix):
        turn = np.linalg.qr(np.random.default_rng(0).normal(size=matrix.shape))[0]
        values, vectors = eigh(turn.T @ matrix @ turn)
        return values, turn @ vectors

    monkeypatch.setattr(np.linalg, "eigh", in_another_basis)
    found = by_graph(graphs, "laplacian_3")
    np.testing.assert_allclose(np.vstack(found), np.vstack(expected), atol=1e-6)


def test_the_eigenvectors_of_a_graph_without_symmetries_ignore_node_order():
    graph, rng = nx.gnm_random_graph(12, 24, seed=1), np.random.default_rng(0)
    first, *others = by_graph([graph, *(permuted(graph, rng) for _ in range(5))], "laplacian")
    for other in others:
        np.testing.assert_allclose(np.sort(other, axis=0), np.sort(first, axis=0), atol=1e-6)


def test_a_graph_too_large_for_eigenvectors_is_refused(monkeypatch):
    monkeypatch.setattr(encodings, "MAX_LAPLACIAN_NODES", 5)
    with pytest.raises(FairfoldError, match="a graph has 6 nodes"):
        graph_data(AWKWARD, ["laplacian"])


def test_one_hot_degrees_have_the_columns_of_the_training_graphs():
    data = graph_data([nx.path_graph(3), nx.star_graph(3)], ["one_hot_degree"])
    table = data.table(data.vocabulary(np.array([0])))[data.features.rows]
    assert table.tolist() == [[1, 0], [0, 1], [1, 0], [0, 0], [1, 0], [1, 0], [1, 0]]
    assert data.features.parts == ("degree",)


def test_a_module_gets_encodings_in_x_and_under_the_names_of_pyg():
    data = graph_data(AWKWARD, ["constant", "random_walk_3", "laplacian_2"])
    batcher = PygBatcher(data, data.table(data.features.columns), [], [], False, "cpu")
    batch = batcher(np.array([3, 0, 2]))()
    assert batch.random_walk_pe.tolist() == [[0, 0.5, 0]] * 6 + [[0, 0, 0]] + [[0, 1, 0]] * 2
    apart = torch.hstack((batch.random_walk_pe, batch.laplacian_eigenvector_pe))
    assert batch.x[:, 1:].equal(apart)


class Embedded(torch.nn.Module):
    """Takes OGB's indices, and the encodings beside them."""

    def __init__(self, num_classes):
        super().__init__()
        self.atoms, self.walks = (
            torch.nn.Embedding(119, num_classes),
            torch.nn.Linear(3, num_classes),
        )

    def forward(self, x, edge_index, random_walk_pe, batch):
        assert x.shape[1] == 9
        return global_add_pool(self.atoms(x[:, 0]) + self.walks(random_walk_pe), batch)


def test_a_module_on_ogbs_indices_gets_the_encodings_beside_them(tmp_path):
    Path(tmp_path, "m.csv").write_text(acids_and_amines())
    task, learner = GraphTask(), ModuleLearner(Embedded)
    reading = task.read(tmp_path / "m.csv", {"atom_features": "ogb"})
    features = task.features(reading.structure, "labels+random_walk_3", "training")
    inputs, units = Inputs(task.load(reading.structure, features), Bundle()), np.arange(20)
    part = Labelled(units, reading.labels.take(units))
    model = learner.fit(inputs, Fold(part, part), {"epochs": 1}, 0)
    assert np.isfinite(learner.predict(model, inputs, units)).all()


def test_new_graphs_get_the_encodings_that_they_would_have_had_in_training(tmp_path):
    task, name = GraphTask(), "labels+one_hot_degree+random_walk_4+laplacian_3"
    Path(tmp_path, "old.csv").write_text("smiles,label\nCCO,a\nc1ccccc1O,b\nC,a\n")
    Path(tmp_path, "new.csv").write_text("smiles\nc1ccccc1O\nCC(C)(C)C\n")
    reading = task.read(tmp_path / "old.csv", {})
    features = task.features(reading.structure, name, "training")
    layout = task.layout(reading.structure, features, {}, reading.facts)
    unseen = task.read_unseen(tmp_path / "new.csv", layout, {})
    old, new = task.load(reading.structure, features), unseen.data
    old_rows, new_rows = (d.table(layout["columns"])[d.features.rows] for d in (old, new))
    np.testing.assert_array_equal(new_rows[:7], old_rows[3:10])
    assert [count for note, count in unseen.notes.items() if "(degree 4)" in note] == [1]


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ("random_walk_0", "from 1 to 256"),
        ("laplacian+laplacian_4", "'laplacian' is given twice"),
        ("laplace", "laplacian"),
    ],
)
def test_bad_features_are_refused(features, message):
    with pytest.raises(FairfoldError, match=message):
        study_from({"datasets": {"MUTAG": {"features": features}}, "models": ["gin"]})


def test_a_social_set_has_the_published_splits_of_its_degrees_or_constants():
    def splits(features):
        return catalogue().splits("IMDB-BINARY", features)

    assert splits("one_hot_degree+laplacian") == splits("degree") != splits("constant")
    assert splits("constant+random_walk") == splits("constant")
    with pytest.raises(FairfoldError, match="Choose those"):
        splits("random_walk")
