"""The backbone that the node models share."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import nn
from torch_geometric.nn import Linear

from fairfold.learners.gnn.nodes.features import sparse_tensor
from fairfold.learners.gnn.nodes.layers import LAYERS

_NORMS = {"none": nn.Identity, "batch": nn.BatchNorm1d, "layer": nn.LayerNorm}


class NodeBatch(NamedTuple):
    """The whole network, and the nodes whose scores are wanted."""

    x: torch.Tensor
    links: torch.Tensor
    nodes: torch.Tensor


class Backbone(nn.Module):
    """Layers of one kind, from the features to the classes.

    Each computes x' = layer(x), with `residual` plus x, or plus a linear map of x if the width
    changes. Normalisation, ReLU and dropout come between two layers. Attention has `heads` heads of
    the width `hidden`, and one in the last layer.
    """

    def __init__(
        self,
        features: int,
        classes: int,
        layer: str,
        layers: int,
        hidden: int,
        dropout: float,
        input_dropout: float,
        norm: str,
        residual: bool,
        heads: int | None = None,
    ) -> None:
        super().__init__()
        widths = [features, *[hidden * (heads or 1)] * (layers - 1), classes]
        *inner, last = pairwise(widths)
        make, settings = LAYERS[layer], {"heads": heads} if heads else {}
        self.layers = nn.ModuleList([*(make(*sizes, **settings) for sizes in inner), make(*last)])
        self.shortcuts = nn.ModuleList(
            nn.Identity() if n and inputs == outputs else Linear(inputs, outputs, bias=False)
            for n, (inputs, outputs) in enumerate(pairwise(widths))
            if residual
        )
        self.between = nn.ModuleList(
            nn.Sequential(_NORMS[norm](width), nn.ReLU(), nn.Dropout(dropout)) for _, width in inner
        )
        self.input_dropout = nn.Dropout(input_dropout)

    def forward(self, batch: NodeBatch) -> torch.Tensor:
        x = self._dropped(batch.x)
        for n, layer in enumerate(self.layers):
            x = self.between[n - 1](x) if n else x
            update = layer(x, batch.links)
            x = update + self.shortcuts[n](x) if self.shortcuts else update
        return x[batch.nodes]

    def _dropped(self, x: torch.Tensor) -> torch.Tensor:
        """Apply dropout to the features. Dropping a zero changes nothing, so they stay sparse."""
        if x.layout == torch.strided:
            return torch.as_tensor(self.input_dropout(x))
        values = self.input_dropout(x.values())
        return sparse_tensor(x.crow_indices(), x.col_indices(), values, x.shape)
