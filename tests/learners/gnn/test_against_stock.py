"""Both forms of every model against stock PyTorch Geometric, in float64."""

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.preprocessing import StandardScaler
from torch import nn
from torch_geometric.data import Batch
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GINConv, NNConv, SortAggregation

import stock
from fairfold.core.registry import load_learner
from fairfold.data.labels import Labels
from fairfold.learners.gnn import dgcnn
from fairfold.learners.gnn.engine.batches import FAST, Batcher
from fairfold.learners.gnn.engine.lifting import unpack
from fairfold.learners.gnn.engine.tape import Value, array, leaf
from fairfold.learners.gnn.objectives import OBJECTIVES, Classification
from fairfold.learners.gnn.training_loop import Penalised, TrainingLoop, epoch_order
from fairfold.protocol import splits
from fairfold.protocol.folds import OuterFold
from fairfold.study.model_definitions import shipped_models
from fairfold.tasks.graphs import GraphTask
from neural import GRAPHS, Setting, values_of
from samples import MODERN_MODELS, NEURAL_MODELS, any_graphs, graph_data, labelled, rings_and_trees

PLAIN = "cpu:0"
CLASSES = 3
HIDDEN, RATES = [5, 16], [0.0, 0.5]
CHOICES = {
    "baseline": {"architecture": ["fingerprint", "multiset"], "hidden": HIDDEN},
    "gin": {
        "layers": [1, 2, 5],
        "hidden": [1, *HIDDEN],
        "train_eps": [False, True],
        "dropout": RATES,
        "pooling": ["mean", "sum"],
    },
    "graphsage": {"layers": [1, 3], "hidden": HIDDEN, "aggregation": ["sum", "mean", "max"]},
    "dgcnn": {"layers": [1, 3], "hidden": HIDDEN, "k": [10, 13, 0.9]},
    "ecc": {"levels": [1, 2], "hidden": HIDDEN, "dropout": RATES, "min_weight": [1e-2, 1e-10]},
    "diffpool": {
        "levels": [1, 2],
        "hidden": HIDDEN,
        "embedding": [7],
        "largest_graph": [15, 60, 200],
    },
}
both_forms = pytest.mark.parametrize("device", [FAST, PLAIN])
every_model = pytest.mark.parametrize("model", [m for m in NEURAL_MODELS if m not in MODERN_MODELS])


@pytest.fixture(autouse=True)
def _float64():
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


@pytest.fixture(autouse=True)
def _ties_stay_ties(monkeypatch):
    """Round SortPool's keys on both sides, or round-off would order those equal by symmetry."""
    rank, sort = dgcnn.rank, SortAggregation.forward

    def stock_sort(self, x, *args, **kwargs):
        ranked = sort(
            self, torch.cat((x, x[:, -1:].detach().round(decimals=11)), 1), *args, **kwargs
        )
        return ranked.view(len(ranked), self.k, -1)[..., :-1].flatten(1)

    def our_sort(keys, *rest):
        is_fast = isinstance(keys, Value)
        return rank(Value(keys.data.round(11)) if is_fast else keys.round(decimals=11), *rest)

    monkeypatch.setattr(dgcnn, "rank", our_sort)
    monkeypatch.setattr(SortAggregation, "forward", stock_sort)


def last_point(model):
    return {name: values[-1] for name, values in CHOICES[model].items()}


def linear_maps(network):
    """Yield the weight and bias of each linear map, in order of definition."""
    for module in network.children():
        if isinstance(module, NNConv):
            yield from linear_maps(module.nn)
            yield module.lin.weight, module.bias
        elif isinstance(module, nn.Linear | nn.Conv1d):
            yield module.weight, module.bias
        else:
            yield from linear_maps(module)


def in_our_layout(tensor):
    """Flatten a Conv1d weight into our linear map of windows, with channels changing fastest."""
    return tensor.transpose(1, 2).flatten(1) if tensor.dim() == 3 else tensor


