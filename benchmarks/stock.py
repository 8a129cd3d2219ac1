"""The models as a competent user writes them with stock PyTorch Geometric.

The benchmarks time these, and the tests check fairfold's models against them. Each defines its
parameters in the same order as fairfold's does.
"""

import math
import shutil
import tempfile
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy, max_pool1d
from torch_geometric.data import Data, InMemoryDataset
from torch_geometric.io import read_tu_data
from torch_geometric.nn import (
    GINConv,
    NNConv,
    SimpleConv,
    SortAggregation,
    global_add_pool,
    global_max_pool,
    global_mean_pool,
)
from torch_geometric.utils import add_remaining_self_loops, to_dense_adj, to_dense_batch


def read_tu(archive, attributes=True):
    """Return the graphs of a TUDataset archive, as PyG reads them.

    A node's features are its attributes, if they are wanted, and then its one-hot label.
    """
    dataset, name = InMemoryDataset(), Path(archive).stem
    with tempfile.TemporaryDirectory() as folder:
        shutil.unpack_archive(archive, folder)
        data, dataset.slices, sizes = read_tu_data(f"{folder}/{name}", name)
    if not attributes:
        data.x = data.x[:, sizes["num_node_attributes"] :]
    dataset.data = data
    return list(dataset)


def to_pyg(data, table, codes, pyramid=()):
    """One `Data` for each graph, with the rows of the feature `table` on its nodes.

    ECC's coarse levels are computed once beforehand, as the study does.
    """
    graphs, dtype = data.graphs, torch.get_default_dtype()
    x = torch.from_numpy(table[data.features.rows]).to(dtype)

    def arcs(offsets, columns, start, stop):
        targets = np.repeat(np.arange(stop - start), np.diff(offsets[start : stop + 1]))
        span = slice(offsets[start], offsets[stop])
        return torch.from_numpy(np.stack((columns[span] - start, targets))), span

    examples = []
    for index, code in enumerate(codes):
        start, stop = graphs.node_offsets[index : index + 2]
        edges, _ = arcs(graphs.arc_offsets, graphs.neighbours, start, stop)
        example = Pyramid if pyramid else Data
        examples.append(example(x=x[start:stop], edge_index=edges, y=torch.tensor([code])))
        for number, level in enumerate(pyramid):
            finer, (start, stop) = range(start, stop), level.members.offsets[index : index + 2]
            edges, span = arcs(level.neighbours.offsets, level.neighbours.columns, start, stop)
            examples[-1][f"kept{number}"] = torch.from_numpy(
                np.isin(finer, level.parents[start:stop])
            )
            examples[-1][f"index{number}"] = edges
            examples[-1][f"weight{number}"] = torch.tensor(
                level.neighbours.counts[span], dtype=dtype
            )
    return examples


class Pyramid(Data):
    def __inc__(self, key, value, *args, **kwargs):
        if key.startswith("index"):
            return int(self[key.replace("index", "kept")].sum())
        return super().__inc__(key, value, *args, **kwargs)


def mlp(inputs, hidden, outputs, dropout=0.0):
    middle = [nn.Dropout(dropout)] if dropout else []
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), *middle, nn.Linear(hidden, outputs))


def norm(width, wanted=True):
    return nn.BatchNorm1d(width) if wanted else nn.Identity()


class Baseline(nn.Module):
    def __init__(self, inputs, classes, *, architecture, hidden):
        super().__init__()
        self.embed = nn.Identity()
        if architecture == "multiset":
            self.embed, inputs = nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU()), hidden
        self.mlp = mlp(inputs, hidden, classes)

    def forward(self, batch):
        return self.mlp(global_add_pool(self.embed(batch.x), batch.batch, batch.num_graphs))


