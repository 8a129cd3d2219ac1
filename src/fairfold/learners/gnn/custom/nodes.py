"""A user's module on the nodes of one network. What it is given holds no label and no mask."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch_geometric.data import Data
from torch_geometric.transforms import ToUndirected

from fairfold.bundle import Array, Json
from fairfold.core.library_errors import failing_as
from fairfold.data.network import Network
from fairfold.errors import FairfoldError
from fairfold.learners.gnn.custom.batches import Transforms
from fairfold.learners.gnn.custom.calling import ModuleWrapper, first_output
from fairfold.learners.gnn.learner import ALL_NODES, check_feature_cells
from fairfold.learners.gnn.nodes.features import node_features
from fairfold.learners.gnn.training_loop import Penalised, seed_globals

log = logging.getLogger(__name__)


class WholeNetwork(NamedTuple):
    """The network, copied at each call since a module may change it, and the nodes to score."""

    copy: Callable[[], Data]
    nodes: Array

    def __call__(self) -> Data:
        return self.copy()

    def augmented(self, transforms: Transforms) -> Data:
        return _transformed(self.copy(), transforms)


class DataBatcher:
    """Gives a network as PyG's `Data`, after any transforms, with each choice of nodes."""

    min_last_batch = ALL_NODES

    def __init__(
        self, network: Network, features: Json, transforms: Transforms, device: str
    ) -> None:
        check_feature_cells(len(network), network.width)
        links = torch.from_numpy(network.links.T.astype(np.int64, order="C"))
        x = torch.tensor(
            node_features(network, features).toarray(), dtype=torch.get_default_dtype()
        )
        data = Data(x, links[1:], **({"edge_type": links[0]} if network.link_types[1:] else {}))
        seed_globals(0, "cpu")
        data = _transformed(data, transforms)
        if "edge_index" in data and data.is_directed():
            _warn_of_direction()
        self.device, self._data = device, data.to(device)
        self.sample = self(np.arange(len(network)))

    def __call__(self, graphs: Array, record: bool = False) -> WholeNetwork:
        return WholeNetwork(self._data.clone, graphs)


def _transformed(data: Data, transforms: Transforms) -> Data:
    nodes = data.num_nodes
    for text, transform in transforms:
        before = _typed_links(data)
        with failing_as(f"the transform {text}"):
            is_typed = isinstance(transform, ToUndirected) and "edge_type" in data
            data = _by_link_type(data, transform) if is_typed else transform(data)
        if not isinstance(data, Data) or data.num_nodes != nodes:
            raise FairfoldError(f"the transform {text} must return a graph of the same nodes.")
        if _has_changed_types(before, _typed_links(data), nodes):
            _warn_of_types(text)
    return data


def _typed_links(data: Data) -> torch.Tensor | None:
    """Return the rows type, source and target, or None unless each link has one type."""
    links, kinds = data.get("edge_index"), data.get("edge_type")
    if not (torch.is_tensor(links) and torch.is_tensor(kinds) and kinds.shape == links.shape[1:]):
        return None
    return torch.vstack((kinds.long(), links))


def _has_changed_types(before: torch.Tensor | None, after: torch.Tensor | None, nodes: int) -> bool:
    """Return whether some link is still there, but no longer with the type that it had."""
    if before is None or after is None:
        return False
    old, new = (links[1] * nodes + links[2] for links in (before, after))
    keeps_type = torch.isin(before[0] * nodes**2 + old, after[0] * nodes**2 + new)
    return bool((torch.isin(old, new) & ~keeps_type).any())


def _by_link_type(data: Data, transform: ToUndirected) -> Data:
    """Make the links of each type undirected apart, since PyG adds up the types that it merges."""
    kinds = data.edge_type.unique()
    parts = [transform(data.edge_subgraph(data.edge_type == kind)) for kind in kinds]
    for kind, part in zip(kinds, parts, strict=True):
        part.edge_type = torch.full_like(part.edge_type, kind)
    for key in data.edge_attrs() if parts else ():
        data[key] = torch.cat([part[key] for part in parts], data.__cat_dim__(key, data[key]))
    return data


@cache
def _warn_of_direction() -> None:
    log.warning(
        "Warning: your module gets directed links, and the shipped GNNs use both directions. For "
        "the same, give it `transforms: ToUndirected`."
    )


@cache
def _warn_of_types(transform: str) -> None:
    log.warning(
        "Warning: the transform %s changes the `edge_type` of links. If you did not mean it to, "
        "note that PyG adds up the types of the links that it merges. `ToUndirected` keeps them "
        "if it is an entry of `transforms` by itself.",
        transform,
    )


class NodeModuleWrapper(ModuleWrapper):
    """Wraps a module that scores every node, so that it returns the scores of those asked for."""

    def forward(self, collate: Any) -> torch.Tensor | Penalised:
        data, name, reader = self._batch(collate), type(self.module).__name__, self._reader
        nodes = data.num_nodes
        with failing_as(name):
            output = self._output(data)
        first = first_output(output)
        if not torch.is_tensor(first) or (scores := reader.scores(first, nodes)) is None:
            raise FairfoldError(
                f"{name} must return a score for each node and class, here "
                f"{(nodes, reader.columns)}, and gave "
                f"{tuple(getattr(first, 'shape', ())) or type(first).__name__}. A parameter with "
                "the value `$classes` gets the number of columns."
            )
        scores = scores[torch.tensor(collate.nodes, device=scores.device)]
        if self._auxiliary is None:
            return scores
        return Penalised(scores, self._auxiliary(self.module, data, output))
