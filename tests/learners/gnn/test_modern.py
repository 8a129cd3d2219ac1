"""The modern models: the fast forms against PyG's, and the backbone against OGB's baselines."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional
from torch_geometric.nn import GCNConv

from fairfold.contract.samples import generated
from fairfold.core.epochs import stopped_at
from fairfold.core.learner import Inputs
from fairfold.core.registry import load_learner
from fairfold.data.features import GraphData, node_features
from fairfold.errors import FairfoldError
from fairfold.learners.gnn.engine.tape import Value, array, leaf
from fairfold.learners.gnn.learner import Trained
from fairfold.learners.gnn.objectives import Classification
from fairfold.learners.gnn.ops.node_dropout import drop
from fairfold.study.model_definitions import shipped_models
from fairfold.tasks.graphs import GraphTask
from molecules import measured
from neural import EVERY, GRAPHS, Setting
from samples import MODERN_MODELS, any_graphs, graph_data

FAST, PLAIN = "cpu", "cpu:0"
SAMPLE = generated("graphs")
"""Graphs with node and edge labels and attributes. The first have no node, one node or no edge."""
RECIPES = st.fixed_dictionaries(
    {
        "layers": st.sampled_from([1, 3]),
        "hidden": st.sampled_from([4, 9]),
        "norm": st.sampled_from(["batch", "layer", "none"]),
        "dropout": st.sampled_from([0.0, 0.3]),
        "walk_steps": st.sampled_from([0, 4]),
        "pooling": st.sampled_from(["sum", "mean", "max"]),
        "head_layers": st.sampled_from([1, 2]),
    }
    | dict.fromkeys(
        ("edge_features", "residual", "feed_forward", "last_relu", "virtual_node"), st.booleans()
    )
)


@pytest.fixture
def _float64():
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


def built(model, data, device, grid="small", **changes):
    """Return a network with the same random weights on any device, and its source of batches."""
    definition = shipped_models()[model]
    learner, point = load_learner(definition.learner), definition.grid(grid).points()[0] | changes
    every = np.arange(len(data.graphs))
    architecture = learner.architecture(point, data, every)
    untrained = Trained(data.vocabulary(every), 3, architecture, 9, {}, Classification())
    inputs = Inputs(data, learner.prepare(data, learner.needs(point)), device)
    batcher = learner.batcher(inputs, untrained)
    torch.manual_seed(0)
    network = learner.build(untrained, batcher)
    with torch.no_grad():
        for parameter in network.parameters():
            parameter.add_(0.1 * torch.randn_like(parameter))
    return network, batcher


def outcomes(network, batcher, units):
    """Return the scores in training, all gradients, the running statistics, and later scores."""
    torch.manual_seed(1)
    scores = network(batcher(units, record=True))
    direction = torch.randn(*scores.shape)
    if isinstance(scores, Value):
        scores.backward(direction.numpy())
        gradients = [leaf(parameter).gradient() for parameter in network.parameters()]
    else:
        scores.backward(direction)
        gradients = [
            0 * array(p) if p.grad is None else array(p.grad) for p in network.parameters()
        ]
    running = [array(buffer) for name, buffer in network.named_buffers() if "running" in name]
    later = array(network.eval()(batcher(units)))
    return array(scores), np.concatenate([g.ravel() for g in gradients]), *running, later


def assert_forms_agree(model, data, units, recipe):
    fast, plain = (built(model, data, device, **recipe) for device in (FAST, PLAIN))
    assert (fast[1].is_fast, plain[1].is_fast) == (True, False)
    for ours, theirs in zip(outcomes(*fast, units), outcomes(*plain, units), strict=True):
        tolerance = 1e-9 * max(np.abs(theirs).max(), 1)
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance, equal_nan=False)


@pytest.mark.usefixtures("_float64")
@pytest.mark.parametrize("model", ["gcn", "gine"])
@settings(max_examples=40, deadline=None, derandomize=True)
@given(recipe=RECIPES, units=st.lists(st.integers(0, 47), min_size=1, max_size=9, unique=True))
def test_the_fast_form_equals_pygs_with_edge_features(model, recipe, units):
    assert_forms_agree(model, SAMPLE.data, np.array(units), recipe)


@pytest.mark.usefixtures("_float64")
@pytest.mark.parametrize("model", ["gcn", "gine"])
@settings(max_examples=20, deadline=None, derandomize=True)
@given(recipe=RECIPES, graphs=any_graphs())
def test_the_fast_form_equals_pygs_on_graphs_with_self_loops_and_ties(model, recipe, graphs):
    assert_forms_agree(model, graph_data(graphs), np.arange(len(graphs)), recipe)


def test_dropout_drops_its_share_afresh_each_time_and_keeps_the_mean():
    torch.manual_seed(0)
    one, other = (drop(Value(np.ones((999, 101))), nn.Dropout(0.3)).data for _ in range(2))
    assert np.unique(one).tolist() == [0, 1 / 0.7]
    assert (one == 0).mean() == pytest.approx(0.3, abs=0.005)
    assert (one + other == 0).mean() == pytest.approx(0.3**2, abs=0.005)


def ogb_by_hand(model, network, graphs, graph):
    """Compute OGB's baseline on one molecule, node by node, with a table for each column."""
    nodes = range(*graphs.node_offsets[graph : graph + 2])

    def embedded(layer, labels, row):
        tables = layer.weight.T.split([len(np.unique(column)) for column in labels.T])
        places = (np.searchsorted(np.unique(column), column[row]) for column in labels.T)
        return sum(table[place] for table, place in zip(tables, places, strict=True))

    def normalised(x, norm):
        return (x - norm.running_mean) / (norm.running_var + 1e-5).sqrt() * norm.weight + norm.bias

    h, d = {v: embedded(network.embed, graphs.node_labels, v) for v in nodes}, graphs.degrees + 1
    for layer in network.layers:
        conv, new = layer.conv, {}
        z = {v: conv.linear(h[v]) for v in nodes} if model == "gcn" else h
        for v in nodes:
            arcs = range(*graphs.arc_offsets[v : v + 2])
            bonds = {
                graphs.neighbours[a]: embedded(conv.embed, graphs.edge_labels, a) for a in arcs
            }
            sent = {u: (z[u] + bond).relu() for u, bond in bonds.items()}
            if model == "gcn":
                x = sum(m / (d[u] * d[v]) ** 0.5 for u, m in sent.items())
                x = x + (z[v] + conv.own[0]).relu() / d[v]
            else:
                mlp, x = conv.conv.nn, (1 + conv.conv.eps) * h[v] + sum(sent.values())
                x = mlp.down(normalised(mlp.up(x), mlp.norm).relu())
            x = normalised(x, layer.norm)
            new[v] = x if layer is network.layers[-1] else x.relu()
        h = new
    return network.scores(sum(h.values()) / len(h))


