"""Converting networkx graphs and PyG data to the three tables that `graph_tables` reads."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from fairfold.errors import FairfoldError, listed
from fairfold.readers.files.tabular import Row, Table, normalised
from fairfold.readers.graphs.graph_tables import Tables
from fairfold.readers.graphs.node_fields import is_field_name

_Record = dict[str, str]


class TableBuilder:
    """Collects graphs as rows of the tables of nodes, edges and graphs."""

    def __init__(self) -> None:
        self._graphs: list[_Record] = []
        self._nodes: list[_Record] = []
        self._edges: list[_Record] = []
        self.label_headings: list[str] = []
        """The columns of the table of graphs that hold the targets which were given."""
        self.node_fields: list[str] = []
        """The fields of PyG data, such as `pos`, that get columns in the table of nodes."""

    def add_networkx(self, graph: Any, name: str, label: object = None) -> None:
        """Add a networkx graph. Its targets are `label`, or else among its attributes."""
        own = _cells(graph.graph, taken=("graph", "node default", "edge default"))
        self._graphs.append({"graph": name, **own} | self._label_cells(label))
        number = {node: str(position) for position, node in enumerate(graph)}
        defaults = graph.graph.get("node_default", {}), graph.graph.get("edge_default", {})
        for node, data in graph.nodes(data=True):
            cells = _cells(defaults[0] | data, taken=("graph", "id"))
            self._nodes.append({"graph": name, "id": number[node], **cells})
        for one, other, data in graph.edges(data=True):
            cells = _cells(defaults[1] | data, taken=("graph", "id", "key", "source", "target"))
            ends = [(one, other)]
            if not graph.is_directed() and one != other:
                ends.append((other, one))
            self._edges += [
                {"graph": name, "source": number[u], "target": number[v], **cells} for u, v in ends
            ]

    def add_pyg(self, data: Any, name: str, one_hot: Mapping[str, bool], label: object) -> None:
        """Add a PyG `Data` object. Its targets are `label`, or else its `y`.

        `one_hot` says, for `x` and for `edge_attr`, whether the matrix holds one-hot labels.
        """
        if label is None and data.y is not None:
            y = np.ravel(np.asarray(data.y))
            label = [int(value) if float(value).is_integer() else value for value in y]
        self._graphs.append({"graph": name, **self._label_cells(label)})
        fields = {field: data[field].tolist() for field in self.node_fields}
        for node, cells in enumerate(_rows(data, "x", data.num_nodes, one_hot)):
            cells = cells | _cells({field: rows[node] for field, rows in fields.items()})
            self._nodes.append({"graph": name, "id": str(node), **cells})
        pairs = [] if data.edge_index is None else data.edge_index.T.tolist()
        weights = data.edge_weight.tolist() if "edge_weight" in data else [None] * len(pairs)
        rows = zip(pairs, _rows(data, "edge_attr", len(pairs), one_hot), weights, strict=True)
        for (u, v), cells, weight in rows:
            cells = cells | _cells({"weight": weight})
            self._edges.append({"graph": name, "source": str(u), "target": str(v), **cells})

    def _label_cells(self, label: Any) -> _Record:
        """Return the cells for the next graph's targets: a value, a vector or a mapping of them."""
        if label is None:
            return {}
        if not isinstance(label, Mapping):
            is_vector = isinstance(label, list | tuple) or np.ndim(label) > 0
            values = list(np.ravel(np.asarray(label, object))) if is_vector else [label]
            names = [f"label {n + 1}" for n in range(len(values))] if values[1:] else ["label"]
            label = dict(zip(names, values, strict=False))
        headings = [str(name) for name in label]
        self.label_headings = self.label_headings or headings
        if set(headings) != set(self.label_headings):
            raise FairfoldError(
                f"graph {len(self._graphs)} has other targets ({listed(headings)}) than those "
                f"before it ({listed(self.label_headings)}). Give each graph the same as `labels`, "
                "with NaN for a missing one."
            )
        return dict.fromkeys(headings, "") | _cells(label)

    def tables(self, source: str) -> Tables:
        """Return the three tables. `source` is what messages call the data."""
        return Tables(
            _table(f"the nodes of {source}", self._nodes, ["graph", "id"]),
            _table(f"the edges of {source}", self._edges, ["graph", "source", "target"]),
            _table(source, self._graphs, ["graph"]),
        )