class ModelPair:
    """Our model and the stock one, with the same random weights, on the same data."""

    def __init__(self, model, point, data, device, codes=None):
        self.learner = learner = load_learner(shipped_models()[model].learner)
        architecture = learner.architecture(point, data, np.arange(len(data.graphs)))
        table, prepared = (
            data.table(data.features.columns),
            learner.prepare(data, learner.needs(point)),
        )
        torch.manual_seed(0)
        kinds = learner.network, getattr(stock, learner.network.__name__)
        self.ours, self.theirs = (kind(table.shape[1], CLASSES, **architecture) for kind in kinds)
        self.norms = list(zip(*map(self._norms, (self.ours, self.theirs)), strict=True))
        self.parameters = list(zip(*map(self._parameters, (self.ours, self.theirs)), strict=True))
        assert len(self.parameters) == len(list(self.ours.parameters()))
        with torch.no_grad():
            for ours, theirs in self.parameters:
                theirs.add_(0.1 * torch.randn_like(theirs) * theirs.requires_grad)
                ours.copy_(in_our_layout(theirs))
        self.batcher = Batcher(table, prepared, device)
        codes = [0] * len(data.graphs) if codes is None else codes
        self.graphs = stock.to_pyg(
            data, table, codes, unpack(prepared)[2:] if model == "ecc" else ()
        )

    @staticmethod
    def _norms(network):
        return [module for module in network.modules() if isinstance(module, nn.BatchNorm1d)]

    def _parameters(self, network):
        pairs = [
            *linear_maps(network),
            *((norm.weight, norm.bias) for norm in self._norms(network)),
        ]
        with_eps = [
            m for m in network.modules() if isinstance(m, GINConv) or "eps" in m._parameters
        ]
        return [parameter for pair in pairs for parameter in pair] + [m.eps for m in with_eps]

    def compare_outputs(self, units, training):
        self.ours.train(training), self.theirs.train(training)
        torch.manual_seed(1)
        ours = self.ours(self.batcher(units, record=training))
        torch.manual_seed(1)
        theirs = self.theirs(Batch.from_data_list([self.graphs[unit] for unit in units]))
        ours, theirs = (ours, theirs) if isinstance(ours, Penalised) else ([ours], [theirs])
        for one, other in zip(ours, theirs, strict=True):
            assert_close(array(one), other)
        return ours, theirs

    def check(self, units):
        """Compare outputs, gradients and running statistics on one batch."""
        ours, theirs = self.compare_outputs(units, training=True)
        directions = [torch.randn_like(output) for output in theirs]
        torch.autograd.backward(theirs, directions)
        if fast := isinstance(ours[0], Value):
            for penalty, direction in zip(ours[1:], directions[1:], strict=True):
                penalty.accumulate(direction.numpy())
            ours[0].backward(directions[0].numpy())
        else:
            torch.autograd.backward(ours, directions)
        learned = [(a, b) for a, b in self.parameters if b.requires_grad]
        # Some gradients are zero, as of a bias before a normalisation, and stock's is round-off.
        floor = 1e-3 * max(b.grad.abs().max() for _, b in learned)
        for a, b in learned:
            assert_close(
                leaf(a).gradient() if fast else array(a.grad), in_our_layout(b.grad), floor
            )
        for one, other in self.norms:
            assert_close(array(one.running_mean), other.running_mean)
            assert_close(array(one.running_var), other.running_var)
        self.compare_outputs(units, training=False)


def assert_close(ours, theirs, floor=0.0):
    """Assert agreement to 1e-9 of the largest entry, or of `floor` if that is greater."""
    assert ours.dtype == np.float64
    assert np.abs(ours - array(theirs)).max() <= 1e-9 * max(theirs.abs().max(), floor)


@both_forms
@every_model
@settings(max_examples=30)
@given(
    graphs=any_graphs(),
    parts=st.sampled_from([["labels"], ["degree"], ["constant"], ["labels", "degree"]]),
    choices=st.data(),
)
def test_on_any_graphs(model, device, graphs, parts, choices):
    point = {key: choices.draw(st.sampled_from(v), label=key) for key, v in CHOICES[model].items()}
    # Normalising equal rows divides stock's round-off by 0.003 in every block, so two more graphs
    # make sure that the rows differ on every level that is normalised.
    data = graph_data(graphs + rings_and_trees(2)[0], parts)
    ModelPair(model, point, data, device).check(np.arange(len(data.graphs))[::-1].copy())


@both_forms
@every_model
@pytest.mark.parametrize(
    ("name", "features"),
    [
        ("NCI1", "labels"),
        ("PROTEINS", "labels"),
        ("ENZYMES", "labels+attributes"),
        ("IMDB-BINARY", "degree"),
        ("IMDB-BINARY", "constant"),
        ("REDDIT-BINARY", "degree"),
    ],
)
def test_on_real_graphs(real_data, model, device, name, features):
    data, rng = real_data(name, features), np.random.default_rng(0)
    data = data.take(rng.choice(len(data.graphs), 24, replace=False))
    pair = ModelPair(model, last_point(model), data, device)
    for batch in rng.permutation(24).reshape(2, 12):
        pair.check(batch)


