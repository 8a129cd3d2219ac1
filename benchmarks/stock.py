"""The models as a competent user writes them with stock PyTorch Geometric.

The benchmark times these, and the tests check the lifted models against them.
"""

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy
from torch_geometric.data import Data
from torch_geometric.nn import GINConv, global_add_pool, global_mean_pool


def to_pyg(data, table, codes):
    """One `Data` for each graph, with the rows of the feature `table` on its nodes."""
    graphs = data.graphs
    x = torch.from_numpy(table[data.features.rows]).to(torch.get_default_dtype())
    arcs = np.stack((graphs.neighbours, np.repeat(np.arange(graphs.nodes), graphs.degrees)))
    starts, stops = graphs.node_offsets[:-1], graphs.node_offsets[1:]
    return [
        Data(
            x=x[start:stop],
            edge_index=torch.from_numpy(
                arcs[:, graphs.arc_offsets[start] : graphs.arc_offsets[stop]] - start
            ),
            y=torch.tensor([code]),
        )
        for start, stop, code in zip(starts, stops, codes, strict=True)
    ]


def mlp(inputs, hidden, normalise=True):
    def norm():
        return nn.BatchNorm1d(hidden) if normalise else nn.Identity()

    first, second = nn.Linear(inputs, hidden), nn.Linear(hidden, hidden)
    return nn.Sequential(first, norm(), nn.ReLU(), second, norm(), nn.ReLU())


class Gin(nn.Module):
    def __init__(
        self, inputs, classes, *, layers, hidden, train_eps, dropout, pooling, normalise_input
    ):
        super().__init__()
        self.embed = mlp(inputs, hidden, normalise_input)
        self.convs = nn.ModuleList(
            GINConv(mlp(hidden, hidden), train_eps=train_eps) for _ in range(layers - 1)
        )
        self.heads = nn.ModuleList(nn.Linear(hidden, classes) for _ in range(layers))
        self.dropout = nn.Dropout(dropout)
        self.pool = {"sum": global_add_pool, "mean": global_mean_pool}[pooling]

    def forward(self, batch):
        x = self.embed(batch.x)
        scores = self.dropout(self.pool(self.heads[0](x), batch.batch, batch.num_graphs))
        for conv, head in zip(self.convs, self.heads[1:], strict=True):
            x = conv(x, batch.edge_index)
            scores = scores + self.dropout(head(self.pool(x, batch.batch, batch.num_graphs)))
        return scores


class Baseline(nn.Module):
    def __init__(self, inputs, classes, *, architecture, hidden):
        super().__init__()
        self.embed = nn.Sequential()
        if architecture == "multiset":
            self.embed, inputs = nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU()), hidden
        self.mlp = nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, classes))

    def forward(self, batch):
        return self.mlp(global_add_pool(self.embed(batch.x), batch.batch, batch.num_graphs))


def epoch(model, optimiser, training_batches, validation_batches):
    """Train, then return the validation loss and accuracy."""
    model.train()
    for batch in training_batches:
        optimiser.zero_grad()
        cross_entropy(model(batch), batch.y).backward()
        optimiser.step()
    model.eval()
    with torch.no_grad():
        pairs = [(model(batch), batch.y) for batch in validation_batches]
    scores, truth = (torch.cat(part) for part in zip(*pairs, strict=True))
    correct = int((scores.argmax(dim=1) == truth).sum())
    return float(cross_entropy(scores, truth)), 100 * correct / len(truth)