class Gin(nn.Module):
    def __init__(
        self, inputs, classes, *, layers, hidden, train_eps, dropout, pooling, normalise_input
    ):
        super().__init__()

        def blocks(width, wanted=True):
            first = nn.Linear(width, hidden), norm(hidden, wanted), nn.ReLU()
            return nn.Sequential(*first, nn.Linear(hidden, hidden), norm(hidden, wanted), nn.ReLU())

        self.embed = blocks(inputs, normalise_input)
        self.convs = nn.ModuleList(
            GINConv(blocks(hidden), train_eps=train_eps) for _ in range(layers - 1)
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


class GraphSage(nn.Module):
    """Today's SAGEConv gives the node a weight of its own, which the study's did not."""

    def __init__(self, inputs, classes, *, layers, hidden, aggregation):
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Linear(hidden if k else inputs, hidden) for k in range(layers)
        )
        self.conv = SimpleConv(aggregation)
        self.activation = nn.Identity()
        if aggregation == "max":
            self.activation = nn.Sequential(nn.Linear(hidden, hidden), nn.ReLU())
        self.mlp = mlp(layers * hidden, hidden, classes)

    def forward(self, batch):
        x, states = batch.x, []
        edges, _ = add_remaining_self_loops(batch.edge_index, num_nodes=len(x))
        for layer in self.layers:
            x = self.activation(self.conv(x @ layer.weight.T, edges) + layer.bias)
            states.append(x)
        return self.mlp(global_max_pool(torch.cat(states, dim=1), batch.batch, batch.num_graphs))


