"""GNNs on the nodes of one network, against PyG's own layers and a plain training loop."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import sparse
from torch import nn
from torch_geometric import nn as pyg
from torch_geometric.transforms import Compose, ToUndirected
from torch_geometric.utils import to_undirected

from fairfold.bundle import Bundle
from fairfold.contract.checks import NotApplicableError, Subject, checks_for
from fairfold.contract.samples import generated
from fairfold.core.learner import Checkpoint, Inputs
from fairfold.core.registry import load_learner
from fairfold.data.network import Network
from fairfold.errors import FairfoldError
from fairfold.learners.gnn.custom.learner import ModuleLearner
from fairfold.learners.gnn.nodes import learner as node_learner
from fairfold.learners.gnn.nodes.features import fit_features, node_features
from fairfold.study.load import study_from
from fairfold.study.model_definitions import shipped_models

SAMPLE = generated("nodes")
FOLD, EVERY_NODE = SAMPLE.fold, np.arange(60)
PLAIN = {"layers": 2, "norm": "none", "residual": False, "dropout": 0, "input_dropout": 0}
SHORT = {"stop_on": "last", "epochs": 6, "patience": 9, "learning_rate": 0.01, "weight_decay": 0.01}


def network_of(x, links):
    rows, links = sparse.csr_array(np.array(x, float)), np.array(links, np.int32).reshape(-1, 3)
    return Network(rows.indptr, rows.indices, rows.data, rows.shape[1], links, ("a", "b"))


def irregular():
    """Return sparse features, and links that repeat in two types and leave node 0 isolated."""
    rng = np.random.default_rng(0)
    x = rng.random((60, 40)) * (rng.random((60, 40)) < 0.07)
    pairs = np.unique([rng.choice(EVERY_NODE[1:], 2, replace=False) for _ in range(150)], axis=0)
    links = [(0, *pair) for pair in pairs] + [(1, *pair) for pair in pairs[:20]]
    return network_of(x, links), torch.tensor(x).float(), torch.tensor(pairs.T)


def shipped(name, **settings):
    definition = shipped_models("nodes")[name]
    point = definition.grid("small").points()[0] | SHORT | settings
    return load_learner(definition.learner), point


def stock_layer(name, ours):
    """Return PyG's layer with its default settings, and with the weights of one of ours."""
    weights = copy.deepcopy(next(ours.children()).state_dict())
    if name == "mlp":
        layer = nn.Linear(*weights["weight"].shape[::-1])
    elif name == "gcn":
        layer = pyg.GCNConv(*weights["lin.weight"].shape[::-1])
    elif name == "gat":
        layer = pyg.GATConv(ours.attention.in_channels, *weights["att_src"].shape[:0:-1])
    else:
        layer, other = pyg.SAGEConv(*weights["weight"].shape[::-1]), ours.neighbours
        weights = {"lin_r.weight": weights["weight"], "lin_l.weight": other.lin.weight}
        weights["lin_l.bias"] = other.bias
    layer.load_state_dict(weights)
    return layer


@pytest.mark.parametrize(
    ("name", "undirected", "sparse_below"),
    [("mlp", True, 1), ("gcn", True, 0)]
    + [(name, both, 1) for name in ("gcn", "gat", "graphsage") for both in (True, False)],
)
def test_training_equals_a_plain_loop_over_pygs_layers(name, undirected, sparse_below, monkeypatch):
    monkeypatch.setattr(node_learner, "SPARSE_BELOW", sparse_below)
    network, x, edges = irregular()
    learner, point = shipped(name, **PLAIN, undirected=undirected, feature_norm="none")
    inputs = Inputs(network, Bundle())
    untrained = learner.untrained(network, FOLD, learner.complete(point))
    loop = learner.training_loop(untrained, inputs, FOLD, learner.complete(point), seed=3)
    layers = nn.ModuleList(stock_layer(name, layer) for layer in loop.network.layers)
    links = () if name == "mlp" else (to_undirected(edges) if undirected else edges,)

    def scores():
        return layers[1](layers[0](x, *links).relu(), *links)

    optimiser = torch.optim.Adam(layers.parameters(), lr=0.01, weight_decay=0.01)
    for _ in range(point["epochs"]):
        optimiser.zero_grad()
        truth = torch.tensor(FOLD.train.labels.codes).long()
        nn.functional.cross_entropy(scores()[FOLD.train.units], truth).backward()
        optimiser.step()
    found = learner.predict(learner.fit(inputs, FOLD, point, 3), inputs, EVERY_NODE)
    np.testing.assert_allclose(found, scores().softmax(1).detach(), atol=2e-5)


