"""The shipped node models, as learners."""

from typing import Any, ClassVar

import numpy as np
import torch
from scipy import sparse
from torch import nn

from fairfold.bundle import Array, Bundle, Json
from fairfold.core.learner import Inputs, Point
from fairfold.core.stable_ids import stable_id
from fairfold.data.network import Network
from fairfold.learners.gnn.learner import ALL_NODES, NeuralLearner, Trained, check_device
from fairfold.learners.gnn.nodes.backbone import Backbone, NodeBatch
from fairfold.learners.gnn.nodes.features import as_tensor, fit_features, node_features
from fairfold.learners.gnn.nodes.layers import LAYERS

SPARSE_BELOW = 0.1
"""The share of non-zero features below which they are kept sparse."""
_BACKBONE = ("layers", "hidden", "heads", "dropout", "input_dropout", "norm", "residual")


class NodeBatcher:
    """Gives the whole network with each choice of nodes, so that an epoch is one step."""

    min_last_batch = ALL_NODES

    def __init__(self, network: Network, architecture: Json, device: str) -> None:
        self.device, features = device, node_features(network, architecture["features"])
        x, self.width = as_tensor(features), features.shape[1]
        self._x = (x if features.nnz < SPARSE_BELOW * x.numel() else x.to_dense()).to(device)
        layer = LAYERS[architecture["backbone"]["layer"]]
        self._links = layer.links(_adjacency(network, architecture["undirected"])).to(device)

    def __call__(self, graphs: Array, record: bool = False) -> NodeBatch:
        return NodeBatch(self._x, self._links, torch.tensor(graphs, device=self.device))


def _adjacency(network: Network, undirected: bool) -> Any:
    """Return a matrix with a 1 at (target, source) wherever there is a link of any type."""
    _, sources, targets = network.links.T
    counts = sparse.csr_array((np.ones(len(sources)), (targets, sources)), (len(network),) * 2)
    return (counts + counts.T if undirected else counts).sign()


class NodeLearner(NeuralLearner):
    """Trains the backbone with one kind of layer on the nodes of a network."""

    layer: ClassVar[str]
    """The kind of layer, by its name in `LAYERS`."""
    target_kinds = ("classification",)

    def complete(self, point: Point) -> Point:
        return {**point, "batch_size": ALL_NODES}

    def prepare(self, data: Any, needs: Point) -> Bundle:
        return Bundle()

    def architecture(self, point: Point, data: Any, train: Array) -> Json:
        return {
            "backbone": {"layer": self.layer, **{k: point[k] for k in _BACKBONE if k in point}},
            "features": fit_features(data, train, point["feature_norm"]),
            "undirected": point.get("undirected", False),
        }

    def batcher(self, inputs: Inputs[Any], model: Trained) -> NodeBatcher:
        check_device(inputs.device)
        return NodeBatcher(inputs.data, model.architecture, inputs.device)

    def build(self, model: Trained, batcher: Any) -> nn.Module:
        network = Backbone(batcher.width, model.classes, **model.architecture["backbone"])
        return network.to(batcher.device)


@stable_id("node-mlp")
class MlpLearner(NodeLearner):
    """A multilayer perceptron, which sees no link."""

    layer = "mlp"


@stable_id("node-gcn")
class GcnLearner(NodeLearner):
    """A graph convolutional network."""

    layer = "gcn"


@stable_id("node-gat")
class GatLearner(NodeLearner):
    """A graph attention network."""

    layer = "gat"


@stable_id("node-graphsage")
class GraphSageLearner(NodeLearner):
    """GraphSAGE with the mean of all neighbours."""

    layer = "graphsage"