@both_forms
@pytest.mark.parametrize(
    ("levels", "clusters", "hidden", "embedding"),
    [(1, 2, 5, 7), (1, 17, 5, 7), (1, 40, 1, 1), (2, 5, 5, 3), (2, 17, 5, 7), (3, 80, 5, 7)],
)
def test_diffpool_in_each_order_of_its_products(device, levels, clusters, hidden, embedding):
    """The order depends on how the rows of the graphs compare with their clusters."""
    rng, sizes = np.random.default_rng(0), [40, 0, 9, 1, 6]
    graphs = [nx.gnm_random_graph(size, 2 * size, seed=size) for size in sizes]
    data = graph_data([labelled(graph, rng.integers(3, size=40).tolist()) for graph in graphs])
    point = {"levels": levels, "hidden": hidden, "embedding": embedding}
    point["largest_graph"] = clusters * (10 if levels == 1 else 4)
    pair = ModelPair("diffpool", point, data, device)
    for batch in ([0, 1, 2, 3, 4], [2, 4, 2, 3], [0]):
        pair.check(np.array(batch))


@pytest.fixture(scope="module")
def real_data(mirror):
    task, loaded = GraphTask(), {}

    def load(name, features):
        if (name, features) not in loaded:
            structure = task.read(mirror / "tu" / f"{name}.zip", {}).structure
            built = task.features(structure, features, "training")
            loaded[name, features] = task.load(structure, built)
        return loaded[name, features]

    return load


@both_forms
@every_model
def test_whole_epochs_follow_a_stock_loop_with_torchs_optimisers(model, device):
    graphs, classes = rings_and_trees()
    labels = Labels.of([[name] for name in classes])
    fold = OuterFold.of(0, splits.generate(labels, 4, 0.3, 0)[0], labels).holdout()
    pair = ModelPair(model, last_point(model), graph_data(graphs), device, labels.codes)
    config = pair.learner.optimiser_config_for({"weight_decay": 1e-3})
    loop = TrainingLoop(pair.ours, pair.batcher, fold, Classification(), config, 8, 4, seed=5)
    optimiser = stock.optimiser_for(pair.theirs, config, 0)
    validation = list(DataLoader([pair.graphs[unit] for unit in fold.validation.units], 4))
    for number, rate in enumerate([0.01, 0.01, 0.005]):
        optimiser.param_groups[0]["lr"] = rate
        order = fold.train.units[epoch_order(fold, 5, number)].tolist()
        batches = list(DataLoader(pair.graphs, 8, sampler=order))
        torch.manual_seed(5 + 1 + number)
        expected = stock.epoch(pair.theirs, optimiser, batches, validation, config.max_norm)
        assert [*loop.epoch(number, rate).values()] == pytest.approx(expected, rel=1e-7)


@both_forms
@every_model
@pytest.mark.parametrize(
    ("kind", "stock_loss"), [("regression", nn.MSELoss()), ("multilabel", nn.BCEWithLogitsLoss())]
)
def test_the_loss_and_gradients_with_missing_labels_are_stocks(model, device, kind, stock_loss):
    fold = Setting(model, labels=values_of(kind)).fold
    pair = ModelPair(model, last_point(model), graph_data(GRAPHS), device)
    objective, units, truth = OBJECTIVES[kind].fit(fold), fold.train.units, fold.train.labels
    config = pair.learner.optimiser_config_for({"weight_decay": 0})
    loop = TrainingLoop(pair.ours, pair.batcher, fold, objective, config, 8, 4, seed=5)
    torch.manual_seed(1)
    ours = loop._backward(units, objective.targets(truth))

    torch.manual_seed(1)
    output = pair.theirs(Batch.from_data_list([pair.graphs[unit] for unit in units]))
    scores, penalty = output if isinstance(output, tuple) else (output, 0)
    y = StandardScaler().fit_transform(truth.values) if kind == "regression" else truth.values
    theirs = stock_loss(scores[truth.present], torch.tensor(y[truth.present])) + penalty
    theirs.backward()
    assert_close(array(ours), theirs)
    learned = [(a, b) for a, b in pair.parameters if b.requires_grad]
    floor = 1e-3 * max(b.grad.abs().max() for _, b in learned)
    for a, b in learned:
        assert_close(array(a.grad), in_our_layout(b.grad), floor)
