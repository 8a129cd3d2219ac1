"""PyG batches, collated from flat tensors without a Python loop over graphs. They hold no label."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch_geometric.data import Batch, Data
from torch_geometric.data.data import BaseData
from torch_geometric.transforms import AddLaplacianEigenvectorPE

from fairfold.bundle import Array
from fairfold.core.library_errors import failing_as, on_graph
from fairfold.data.edge_features import edge_table
from fairfold.data.features import GraphData
from fairfold.data.ragged import offsets_of, owners_of, positions_of
from fairfold.errors import FairfoldError
from fairfold.learners.gnn.training_loop import seed_globals

Transforms = Sequence[tuple[str, Callable[[Data], Data]]]
"""Transforms in order, each with its text in the study."""


class Collation(NamedTuple):
    """A batch that is collated anew at each call, since a module may change it in place."""

    collate: Callable[[Array], Batch]
    graphs: Array
    graph: Callable[[int], Data]
    """Returns a copy of one graph."""
    device: str

    def __call__(self) -> Batch:
        return self.collate(self.graphs)

    def augmented(self, transforms: Transforms) -> Batch:
        """Return the batch after passing each graph through the transforms."""
        graphs = [_transformed(self.graph(at), at, transforms) for at in self.graphs.tolist()]
        with failing_as("batching the transformed graphs"):
            batch = Batch.from_data_list(graphs)
        if "batch" not in batch or not batch.ptr.diff().all():
            raise FairfoldError("`train_transforms` must leave each graph at least one node.")
        return batch.to(self.device)

    def alone(self, graph: int) -> Batch:
        return self.collate(np.array([graph]))


_ENCODINGS = {"random_walk": "random_walk_pe", "laplacian": "laplacian_eigenvector_pe"}
"""The positional encodings among the features, and the attributes that PyG has for them."""
_EMPTY_BATCH = Batch()
"""Copying it is several times faster than calling the constructor."""


class _Flat(NamedTuple):
    """One attribute of all graphs, concatenated along `dimension`."""

    values: torch.Tensor
    offsets: Array
    dimension: int = 0
    is_node_index: bool = False
    """Whether the values are node indices, which must be shifted when graphs are batched."""


class PygBatcher:
    """Collates the `Batch` objects that PyG's `DataLoader` would, after any transforms.

    Without a feature `table`, `x` and `edge_attr` are the node and edge labels, as indices.
    """

    min_last_batch = 2
    """A single last graph joins the batch before, since batch normalisation refuses one row."""

    def __init__(
        self,
        data: GraphData,
        table: Array | None,
        edge_vocabulary: Sequence[str],
        transforms: Transforms,
        integer_features: bool,
        device: str,
    ) -> None:
        self.device, self._data_list = device, list[Data]()
        self._flats = _flats(
            data,
            table,
            edge_vocabulary,
            torch.long if integer_features else torch.get_default_dtype(),
        )
        self._sizes = np.diff(self._flats["x"].offsets)
        if transforms:
            self._transform(transforms)
        self.sample = self(self._sizes.argmax().repeat(2))
        """A batch of the largest graph, twice."""

    def __call__(self, graphs: Array, record: bool = False) -> Collation:
        return Collation(self._collate, graphs, self._graph, self.device)

    def _graph(self, index: int) -> Data:
        if self._data_list:
            return self._data_list[index].clone()
        return Data(**{name: _values_of(flat, index) for name, flat in self._flats.items()})

    def _collate(self, graphs: Array) -> Batch:
        if self._data_list:
            with failing_as("batching the transformed graphs"):
                listed = Batch.from_data_list([self._data_list[graph] for graph in graphs])
            return listed.to(self.device)
        sizes = self._sizes[graphs]
        starts, fields, slices, shifts = offsets_of(sizes), {}, {}, {}
        spans: dict[int, tuple[Array, Array, Array]] = {}
        for name, (values, offsets, dimension, is_node_index) in self._flats.items():
            if id(offsets) not in spans:  # All node attributes share theirs, and so do all edges'.
                lengths = offsets[graphs + 1] - offsets[graphs]
                spans[id(offsets)] = positions_of(offsets, graphs), lengths, offsets_of(lengths)
            chosen, lengths, bounds = spans[id(offsets)]
            fields[name] = values.index_select(dimension, torch.from_numpy(chosen))
            if is_node_index:
                fields[name] += torch.from_numpy(starts[:-1].repeat(lengths))
            slices[name] = torch.from_numpy(bounds)
            shifts[name] = torch.from_numpy(starts[:-1] * is_node_index)
        owners, ptr = torch.from_numpy(owners_of(starts)), torch.from_numpy(starts)
        batch = copy(_EMPTY_BATCH)
        batch.update({"batch": owners, "ptr": ptr, **fields})
        # What `Batch.from_data_list` would note, so that the batch can be taken apart again.
        batch._num_graphs, batch._slice_dict, batch._inc_dict = len(graphs), slices, shifts
        return batch if self.device == "cpu" else batch.to(self.device)

    def _transform(self, transforms: Transforms) -> None:
        """Apply the transforms once to each graph. Random ones draw the same numbers for each.

        Unless flat tensors would give the batches that PyG does, the results are kept as a list for
        PyG to collate.
        """
        graphs = []
        for index in range(len(self._sizes)):
            seed_globals(0, "cpu")
            graphs.append(_transformed(self._graph(index), index, transforms))
        self._sizes = np.array([graph.num_nodes for graph in graphs])
        layout = _layout(graphs[0])
        if layout is not None and all(_layout(graph) == layout for graph in graphs):
            self._flats = {name: _concatenated(graphs, name, *layout[name][:2]) for name in layout}
        else:
            self._data_list = graphs


def _transformed(graph: Data, index: int, transforms: Transforms) -> Data:
    """Pass the graph `index` through the transforms."""
    for text, transform in transforms:
        if isinstance(transform, AddLaplacianEigenvectorPE) and graph.num_nodes <= transform.k:
            raise FairfoldError(
                f"the transform {text} needs more than {transform.k} nodes, and fails "
                f"{on_graph(index)}. Add `+laplacian_{transform.k}` to the data set's `features` "
                "instead, which fills up with zeros."
            )
        with failing_as(f"the transform {text}", partial(on_graph, index)):
            graph = transform(graph)
        if not isinstance(graph, BaseData):
            raise FairfoldError(
                f"the transform {text} must return a graph, and gave "
                f"{type(graph).__name__} {on_graph(index)}."
            )
    return graph


def _flats(
    data: GraphData, table: Array | None, edge_vocabulary: Sequence[str], dtype: torch.dtype
) -> dict[str, _Flat]:
    """Return the attributes of PyG's `Data` for all graphs, by name.

    A graph without nodes gets one node with zero features, since pooling would lose the graph.
    """
    graphs, sizes = data.graphs, np.diff(data.graphs.node_offsets)
    arcs = graphs.arc_offsets[graphs.node_offsets]
    nodes = np.arange(graphs.nodes) if table is None else data.features.rows
    edges = graphs.edge_labels if table is None else edge_table(graphs, edge_vocabulary)
    table = graphs.node_labels if table is None else table
    rows = np.insert(nodes, graphs.node_offsets[:-1][sizes == 0], len(table))
    padded = torch.from_numpy(np.vstack((table, np.zeros(table.shape[1])))).to(dtype)
    first = graphs.node_offsets[:-1].repeat(np.diff(arcs))
    ends = np.stack((owners_of(graphs.arc_offsets) - first, graphs.neighbours - first))
    flats = {
        "x": _Flat(padded[torch.from_numpy(rows)], offsets_of(sizes.clip(min=1))),
        "edge_index": _Flat(torch.from_numpy(ends), arcs, -1, is_node_index=True),
    }
    for name in filter(_ENCODINGS.__contains__, data.features.parts):
        encoded = np.insert(data.encoding(name), graphs.node_offsets[:-1][sizes == 0], 0, axis=0)
        values = torch.from_numpy(encoded).to(torch.get_default_dtype())
        flats[_ENCODINGS[name]] = _Flat(values, flats["x"].offsets)
    for name, field in graphs.node_fields.items():
        if name in flats:
            raise FairfoldError(f"`{name}` is a node field, and the `features` have it too.")
        values = torch.from_numpy(np.insert(field, graphs.node_offsets[:-1][sizes == 0], 0, axis=0))
        values = values.to(torch.get_default_dtype()) if values.is_floating_point() else values
        flats[name] = _Flat(values, flats["x"].offsets)
    if edges.shape[1]:
        flats["edge_attr"] = _Flat(torch.tensor(edges, dtype=dtype), arcs)
    if "weight" in edge_vocabulary:
        weights = torch.from_numpy(edge_table(graphs, ["weight"])[:, 0])
        flats["edge_weight"] = _Flat(weights.to(torch.get_default_dtype()), arcs)
    return flats


def _values_of(flat: _Flat, graph: int) -> torch.Tensor:
    """Return a copy of one graph's values."""
    start, stop = flat.offsets[graph : graph + 2].tolist()
    return flat.values.narrow(flat.dimension, start, stop - start).clone()


