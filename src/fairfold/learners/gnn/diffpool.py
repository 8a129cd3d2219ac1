"""DiffPool (Ying et al., NeurIPS 2018), as Errica et al. evaluate it, but without padding.

Z = embed(A, X)    S = softmax(Linear(assign(A, X)))    X′ = Sᵀ Z    A′ = Sᵀ A S

Each level adds ‖A − S Sᵀ‖ / (entries of A) and the mean entropy of the rows of S to the loss. One
more block embeds the last clusters, and scores = MLP(the maxima of each X′ and of that block).

A level works on a graph: first the `Nodes`, and then clusters. Those are `DenseClusters` in the
plain form, and `FactoredClusters` in the fast one. A state of `Nodes` has one row for all the nodes
that must have equal states, which `diffpool_lifting` finds.
"""

import math

import numpy as np
from torch import nn

from fairfold.bundle import Array, Bundle, Json
from fairfold.core.learner import Point
from fairfold.core.stable_ids import stable_id
from fairfold.data.features import GraphData
from fairfold.learners.gnn.diffpool_dense import DenseClusters
from fairfold.learners.gnn.diffpool_factored import FactoredClusters
from fairfold.learners.gnn.diffpool_lifting import lift_for_pooling
from fairfold.learners.gnn.engine.batches import Batch
from fairfold.learners.gnn.engine.layers import Layers
from fairfold.learners.gnn.engine.optimisers import OptimiserConfig
from fairfold.learners.gnn.engine.tape import State, Value
from fairfold.learners.gnn.learner import NeuralLearner
from fairfold.learners.gnn.ops.assignments import composed_linear, softmax_and_entropy
from fairfold.learners.gnn.ops.blocks import activate, convolve, narrow_result, with_ones
from fairfold.learners.gnn.ops.dense import linear
from fairfold.learners.gnn.ops.sparse import aggregate, concatenate, join
from fairfold.learners.gnn.training_loop import Penalised

Clusters = DenseClusters | FactoredClusters


class Nodes:
    """The graphs of a batch. Graphs of clusters have the same methods."""

    def __init__(self, batch: Batch) -> None:
        # Entry k of `_steps` has the rows after k convolutions.
        self._features, (*self._steps, self._edges) = batch

    def convolve_features(self, layer: nn.Linear) -> State:
        """Return mean(X) Wᵀ for the graph's features X. The mean is over each node's neighbours."""
        return convolve(self._features, self._steps[1].neighbours, layer)

    def convolve(self, h1: State, layer: nn.Linear) -> State:
        """Return mean(H₁) Wᵀ."""
        return convolve(h1, self._steps[2].neighbours, layer)

    def multiplicity(self, step: int) -> Array:
        """Return the number of nodes that each row stands for after `step` convolutions."""
        return self._steps[step].multiplicity

    def narrow_result(self, h1: State, h2: State) -> State:
        """Return U = [H₁, H₂, mean(H₂), 1]."""
        steps = self._steps
        means = aggregate(h2, steps[3].neighbours, "mean")
        if isinstance(means, Value):
            return narrow_result(h1, h2, means, (steps[2].parents, steps[3].parents))
        return with_ones(join((h1, h2, means), steps[1:]))

    def pool(self, s: State, u: State, third: nn.Linear, is_last: bool) -> tuple[Clusters, State]:
        """Return the graph with the adjacency Sᵀ A S and the features Sᵀ Z, and the link loss.

        Z is the output of a block, from its narrow result and its `third` layer. `is_last` says
        that the clusters will not be pooled again, which only decides the order of the products.
        """
        form = FactoredClusters if isinstance(s, Value) else DenseClusters
        return form.of_nodes(self._edges, s, u, third, is_last)