def test_features_are_scaled_and_imputed_from_the_training_nodes_alone():
    network, train = network_of([[1, 1], [3, 0], [np.nan, 1], [90, 0]], []), np.arange(2)

    def features(normalisation):
        return node_features(network, fit_features(network, train, normalisation)).toarray()

    assert features("none").tolist() == [[1, 1], [3, 0], [2, 1], [90, 0]]
    np.testing.assert_allclose(features("rows"), [[0.5, 0.5], [1, 0], [2 / 3, 1 / 3], [1, 0]])
    assert features("columns").tolist() == [[1, -1], [0, 1], [1, 0], [0, 88]]


@pytest.mark.parametrize("constant", [-0.1, 0.3, 0.7, 2])
def test_a_column_that_is_constant_on_the_training_nodes_becomes_zeros(constant):
    network = network_of([[constant]] * 20 + [[3.3]], [])
    assert not node_features(
        network, fit_features(network, np.arange(20), "columns")
    ).count_nonzero()


@pytest.mark.parametrize("name", ["mlp", "gcn", "gat", "graphsage"])
def test_a_network_without_links_or_features_can_be_learnt(name):
    inputs = Inputs(network_of(np.zeros((60, 0)), []), Bundle())
    learner, point = shipped(name, residual=True)
    found = learner.predict(learner.fit(inputs, FOLD, point, 0), inputs, EVERY_NODE)
    np.testing.assert_allclose(found, found[:1].repeat(60, axis=0), atol=1e-6, equal_nan=False)


class Whole(nn.Module):
    """Takes `data`, changes it in place, and ends in a log-softmax, as PyG's tutorial does."""

    def __init__(self, num_features, num_classes):
        super().__init__()
        self.convolution = pyg.GCNConv(num_features, num_classes)

    def forward(self, data):
        assert sorted(data.keys()) == ["edge_index", "x"]
        assert data.x.max() == 1
        data.x *= 2
        x = nn.functional.dropout(data.x, 0.3, self.training)
        return self.convolution(x, data.edge_index).log_softmax(1)