class Dgcnn(nn.Module):
    def __init__(self, inputs, classes, *, layers, hidden, k):
        super().__init__()
        widths = [inputs, *[hidden] * layers, 1]
        self.layers = nn.ModuleList(map(nn.Linear, widths, widths[1:]))
        self.conv, self.sort = SimpleConv("mean"), SortAggregation(k)
        self.node_filters = nn.Conv1d(1, 16, sum(widths[1:]), stride=sum(widths[1:]))
        self.window_filters = nn.Conv1d(16, 32, 5)
        self.mlp = mlp(32 * (k // 2 - 4), 128, classes, dropout=0.5)

    def forward(self, batch):
        x, states = batch.x, []
        edges, _ = add_remaining_self_loops(batch.edge_index, num_nodes=len(x))
        for layer in self.layers:
            x = self.conv(layer(x), edges).tanh()
            states.append(x)
        x = self.sort(torch.cat(states, dim=1), batch.batch, dim_size=batch.num_graphs)
        x = self.window_filters(max_pool1d(self.node_filters(x[:, None]).relu(), 2)).relu()
        return self.mlp(x.transpose(1, 2).flatten(1))


class Ecc(nn.Module):
    def __init__(self, inputs, classes, *, levels, hidden, dropout):
        super().__init__()
        widths = [inputs, *[hidden] * 3 * levels]
        self.convs = nn.ModuleList(NNConv(w, hidden, mlp(1, 16, w * hidden)) for w in widths)
        self.after = nn.ModuleList(
            nn.Sequential(nn.ReLU(), norm(hidden), nn.Dropout(dropout)) for _ in widths
        )
        self.mlp = mlp(hidden, hidden, classes, dropout=0.1)

    def forward(self, batch):
        x, owners, edges = batch.x, batch.batch, batch.edge_index
        weights = x.new_ones(edges.shape[1])
        for k, (conv, after) in enumerate(zip(self.convs, self.after, strict=True)):
            if k and k % 3 == 0:
                kept, edges, weights = (
                    batch[f"{n}{k // 3 - 1}"] for n in ("kept", "index", "weight")
                )
                x, owners = x[kept], owners[kept]
            x = after(conv(x, edges, weights[:, None]))
        return self.mlp(global_mean_pool(x, owners, batch.num_graphs))


class DenseBlock(nn.Module):
    """Padded rows stay out of the batch statistics."""

    def __init__(self, inputs, hidden, outputs, normalise=True):
        super().__init__()
        self.linears = nn.ModuleList(
            map(nn.Linear, (inputs, hidden, hidden), (hidden, hidden, outputs))
        )
        self.norms = nn.ModuleList(norm(hidden, normalise) for _ in range(2))

    def forward(self, x, adjacency, mask):
        states, degrees = [], adjacency.sum(dim=-1, keepdim=True).clamp(min=1)
        for step, layer in enumerate(self.linears):
            x = layer(adjacency @ x / degrees)
            if step < 2 and mask is None:
                x = self.norms[step](x.relu().flatten(0, 1)).view_as(x)
            elif step < 2:
                x = torch.zeros_like(x).index_put((mask,), self.norms[step](x[mask].relu()))
            states.append(x)
        return torch.cat(states, dim=-1)


class DiffPool(nn.Module):
    """`dense_diff_pool` counts padding in both loss terms, so they are written out with masks.
    A batch is padded only to its own largest graph."""

    def __init__(
        self, inputs, classes, *, levels, hidden, embedding, largest_graph, normalise_input
    ):
        super().__init__()
        self.pools = nn.ModuleList()
        clusters, width, ratio = largest_graph, 2 * hidden + embedding, 10 if levels == 1 else 4
        for _ in range(levels):
            clusters = math.ceil(clusters / ratio)
            blocks = (DenseBlock(inputs, hidden, o, normalise_input) for o in (embedding, clusters))
            self.pools.append(nn.ModuleList((*blocks, nn.Linear(2 * hidden + clusters, clusters))))
            inputs, normalise_input = width, True
        self.embed = DenseBlock(width, hidden, embedding)
        self.mlp = mlp((levels + 1) * width, 50, classes)

    def forward(self, batch):
        x, mask = to_dense_batch(batch.x, batch.batch, batch_size=batch.num_graphs)
        adjacency = to_dense_adj(batch.edge_index, batch.batch, batch_size=batch.num_graphs)
        maxima, penalty = [], 0
        for embed, assign, choose in self.pools:
            z, s = embed(x, adjacency, mask), choose(assign(x, adjacency, mask)).softmax(dim=-1)
            sizes = torch.full((len(x),), x.shape[1])
            if mask is not None:
                s, sizes = s * mask[..., None], mask.sum(dim=1)
            penalty = penalty + torch.norm(adjacency - s @ s.mT) / sizes.square().sum()
            penalty = penalty - (s * torch.log(s + 1e-15)).sum() / sizes.sum()
            x, adjacency, mask = s.mT @ z, s.mT @ adjacency @ s, None
            maxima.append(x.max(dim=1).values)
        maxima.append(self.embed(x, adjacency, mask).max(dim=1).values)
        return self.mlp(torch.cat(maxima, dim=1)), penalty


def scores_and_penalty(output):
    return output if isinstance(output, tuple) else (output, 0.0)


def optimiser_for(model, config, learning_rate):
    kind = torch.optim.Adam if config.adam else torch.optim.SGD
    return kind(model.parameters(), learning_rate, weight_decay=config.weight_decay)


def epoch(model, optimiser, training_batches, validation_batches, max_norm=None):
    """Train, then return the validation loss and accuracy."""
    model.train()
    for batch in training_batches:
        optimiser.zero_grad()
        scores, penalty = scores_and_penalty(model(batch))
        (cross_entropy(scores, batch.y) + penalty).backward()
        if max_norm:
            nn.utils.clip_grad_norm_(model.parameters(), max_norm)
        optimiser.step()
    model.eval()
    loss = correct = graphs = 0
    with torch.no_grad():
        for batch in validation_batches:
            scores, penalty = scores_and_penalty(model(batch))
            loss += float(cross_entropy(scores, batch.y) + penalty) * len(scores)
            correct += int((scores.argmax(dim=1) == batch.y).sum())
            graphs += len(scores)
    return loss / graphs, 100 * correct / graphs