@pytest.mark.usefixtures("_float64")
@pytest.mark.parametrize("model", ["gcn", "gine"])
def test_the_grid_ogb_is_the_baseline_of_ogb(model, tmp_path):
    (path := tmp_path / "m.csv").write_text(measured())
    options = {"task_type": "regression", "label": "size", "atom_features": "ogb"}
    task = GraphTask()
    structure = task.read(path, options).structure
    data = task.load(structure, task.features(structure, None, "training"))
    network, batcher = built(model, data, FAST, "ogb", hidden=6)
    units = np.array([7, 0, 20])
    network(batcher(units, record=True))  # This moves the running statistics.
    found = array(network.eval()(batcher(units)))
    expected = torch.stack([ogb_by_hand(model, network, data.graphs, unit) for unit in units])
    np.testing.assert_allclose(found, array(expected), atol=1e-9)


@pytest.mark.parametrize(("model", "published"), [("gcn", 527_701), ("gine", 1_885_206)])
def test_the_grid_ogb_has_the_parameters_on_ogbs_leaderboard(model, published):
    """Those are for one output, and for tables of 173 atom and 13 bond values."""
    network, _ = built(model, SAMPLE.data, PLAIN, "ogb")
    counts = {name: parameter.numel() for name, parameter in network.named_parameters()}
    rest = sum(n for name, n in counts.items() if "embed" not in name and "scores" not in name)
    assert rest + 300 * (173 + 5 * 13) + 301 == published


