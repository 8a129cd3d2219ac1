"""The convolutions, from PyG's layers.

Sums run over the neighbours u of a node v, and e is the features of the edge between them.
"""

import torch
from torch import Tensor, nn
from torch_geometric import nn as pyg
from torch_geometric.utils import add_self_loops, degree, scatter

from fairfold.bundle import Json
from fairfold.learners.gnn.modern.backbone import Mlp, Recipe, embedding
from fairfold.learners.gnn.modern.batches import PlainBatch


class Gcn(nn.Module):
    """Kipf and Welling: b + Σ W h(u) / √(d(u) d(v)), over v itself too, which d counts."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.conv = pyg.GCNConv(recipe.hidden, recipe.hidden, add_self_loops=False)

    def forward(self, h: Tensor, batch: PlainBatch) -> Tensor:
        result: Tensor = self.conv(h, add_self_loops(batch.edge_index, num_nodes=len(h))[0])
        return result


class EdgeGcn(nn.Module):
    """OGB's GCN: Σ ReLU(W h(u) + b + E e) / √(d(u) d(v)). For v itself, E e is a learnt vector."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.linear = nn.Linear(recipe.hidden, recipe.hidden)
        self.embed = embedding(recipe.edge_width, recipe.hidden)
        self.own = nn.Parameter(torch.randn(1, recipe.hidden))

    def forward(self, h: Tensor, batch: PlainBatch) -> Tensor:
        (u, v), z = batch.edge_index, self.linear(h)
        d = degree(v, len(h), h.dtype)[:, None] + 1
        sent = (z.index_select(0, u) + self.embed(batch.edge_attr)).relu() * (d[u] * d[v]).rsqrt()
        result: Tensor = scatter(sent, v, dim_size=len(h)) + (z + self.own).relu() / d
        return result


class Gine(nn.Module):
    """Hu et al.: MLP((1 + ε) h(v) + Σ ReLU(h(u) + E e)). Without e it is GIN, which sums h(u)."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        kind = pyg.GINEConv if recipe.edge_width else pyg.GINConv
        self.conv = kind(Mlp(recipe.hidden, recipe.norm), train_eps=True)
        self.embed = embedding(recipe.edge_width, recipe.hidden) if recipe.edge_width else None

    def forward(self, h: Tensor, batch: PlainBatch) -> Tensor:
        edges = [self.embed(batch.edge_attr)] if self.embed else []
        result: Tensor = self.conv(h, batch.edge_index, *edges)
        return result


class Gat(nn.Module):
    """Veličković et al.: Σ α(u, v, e) W h(u), over v itself too, with the heads side by side."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        width, heads = recipe.hidden, recipe.heads
        self.conv = pyg.GATConv(width, width // heads, heads, edge_dim=recipe.edge_width or None)

    def forward(self, h: Tensor, batch: PlainBatch) -> Tensor:
        result: Tensor = self.conv(h, batch.edge_index, batch.edge_attr)
        return result


class GatedGcn(nn.Module):
    """Bresson and Laurent: A h(v) + Σ sigmoid(B [h(v), e] + C [h(u), e]) ⊙ D [h(u), e]."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        width = recipe.hidden
        self.conv = pyg.ResGatedGraphConv(width, width, edge_dim=recipe.edge_width or None)

    def forward(self, h: Tensor, batch: PlainBatch) -> Tensor:
        result: Tensor = self.conv(h, batch.edge_index, batch.edge_attr)
        return result


_GPS_NORMS: dict[str, Json] = {
    "batch": {"norm": "batch_norm", "norm_kwargs": {"allow_single_element": True}},
    "layer": {"norm": "layer_norm", "norm_kwargs": {"mode": "node"}},
    "none": {"norm": None},
}


class GpsLayer(nn.Module):
    """Rampášek et al.: a whole layer, in which GINE runs beside attention over a graph's nodes.

    m = norm(h + dropout(GINE(h))) + norm(h + dropout(attention(h))),  and then norm(m + MLP(m))
    """

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.layer = pyg.GPSConv(
            recipe.hidden, Gine(recipe), recipe.heads, recipe.dropout, **_GPS_NORMS[recipe.norm]
        )

    def forward(self, h: Tensor, batch: PlainBatch) -> Tensor:
        # Empty graphs are not numbered, since attention over no node is not defined.
        owners = batch.owners.unique_consecutive(return_inverse=True)[1]  # type: ignore[no-untyped-call]
        result: Tensor = self.layer(h, batch, owners)  # It only hands `batch` on to `Gine`.
        return result