LIBRARY = {"hidden_channels": 8, "num_layers": 2, "dropout": 0.3, "transforms": ["ToUndirected"]}
MODELS = {
    **{
        name: lambda name=name: shipped(name, norm="batch", residual=True)
        for name in ("mlp", "gcn", "gat", "graphsage")
    },
    **{
        module.__name__: lambda module=module: (ModuleLearner(module), SHORT | LIBRARY)
        for module in (pyg.GCN, pyg.GAT, pyg.GraphSAGE)
    },
    "Whole": lambda: (ModuleLearner(Whole), SHORT),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_model_keeps_the_contract_and_learns(name):
    learner, point = MODELS[name]()
    subject = Subject(learner, "nodes", point | {"epochs": 25, "learning_rate": 0.05}, SAMPLE)
    for check in checks_for(SAMPLE.labels.kind):
        if check.__name__ == "ignores_node_order":
            with pytest.raises(NotApplicableError):
                check(subject)
        else:
            check(subject)
    accuracy = (subject.predict(subject.model, EVERY_NODE).argmax(1) == EVERY_NODE % 3).mean()
    assert accuracy > (0.45 if name == "mlp" else 0.6)  # The features alone tell little.


class Last(Checkpoint):
    def __init__(self, saved=None):
        self.saved, self.offers = saved, []

    def load(self):
        return self.saved

    def offer(self, state):
        self.offers.append(copy.deepcopy(state()))


@pytest.mark.parametrize("name", ["gcn", "gat", "GCN"])
def test_a_training_resumes_from_a_checkpoint_to_the_same_weights(name):
    (learner, point), inputs, first = MODELS[name](), Inputs(SAMPLE.data, Bundle()), Last()
    [whole] = learner.fit_resumably(inputs, FOLD, [point], 0, first)
    [resumed] = learner.fit_resumably(inputs, FOLD, [point], 0, second := Last(first.offers[2]))
    assert len(second.offers) == len(first.offers) - 2
    np.testing.assert_equal(resumed.model.weights, whole.model.weights)


def test_a_module_takes_one_step_an_epoch_and_sees_the_links_types():
    calls = []

    class Typed(nn.Linear):
        def __init__(self, in_features, classes):
            super().__init__(in_features, classes)

        def forward(self, x, edge_index, edge_type):
            calls.append((self.training, torch.vstack((edge_type, edge_index)).T.tolist()))
            return super().forward(x)

    network = irregular()[0]
    fold = replace(FOLD, train=replace(FOLD.train, units=EVERY_NODE, labels=SAMPLE.labels))
    ModuleLearner(Typed).fit(Inputs(network, Bundle()), fold, SHORT, 0)
    assert [is_training for is_training, _ in calls] == [False, *[True, False] * 6, False, False]
    assert all(links == network.links.tolist() for _, links in calls)

    calls.clear()
    point = SHORT | {"transforms": ["ToUndirected"]}
    ModuleLearner(Typed).fit(Inputs(network, Bundle()), fold, point, 0)
    both_ways = np.unique(np.vstack((network.links, network.links[:, [0, 2, 1]])), axis=0)
    assert calls[0][1] == both_ways.tolist()


class Untyped(pyg.GCNConv):
    def __init__(self, num_features, num_classes):
        super().__init__(num_features, num_classes)


def composed(data):
    return Compose([ToUndirected()])(data)


def with_inverse_types(data):
    data.edge_index = torch.hstack((data.edge_index, data.edge_index.flip(0)))
    data.edge_type = torch.cat((data.edge_type, data.edge_type + 2))
    return data


def without_one_nodes_links(data):
    return data.edge_subgraph((data.edge_index != 1).all(0))


@pytest.mark.parametrize(
    ("transform", "is_warned"),
    [
        ("composed", True),
        ("RemoveDuplicatedEdges(key='edge_type')", True),
        ("ToUndirected", False),
        ("with_inverse_types", False),
        ("without_one_nodes_links", False),
    ],
)
def test_a_transform_that_adds_up_link_types_gets_a_warning(transform, is_warned, caplog):
    point = SHORT | {"transforms": [transform], "epochs": 1}
    ModuleLearner(Untyped).fit(Inputs(irregular()[0], Bundle()), FOLD, point, 0)
    assert ("changes the `edge_type`" in caplog.text) == is_warned


def test_what_cannot_work_on_nodes_is_refused():
    inputs, library = Inputs(SAMPLE.data, Bundle()), SHORT | LIBRARY
    with pytest.raises(FairfoldError, match=r"each node and class, here \(60, 3\), and gave"):
        ModuleLearner(pyg.GCN).fit(inputs, FOLD, library | {"out_channels": 5}, 0)
    with pytest.raises(FairfoldError, match="must return a graph of the same nodes"):
        ModuleLearner(pyg.GCN).fit(inputs, FOLD, library | {"transforms": ["VirtualNode"]}, 0)
    model = {"learner": "torch_geometric.nn:GCN", "batch_size": 8}
    with pytest.raises(FairfoldError, match="`batch_size` is for whole graphs"):
        study_from({"datasets": ["Cora"], "models": {"m": model}})
