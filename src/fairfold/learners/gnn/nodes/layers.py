"""The layers of the node models. Each maps the states `x` of all nodes to new ones.

A layer's `links` turns the adjacency matrix, with a row of incoming links for each node, into its
second argument. That is done once for a training. Each layer multiplies `x` by its weights first,
so `x` may be sparse.
"""

from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import nn
from torch_geometric.nn import GATConv, GCNConv, Linear

from fairfold.learners.gnn.nodes.features import as_tensor


class Dense(nn.Module):
    """x'ᵢ = W xᵢ + b, whatever the links."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear = Linear(inputs, outputs, weight_initializer="glorot", bias_initializer="zeros")

    @staticmethod
    def links(adjacency: Any) -> torch.Tensor:
        return torch.empty(0)

    def forward(self, x: torch.Tensor, links: torch.Tensor) -> Any:
        return self.linear(x)


class Convolution(nn.Module):
    """x'ᵢ = Σⱼ W xⱼ / √(dᵢ dⱼ) + b (Kipf and Welling 2017).

    The sum, and the degrees d, are over a node's neighbours and itself.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.convolution = GCNConv(inputs, outputs, normalize=False)

    @staticmethod
    def links(adjacency: Any) -> torch.Tensor:
        looped = adjacency + sparse.identity(adjacency.shape[0])
        scale = np.bincount(looped.tocoo().row) ** -0.5
        return as_tensor(looped.multiply(scale[:, None]).multiply(scale))

    def forward(self, x: torch.Tensor, links: torch.Tensor) -> Any:
        return self.convolution(x, links)


class Sage(nn.Module):
    """x'ᵢ = W₁ xᵢ + meanⱼ W₂ xⱼ + b, over a node's neighbours (Hamilton, Ying and Leskovec 2017).

    It equals PyG's `SAGEConv`, which takes the mean of the wide inputs before it applies W₂.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.own = Linear(inputs, outputs, bias=False, weight_initializer="glorot")
        self.neighbours = GCNConv(inputs, outputs, normalize=False)

    @staticmethod
    def links(adjacency: Any) -> torch.Tensor:
        return as_tensor(adjacency.multiply(1 / np.diff(adjacency.indptr).clip(min=1)[:, None]))

    def forward(self, x: torch.Tensor, links: torch.Tensor) -> Any:
        return self.own(x) + self.neighbours(x, links)


class Attention(nn.Module):
    """x'ᵢ = Σⱼ αᵢⱼ W xⱼ + b, for each of several heads side by side (Veličković et al. 2018).

    The αᵢⱼ are a softmax of LeakyReLU(a · [W xᵢ, W xⱼ]) over a node's neighbours and itself.
    """

    def __init__(self, inputs: int, outputs: int, heads: int = 1) -> None:
        super().__init__()
        self.attention = GATConv(inputs, outputs // heads, heads, add_self_loops=False)

    @staticmethod
    def links(adjacency: Any) -> torch.Tensor:
        looped = (adjacency + sparse.identity(adjacency.shape[0])).tocoo()
        return torch.tensor(np.stack((looped.col, looped.row)), dtype=torch.long)

    def forward(self, x: torch.Tensor, links: torch.Tensor) -> Any:
        return self.attention(x, links)


LAYERS: dict[str, Any] = {"mlp": Dense, "gcn": Convolution, "gat": Attention, "graphsage": Sage}