class Block(nn.Module):
    """Three convolutions, whose outputs are concatenated to [H₁, H₂, H₃].

    H₁ = norm(ReLU(mean(X) W₁ᵀ + b₁))
    H₂ = norm(ReLU(mean(H₁) W₂ᵀ + b₂))
    H₃ = mean(H₂) W₃ᵀ + b₃
    """

    def __init__(self, inputs: int, hidden: int, outputs: int, normalise: bool = True) -> None:
        super().__init__()
        self.linears = Layers[nn.Linear](
            map(nn.Linear, (inputs, hidden, hidden), (hidden, hidden, outputs))
        )
        self.norms = Layers[nn.BatchNorm1d](
            [nn.BatchNorm1d(hidden), nn.BatchNorm1d(hidden)] if normalise else []
        )

    def forward(self, graph: Nodes | Clusters) -> tuple[State, nn.Linear]:
        """Return the narrow result U = [H₁, H₂, mean(H₂), 1], and the third layer.

        The output is a linear map of U, which the caller applies where that costs least.
        """
        first, second, third = self.linears
        norm1, norm2 = tuple(self.norms) or (None, None)
        h1 = activate(graph.convolve_features(first), first, norm1, graph.multiplicity(1))
        h2 = activate(graph.convolve(h1, second), second, norm2, graph.multiplicity(2))
        return graph.narrow_result(h1, h2), third


class Pool(nn.Module):
    """One level of DiffPool, which embeds the nodes and assigns them softly to clusters."""

    def __init__(
        self, inputs: int, hidden: int, embedding: int, clusters: int, normalise: bool
    ) -> None:
        super().__init__()
        self.embed = Block(inputs, hidden, embedding, normalise)
        self.assign = Block(inputs, hidden, clusters, normalise)
        self.choose = nn.Linear(2 * hidden + clusters, clusters)

    def forward(self, graph: Nodes | Clusters, is_last: bool) -> tuple[Clusters, State]:
        """Return the graph of the clusters, and this level's penalty."""
        logits = composed_linear(*self.assign.forward(graph), self.choose)
        s, entropy = softmax_and_entropy(logits, graph.multiplicity(3))
        u, third = self.embed.forward(graph)
        clusters, link_loss = graph.pool(s, u, third, is_last)
        return clusters, link_loss + entropy


class DiffPool(nn.Module):
    def __init__(
        self,
        inputs: int,
        classes: int,
        *,
        levels: int,
        hidden: int,
        embedding: int,
        largest_graph: int,
        normalise_input: bool,
    ) -> None:
        super().__init__()
        self.pools = Layers[Pool]()
        clusters, width = largest_graph, 2 * hidden + embedding
        for level in range(levels):
            clusters = math.ceil(clusters / (10 if levels == 1 else 4))
            normalise = normalise_input or level > 0
            self.pools.append(
                Pool(width if level else inputs, hidden, embedding, clusters, normalise)
            )
        self.embed = Block(width, hidden, embedding)
        self.hidden = nn.Linear((levels + 1) * width, 50)
        self.output = nn.Linear(50, classes)

    def forward(self, batch: Batch) -> Penalised:
        graph: State = Nodes(batch)
        pools, maxima, penalties = tuple(self.pools), [], []
        for pool in pools:
            graph, penalty = pool.forward(graph, is_last=pool is pools[-1])
            maxima.append(graph.maximum_of_features())
            penalties.append(penalty)
        maxima.append(graph.maximum(*self.embed.forward(graph)))
        scores = linear(linear(concatenate(maxima), self.hidden, relu=True), self.output)
        return Penalised(scores, sum(penalties[1:], penalties[0]))


@stable_id("diffpool")
class DiffPoolLearner(NeuralLearner):
    network = DiffPool
    optimiser_config = OptimiserConfig(max_norm=2.0)

    def needs(self, point: Point) -> Point:
        return {"convolutions": 3}

    def prepare(self, data: GraphData, needs: Point) -> Bundle:
        return lift_for_pooling(data, **needs)

    def architecture(self, point: Point, data: GraphData, train: Array) -> Json:
        architecture = {k: point[k] for k in ("levels", "hidden", "embedding", "largest_graph")}
        if architecture["largest_graph"] == "auto":
            architecture["largest_graph"] = int(
                np.diff(data.graphs.node_offsets)[train].max(initial=1)
            )
        # A mean of equal inputs is equal again, and normalising that would leave only zeros.
        return architecture | {"normalise_input": len(data.rows_in(train)) > 1}

    def evaluation_size(self, point: Point) -> int:
        """Return the training batch size, on which the link term of the validation loss depends."""
        return int(point["batch_size"])
