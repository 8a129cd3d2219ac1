"""The lifted models against stock PyTorch Geometric, in float64."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch_geometric.data import Batch
from torch_geometric.loader import DataLoader

import stock
from fairfold.data.labels import Labels
from fairfold.learners.gnn.baseline import Baseline
from fairfold.learners.gnn.batches import Batcher
from fairfold.learners.gnn.gin import Gin
from fairfold.learners.gnn.lifting import lift
from fairfold.learners.gnn.ops import DenseBlock
from fairfold.learners.gnn.trajectory import Trajectory
from fairfold.protocol import splits
from fairfold.protocol.folds import OuterFold
from fairfold.tasks.graphs import GraphTask
from samples import any_graphs, graph_data, rings_and_trees

CLASSES = 3
GIN = {"layers": 4, "hidden": 16, "train_eps": True, "dropout": 0.5, "normalise_input": True}


@pytest.fixture(autouse=True)
def _float64():
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


class Twins:
    """Our model and the stock one, with the same random weights, on the same data."""

    def __init__(self, data, design, codes=None):
        kinds = (Gin, stock.Gin) if "layers" in design else (Baseline, stock.Baseline)
        table = data.table(data.features.columns)
        torch.manual_seed(0)
        self.ours, self.theirs = (kind(table.shape[1], CLASSES, **design) for kind in kinds)
        self.parameters = list(self._paired_parameters())
        with torch.no_grad():
            for ours, theirs in self.parameters:
                theirs.copy_(ours.add_(0.1 * torch.randn_like(ours) * ours.requires_grad))
        lifted = lift(data, design.get("layers", 1) - 1)
        self.batcher = Batcher(torch.from_numpy(table), lifted, np.diff(data.graphs.node_offsets))
        self.graphs = stock.to_pyg(data, table, [0] * len(data.graphs) if codes is None else codes)

    def _paired_parameters(self):
        for ours, theirs in self._paired(nn.Linear, nn.Linear):
            yield from [(ours.weight, theirs.weight), (ours.bias, theirs.bias)]
        for ours, theirs in self.norms():
            yield from [(ours.gain, theirs.weight), (ours.offset, theirs.bias)]
        if isinstance(self.ours, Gin):
            for ours, theirs in zip(self.ours.layers, self.theirs.convs, strict=True):
                yield ours.eps, theirs.eps

    def norms(self):
        return self._paired(DenseBlock, nn.BatchNorm1d)

    def _paired(self, our_kind, their_kind):
        ours = [m for m in self.ours.modules() if isinstance(m, our_kind)]
        theirs = [m for m in self.theirs.modules() if isinstance(m, their_kind)]
        return list(zip([m for m in ours if getattr(m, "normalise", True)], theirs, strict=True))

    def outputs(self, units):
        torch.manual_seed(1)
        ours = self.ours(self.batcher(units))
        torch.manual_seed(1)
        return ours, self.theirs(Batch.from_data_list([self.graphs[unit] for unit in units]))

    def check(self, units):
        assert len(self.parameters) == len(list(self.ours.parameters()))
        ours, theirs = self.outputs(units)
        assert_close(ours, theirs)
        direction = torch.randn_like(ours)
        for scores in (ours, theirs):
            scores.backward(direction)
        learned = [(a, b) for a, b in self.parameters if b.requires_grad]
        # A bias in front of a normalisation has no gradient, and stock's is round-off.
        largest = max(b.grad.abs().max() for _, b in learned)
        for a, b in learned:
            grad = torch.zeros_like(a) if a.grad is None else a.grad
            assert_close(grad, b.grad, floor=1e-3 * largest)
        for block, norm in self.norms():
            assert_close(block.running[0], norm.running_mean)
            assert_close(block.running[1], norm.running_var)
        self.ours.eval(), self.theirs.eval()
        assert_close(*self.outputs(units))


def assert_close(ours, theirs, floor=0.0):
    """To 1e-9 of the largest entry."""
    assert ours.dtype == torch.float64
    assert (ours - theirs).abs().max() <= 1e-9 * max(theirs.abs().max(), floor)


@given(
    any_graphs(fewest_nodes=2),
    st.sampled_from([["labels"], ["degree"], ["constant"], ["labels", "degree"]]),
    st.fixed_dictionaries(
        {
            "layers": st.integers(1, 4),
            "hidden": st.sampled_from([1, 5, 16]),
            "train_eps": st.booleans(),
            "dropout": st.sampled_from([0.0, 0.5]),
            "pooling": st.sampled_from(["sum", "mean"]),
        }
    ),
)
def test_gin_on_any_graphs(graphs, parts, design):
    # Normalising equal rows divides stock's round-off by 0.003 in every block, so two more graphs
    # make sure that the rows differ on every level that is normalised.
    data = graph_data(graphs + rings_and_trees(2)[0], parts)
    design["normalise_input"] = parts != ["constant"]
    Twins(data, design).check(np.arange(len(data.graphs))[::-1])


@given(any_graphs(), st.sampled_from(["fingerprint", "multiset"]))
def test_the_baselines_on_any_graphs(graphs, architecture):
    design = {"architecture": architecture, "hidden": 8}
    Twins(graph_data(graphs, ["labels", "degree"]), design).check(np.arange(len(graphs)))


@pytest.mark.parametrize(
    ("name", "features", "pooling"),
    [
        ("NCI1", "labels", "sum"),
        ("PROTEINS", "labels", "sum"),
        ("ENZYMES", "labels+attributes", "sum"),
        ("IMDB-BINARY", "degree", "mean"),
        ("IMDB-BINARY", "constant", "mean"),
        ("REDDIT-BINARY", "degree", "mean"),
    ],
)
def test_gin_on_real_graphs(mirror, name, features, pooling):
    task = GraphTask()
    structure = task.read(mirror / "tu" / f"{name}.zip", None).structure
    data = task.load(structure, task.features(structure, features, "training"))
    design = GIN | {"layers": 5, "pooling": pooling, "normalise_input": features != "constant"}
    twins, rng = Twins(data, design), np.random.default_rng(0)
    for _ in range(2):
        twins.ours.train(), twins.theirs.train()
        twins.check(rng.choice(len(data.graphs), 32, replace=False))


@pytest.mark.parametrize(
    ("design", "decay"),
    [(GIN | {"pooling": "sum"}, 1e-3), ({"architecture": "multiset", "hidden": 8}, 1e-2)],
)
def test_whole_epochs_follow_a_stock_loop_with_torchs_adam(design, decay):
    graphs, classes = rings_and_trees()
    labels = Labels.of([[name] for name in classes])
    fold = OuterFold.cut(0, splits.generate(labels, 4, 0.2, 0)[0], labels).holdout()
    twins = Twins(graph_data(graphs), design, labels.codes)
    trajectory = Trajectory(twins.ours, twins.batcher, fold, 7, decay, seed=5)
    optimiser = torch.optim.Adam(twins.theirs.parameters(), weight_decay=decay)
    validation = [Batch.from_data_list([twins.graphs[unit] for unit in fold.validation.units])]
    for number, rate in enumerate([0.01, 0.01, 0.005]):
        optimiser.param_groups[0]["lr"] = rate
        order = fold.train.units[trajectory.order(number)].tolist()
        batches = list(DataLoader(twins.graphs, 7, sampler=order))
        torch.manual_seed(5 + 1 + number)
        expected = stock.epoch(twins.theirs, optimiser, batches, validation)
        assert trajectory.epoch(number, rate) == pytest.approx(expected, rel=1e-7)
