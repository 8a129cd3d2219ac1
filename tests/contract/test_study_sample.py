"""`fairfold check STUDY`, on a sample of the study's own data."""

from pathlib import Path

import networkx as nx
import numpy as np
import pytest

from fairfold.api.study_file import write_study
from fairfold.cli.check import check
from fairfold.contract.samples import generated
from fairfold.contract.shuffling import with_shuffled_nodes
from fairfold.data.ragged import owners_of
from fairfold.errors import FairfoldError
from samples import rings_and_trees

MODELS = """
from torch import nn
from torch_geometric.nn import GINEConv, global_add_pool
from own_models import BySize, ReadsPositions

class Fixed(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = GINEConv(nn.Linear(23, 2), edge_dim=11)

    def forward(self, data):
        return global_add_pool(self.conv(data.x, data.edge_index, data.edge_attr), data.batch)

class Scribbles(BySize):
    def fit(self, inputs, fold, point, seed):
        model = super().fit(inputs, fold, point, seed)
        fold.train.labels.codes[:] = 1 - fold.train.labels.codes
        return model

class Exits(BySize):
    def fit(self, inputs, fold, point, seed):
        raise SystemExit(0)
"""


def study(model):
    """Write a study of 600 graphs with 23 node labels and 11 edge labels, most of them rare."""
    graphs, classes = rings_and_trees(600)
    for number, graph in enumerate(graphs):
        nx.set_edge_attributes(graph, "usual", "label")
        if number < 80:
            graph.nodes[0]["label"] = 3 + number % 20
        elif number < 120:
            graph.edges[next(iter(graph.edges))]["label"] = f"rare{number % 10}"
    Path("sampled.py").write_text(MODELS)
    data = {"d": {"data": graphs, "labels": classes}}
    return str(write_study("s", data, {"m": {"learner": f"sampled.py:{model}"}}, {}))


@pytest.mark.parametrize("model", ["Fixed", "Scribbles"])
def test_a_model_that_runs_in_the_study_passes(model, capsys):
    assert check(study(model), None, {})
    output = capsys.readouterr().out
    assert output.startswith("m, on a sample of d (labels):")
    assert output.count("  ok ") == (7 if model == "Fixed" else 6)
    assert not Path("fairfold-store").exists()


def test_a_fault_is_found_on_the_sample(capsys):
    assert not check(study("ReadsPositions"), None, {})
    assert "FAIL  ignores node order" in capsys.readouterr().out


def test_the_guard_stops_a_model_as_it_would_in_a_job():
    with pytest.raises(FairfoldError, match=r"called sys\.exit\(0\)"):
        check(study("Exits"), None, {})


def test_shuffling_keeps_each_graph_with_its_features():
    def described(data):
        graphs, sizes = data.graphs, data.graphs.node_attributes[:, 0]  # No two are alike.
        nodes = zip(owners_of(graphs.node_offsets), sizes, data.features.rows, strict=True)
        ends = sizes[owners_of(graphs.arc_offsets)], sizes[graphs.neighbours]
        arcs = zip(*ends, graphs.edge_labels[:, 0], graphs.edge_attributes[:, 0], strict=True)
        return sorted(nodes), sorted(arcs)

    data = generated("graphs").data
    shuffled = with_shuffled_nodes(data)
    assert described(shuffled) == described(data)
    assert (shuffled.features.rows != data.features.rows).mean() > 0.5
    lists = np.split(shuffled.graphs.neighbours, shuffled.graphs.arc_offsets[1:-1])
    assert all((np.diff(neighbours) > 0).all() for neighbours in lists)
