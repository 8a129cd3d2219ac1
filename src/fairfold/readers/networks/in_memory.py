"""Converting one networkx graph to two tables, and one PyG `Data` object to an .npz file."""

import io
import warnings
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np

from fairfold.errors import FairfoldError
from fairfold.readers.files.tabular import Row, Table
from fairfold.readers.graphs.in_memory import TableBuilder
from fairfold.readers.networks.npz import MASKS

_FIELDS = ("x", "y", "edge_index", *MASKS)


def one_network(data: Any) -> Any:
    """Return `data` if it is one graph, or its only graph if it is a collection, or else None."""

    def is_graph(candidate: Any) -> bool:
        return hasattr(candidate, "is_multigraph") or hasattr(type(candidate), "edge_index")

    if is_graph(data):
        return data
    only = next(iter(data)) if hasattr(data, "__len__") and len(data) == 1 else None
    return only if is_graph(only) else None


def networkx_tables(graph: Any, source: str, labels: Any = None) -> tuple[Table, Table]:
    """Return the tables of a graph's nodes and links. `source` is what messages call the graph.

    `labels` has a class for each node in their order, or maps nodes to classes. It becomes the
    column `label`.
    """
    if labels is not None:
        labels = labels if isinstance(labels, Mapping) else _by_node(graph, labels)
        graph = graph.copy()
        for node, attributes in graph.nodes(data=True):
            attributes["label"] = labels.get(node)
    builder, ids = TableBuilder(), [str(node) for node in graph]
    builder.add_networkx(graph, source)

    def with_ids(table: Table, columns: int) -> Table:
        """Drop the graph's column, and put ids in place of the positions in the next `columns`."""
        rows = (
            [*(ids[int(cell)] for cell in row.cells[1 : 1 + columns]), *row.cells[1 + columns :]]
            for row in table.rows
        )
        return Table(table.source, table.header[1:], [Row(0, cells) for cells in rows])

    tables = builder.tables(source)
    return with_ids(tables.nodes, 1), with_ids(tables.edges, 2)


def _by_node(graph: Any, labels: Any) -> dict[Any, Any]:
    if len(labels) != len(graph):
        raise FairfoldError(f"there are {len(graph):,} nodes and {len(labels):,} labels.")
    return dict(zip(graph, labels, strict=True))


def pyg_npz(data: Any, labels: Any = None) -> bytes:
    """Return a `Data` object as an .npz file. Equal data give equal bytes.

    `labels` has a class for each node, in place of its `y`.
    """
    fields = dict(iter(data))
    if unread := sorted(fields.keys() - {*_FIELDS, "num_nodes"}):
        warnings.warn(f"These fields of the graph are not read: {', '.join(unread)}.", stacklevel=2)
    if labels is not None:
        fields["y"] = labels
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in (name for name in _FIELDS if name in fields):
            value = fields[name]
            array = np.asarray(value.detach().cpu().to_dense() if hasattr(value, "cpu") else value)
            if array.dtype.hasobject:
                array = np.array(["" if cell is None else str(cell) for cell in array.ravel()])
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.lib.format.write_array(file, array, allow_pickle=False)
    return content.getvalue()