def builder_of(
    graphs: Iterable[Any], labels: Any, node_fields: Sequence[str] | None = None
) -> TableBuilder:
    """Collect networkx graphs or PyG data. Each graph's id is its position.

    `labels` has a value or a vector for each graph, or is a data frame or a mapping with a column
    for each endpoint. If it is None, the targets come from the graphs themselves. Of PyG data,
    the `node_fields` are kept, which by default are all the fields that can be.
    """
    graphs, builder = list(graphs), TableBuilder()
    classes = [None] * len(graphs) if labels is None else _label_rows(labels)
    if not graphs or len(classes) != len(graphs):
        raise FairfoldError(f"there are {len(graphs):,} graphs and {len(classes):,} labels.")
    one_hot = {key: _is_one_hot(graphs, key) for key in ("x", "edge_attr")}
    fields = {key for graph in graphs if hasattr(graph, "edge_index") for key, _ in graph}
    fields -= {"x", "y", "edge_index", "edge_attr", "edge_weight", "num_nodes"}
    possible = sorted(name for name in fields if _is_node_field(graphs, name))
    builder.node_fields = [name for name in possible if node_fields is None or name in node_fields]
    for position, (graph, label) in enumerate(zip(graphs, classes, strict=True)):
        if hasattr(graph, "is_multigraph"):
            builder.add_networkx(graph, str(position), label)
        elif hasattr(graph, "edge_index"):
            builder.add_pyg(graph, str(position), one_hot, label)
        else:
            raise FairfoldError(f"expected networkx graphs or PyG data, found {graph!r:.60}.")
    if unread := sorted(fields - {*possible}):
        warnings.warn(
            f"These fields of the graphs are not read: {', '.join(unread)}.", stacklevel=2
        )
    return builder


def _is_node_field(graphs: Sequence[Any], name: str) -> bool:
    """Return whether each graph has this field, with a finite number or vector for each node."""
    shapes = set()
    for graph in graphs:
        value: Any = getattr(graph, name, None)
        if not hasattr(value, "isfinite") or value.shape[:1] != (graph.num_nodes,):
            return False
        if value.is_sparse or value.dim() > 2 or 0 in value.shape[1:] or not value.isfinite().all():
            return False
        shapes.add(value.shape[1:])
    return len(shapes) == 1 and is_field_name(name)


def _label_rows(labels: Any) -> list[Any]:
    """Return the targets of each graph. Named columns give a mapping for each."""
    if not (isinstance(labels, Mapping) or hasattr(labels, "columns")):
        return list(labels)
    columns = {name: list(labels[name]) for name in labels}
    if len(set(map(len, columns.values()))) > 1:
        raise FairfoldError("the columns of `labels` differ in length.")
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _is_one_hot(graphs: Sequence[Any], key: str) -> bool:
    """Return whether the matrix `key` is one-hot in every graph that has it."""
    tensors = (getattr(graph, key, None) for graph in graphs)
    matrices = [np.asarray(tensor) for tensor in tensors if tensor is not None]
    return all(
        m.ndim == 2 and np.isin(m, (0, 1)).all() and (m.sum(axis=1) == 1).all() for m in matrices
    )


def _rows(data: Any, key: str, count: int, one_hot: Mapping[str, bool]) -> Iterator[_Record]:
    """Yield the table cells for each of the `count` rows of the matrix `key`."""
    if getattr(data, key) is None or not count:
        yield from [{}] * count
    elif one_hot[key]:
        yield from ({"label": str(code)} for code in np.asarray(data[key]).argmax(axis=1).tolist())
    else:
        yield from (_cells({key: row}) for row in np.asarray(data[key]).reshape(count, -1))


def _cells(data: Mapping[Any, Any], taken: Sequence[str] = ()) -> _Record:
    """Return attributes as table cells, leaving out those whose names are `taken`.

    A vector gets a table cell for each of its numbers.
    """
    cells: _Record = {}
    for key, value in data.items():
        if value is None or normalised(str(key)) in taken:
            continue
        value = value.tolist() if hasattr(value, "tolist") else value
        if isinstance(value, list | tuple):
            cells |= {f"{key} {at:04}": str(item) for at, item in enumerate(np.ravel(value))}
        else:
            cells[str(key)] = str(value).strip()
    return cells


def _table(source: str, records: Sequence[_Record], first: Sequence[str]) -> Table:
    header = list(dict.fromkeys([*first, *(name for record in records for name in record)]))
    return Table(source, header, [Row(0, [r.get(name, "") for name in header]) for r in records])
