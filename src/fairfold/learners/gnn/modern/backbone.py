"""The network that the modern models share. They differ in their convolution.

h  = E x + E′ BatchNorm(random walks)
h += dropout(ReLU(norm(conv(h))))            in each layer; = in place of += without `residual`
h  = norm(h + dropout(MLP(h)))               in each layer, with `feed_forward`
g += dropout(MLP(g + mean(h))),  h += g      between layers, with `virtual_node`; g starts at 0
scores = MLP(pool(h))
"""

from collections.abc import Callable
from dataclasses import dataclass

from torch import nn

from fairfold.learners.gnn.engine.layers import Layers
from fairfold.learners.gnn.engine.tape import State
from fairfold.learners.gnn.modern.batches import NodeBatch
from fairfold.learners.gnn.ops.dense import linear, transform
from fairfold.learners.gnn.ops.node_dropout import drop
from fairfold.learners.gnn.ops.node_norms import NORMS, normalise_nodes


@dataclass(frozen=True)
class Recipe:
    """The settings that shape a network. Those with defaults are not offered by every model."""

    edge_width: int
    """The number of edge features, which may be 0."""
    layers: int
    hidden: int
    norm: str
    dropout: float
    virtual_node: bool
    walk_steps: int
    pooling: str
    head_layers: int
    residual: bool = True
    feed_forward: bool = True
    last_relu: bool = True
    heads: int = 1


def embedding(features: int, width: int) -> nn.Linear:
    """Return a linear map that, on one-hot columns, adds up an embedding for each."""
    layer = nn.Linear(features, width, bias=False)
    nn.init.xavier_uniform_(layer.weight)
    return layer


class Mlp(nn.Module):
    """Linear to twice the width, normalisation, ReLU, and Linear back."""

    def __init__(self, width: int, norm: str = "none") -> None:
        super().__init__()
        self.up, self.down = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)
        self.norm = NORMS[norm](2 * width)

    def forward(self, h: State) -> State:
        return linear(normalise_nodes(linear(h, self.up), self.norm, relu=True), self.down)


class Layer(nn.Module):
    """A convolution, and what the recipe puts after it."""

    def __init__(self, conv: nn.Module, recipe: Recipe, is_last: bool) -> None:
        super().__init__()
        self.conv, self.norm = conv, NORMS[recipe.norm](recipe.hidden)
        self.residual, self.relu = recipe.residual, recipe.last_relu or not is_last
        self.dropout = nn.Dropout(recipe.dropout)
        self.feed_forward = Mlp(recipe.hidden) if recipe.feed_forward else None
        if recipe.feed_forward:
            self.last_norm = NORMS[recipe.norm](recipe.hidden)

    def forward(self, h: State, batch: NodeBatch) -> State:
        update = drop(normalise_nodes(self.conv(h, batch), self.norm, self.relu), self.dropout)
        h = h + update if self.residual else update
        if self.feed_forward:
            h = normalise_nodes(h + drop(self.feed_forward(h), self.dropout), self.last_norm)
        return h


class Backbone(nn.Module):
    """Embeddings, layers and a readout. `layer` makes a layer, and is told if it is the last."""

    def __init__(
        self, inputs: int, outputs: int, recipe: Recipe, layer: Callable[[bool], nn.Module]
    ) -> None:
        super().__init__()
        width, depth = recipe.hidden, recipe.layers
        self.embed = embedding(inputs, width)
        self.embed_walks = embedding(recipe.walk_steps, width) if recipe.walk_steps else None
        if recipe.walk_steps:
            self.walk_norm = nn.BatchNorm1d(recipe.walk_steps)
        self.layers = Layers[nn.Module](layer(number == depth - 1) for number in range(depth))
        self.virtual = Layers[Mlp](Mlp(width) for _ in range(depth - 1) if recipe.virtual_node)
        self.head = Layers[nn.Linear](nn.Linear(width, width) for _ in range(1, recipe.head_layers))
        self.scores = nn.Linear(width, outputs)
        self.dropout, self.pooling = nn.Dropout(recipe.dropout), recipe.pooling

    def forward(self, batch: NodeBatch) -> State:
        h = transform(batch.x, self.embed)
        if self.embed_walks:
            h = h + transform(normalise_nodes(batch.walks, self.walk_norm), self.embed_walks)
        if h.shape[0]:  # Some of PyG's layers fail on a batch without any node.
            h = self._through_layers(h, batch)
        pooled = batch.pool(h, self.pooling)
        for layer in self.head:
            pooled = linear(pooled, layer, relu=True)
        return linear(pooled, self.scores)

    def _through_layers(self, h: State, batch: NodeBatch) -> State:
        g, mlps = None, iter(self.virtual)
        for layer in self.layers:
            h = layer(h, batch)
            if mlp := next(mlps, None):
                mean = batch.pool(h, "mean")
                update = drop(mlp(mean if g is None else g + mean), self.dropout)
                g = update if g is None else g + update
                h = h + batch.broadcast(g)
        return h
