"""The graph isomorphism network (Xu et al., ICLR 2019), as Errica et al. evaluate it.

h₀(v) = MLP₀(x(v))
hₖ(v) = MLPₖ((1 + εₖ) hₖ₋₁(v) + Σ hₖ₋₁(u)),  over the neighbours u
scores = dropout(pool(head₀(h₀))) + Σₖ dropout(headₖ(pool(hₖ)))
"""

import torch
from torch import Tensor, nn

from fairfold.bundle import Array, Json
from fairfold.data.features import GraphData
from fairfold.learners.gnn.batches import Batch, Level
from fairfold.learners.gnn.learner import NeuralLearner
from fairfold.learners.gnn.ops import DenseBlock, aggregate, pool
from fairfold.protocol.learner import Point


class Mlp(nn.Module):
    def __init__(self, inputs: int, hidden: int, normalise: bool = True) -> None:
        super().__init__()
        self.first = DenseBlock(inputs, hidden, normalise)
        self.second = DenseBlock(hidden, hidden, normalise)

    def forward(self, states: Tensor, level: Level) -> Tensor:
        result: Tensor = self.second(self.first(states, level), level)
        return result


class GinLayer(nn.Module):
    def __init__(self, hidden: int, train_eps: bool) -> None:
        super().__init__()
        self.eps = nn.Parameter(torch.zeros(1), requires_grad=train_eps)
        self.mlp = Mlp(hidden, hidden)

    def forward(self, states: Tensor, level: Level) -> Tensor:
        result: Tensor = self.mlp(aggregate(states, level, 1 + self.eps), level)
        return result


class Gin(nn.Module):
    def __init__(
        self,
        inputs: int,
        classes: int,
        *,
        layers: int,
        hidden: int,
        train_eps: bool,
        dropout: float,
        pooling: str,
        normalise_input: bool,
    ) -> None:
        super().__init__()
        self.embed = Mlp(inputs, hidden, normalise_input)
        self.layers = nn.ModuleList(GinLayer(hidden, train_eps) for _ in range(layers - 1))
        self.heads = nn.ModuleList(nn.Linear(hidden, classes) for _ in range(layers))
        self.dropout = nn.Dropout(dropout)
        self.mean = pooling == "mean"

    def forward(self, batch: Batch) -> Tensor:
        (level, *levels), (head, *heads) = batch.levels, self.heads
        states = self.embed(batch.features, level)
        scores: Tensor = self.dropout(pool(head(states), level, self.mean))
        for layer, head, level in zip(self.layers, heads, levels, strict=True):
            states = layer(states, level)
            scores = scores + self.dropout(head(pool(states, level, self.mean)))
        return scores


class GinLearner(NeuralLearner):
    def depth(self, point: Point) -> int:
        return int(point["layers"]) - 1

    def design(self, point: Point, data: GraphData, train: Array) -> Json:
        design = {k: point[k] for k in ("layers", "hidden", "train_eps", "dropout", "pooling")}
        if design["pooling"] == "auto":
            structural = set(data.features.parts) <= {"constant", "degree"}
            design["pooling"] = "mean" if structural else "sum"
        # Normalising equal inputs gives zeros, through which no gradient would ever pass.
        return design | {"normalise_input": len(data.rows_in(train)) > 1}

    def network(self, inputs: int, classes: int, design: Json) -> Gin:
        return Gin(inputs, classes, **design)

    def learning_rate(self, point: Point, epoch: int) -> float:
        return float(point["learning_rate"] * 0.5 ** (epoch // 50))