def _layout(graph: Any) -> dict[str, tuple[int, bool, torch.dtype, list[int]]] | None:
    """Return how each attribute is batched, or None if one needs more than flat tensors can do.

    That is its dimension of concatenation, whether it holds node indices, its type, and its other
    sizes. PyG shifts an attribute with `batch` in its name by its greatest value, and treats `ptr`
    and `num_nodes` specially.
    """
    if type(graph) is not Data or not graph.num_nodes:
        return None
    layout = {}
    for name, value in graph:
        if not _is_dense(value) or "batch" in name or name == "ptr":
            return None
        dimension, shift = graph.__cat_dim__(name, value), graph.__inc__(name, value)
        if shift and (shift != graph.num_nodes or value.dtype != torch.long):
            return None
        other_sizes = list(value.shape)
        del other_sizes[dimension]
        layout[name] = dimension, bool(shift), value.dtype, other_sizes
    return layout


def _is_dense(value: Any) -> bool:
    return type(value) is torch.Tensor and value.layout == torch.strided and value.dim() > 0


def _concatenated(graphs: Sequence[Data], name: str, dimension: int, is_node_index: bool) -> _Flat:
    """Concatenate the attribute `name` of all graphs."""
    parts = [graph[name] for graph in graphs]
    offsets = offsets_of(np.array([part.size(dimension) for part in parts]))
    return _Flat(torch.cat(parts, dimension), offsets, dimension, is_node_index)