@pytest.mark.usefixtures("_float64")
def test_the_whole_recipe_equals_its_equations():
    data = graph_data(GRAPHS[:1])
    network, batcher = built("gcn", data, PLAIN, norm="layer", virtual_node=True, pooling="max")
    batch, g = batcher(np.array([0])), 0
    walks = network.walk_norm.eval()(batch.walks)
    h = network.embed(batch.x) + network.embed_walks(walks)

    def mlp(module, x):
        return module.down(module.up(x).relu())

    for number, layer in enumerate(network.layers):
        conv = GCNConv(32, 32)
        conv.load_state_dict(layer.conv.conv.state_dict())
        h = h + layer.norm(conv(h, batch.edge_index)).relu()
        h = layer.last_norm(h + mlp(layer.feed_forward, h))
        if number < 2:
            g = g + mlp(network.virtual[number], g + h.mean(0))
            h = h + g
    expected = network.scores(functional.relu(network.head[0](h.amax(0))))
    assert isinstance(network.layers[0].norm, nn.LayerNorm)
    np.testing.assert_allclose(array(network.eval()(batch))[0], array(expected), atol=1e-9)


@pytest.mark.parametrize("norm", ["batch", "layer", "none"])
@pytest.mark.parametrize("model", MODERN_MODELS)
def test_batches_of_empty_one_node_and_edgeless_graphs_have_finite_gradients(model, norm):
    for units in ([0], [1], [2], [0, 3], [0, 9, 1, 3]):
        network, batcher = built(model, SAMPLE.data, FAST, norm=norm, virtual_node=True)
        assert all(
            np.isfinite(found).all() for found in outcomes(network, batcher, np.array(units))
        )


@pytest.mark.parametrize("model", MODERN_MODELS)
def test_a_data_set_without_any_edge_is_learnt(model):
    graphs = [nx.create_empty_copy(graph) for graph in GRAPHS]
    setting = Setting(model, graphs, epochs=8, learning_rate=0.01, stop_on="last")
    predicted = setting.predict(setting.fit()).argmax(axis=1)
    assert (predicted == EVERY % 2).mean() > 0.7


def test_numeric_features_are_standardised_by_the_training_nodes_alone():
    definition, graphs = shipped_models()["gine"], SAMPLE.data.graphs
    learner, point = load_learner(definition.learner), definition.grid("small").points()[0]

    def predictions(attributes):
        changed = replace(graphs, node_attributes=attributes)
        data = GraphData(changed, node_features(changed, ["labels", "attributes"]))
        inputs = Inputs(data, learner.prepare(data, learner.needs(point)))
        model = learner.fit(inputs, SAMPLE.fold, point | {"epochs": 1}, 0)
        return learner.predict(model, inputs, SAMPLE.test[:-1])

    scaled = 1000 * graphs.node_attributes.astype(np.float64) + 5000
    scaled[graphs.node_offsets[SAMPLE.test[-1]]] = 1e9
    np.testing.assert_allclose(predictions(scaled), predictions(graphs.node_attributes), atol=1e-3)


def test_a_shorter_schedule_is_another_training_and_a_rung_is_a_part_of_the_same():
    setting = Setting("gine", epochs=9)
    learner, whole = setting.learner, setting.point
    rung, shorter = stopped_at(whole, 5), whole | {"epochs": 5}
    assert list(learner.group([whole, rung, shorter])) == [[whole, rung], [shorter]]
    whole_loss, rung_loss, shorter_loss = (
        next(learner.fit_group(setting.inputs, setting.fold, [point], 0)).report.arrays["curve"][
            4, 0
        ]
        for point in (whole, rung, shorter)
    )
    assert whole_loss == rung_loss != shorter_loss


@pytest.mark.parametrize("model", ["gat", "gps"])
def test_heads_must_divide_the_width(model):
    with pytest.raises(FairfoldError, match="`hidden: 32` must be a multiple of `heads: 3`"):
        Setting(model, heads=3)
