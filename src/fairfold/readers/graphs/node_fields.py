"""Columns of a table of nodes that are kept apart from the features, such as the positions."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fairfold.bundle import Array, Json
from fairfold.data.graphs import Graphs
from fairfold.data.labels import as_number, check_commas, natural_order
from fairfold.errors import FairfoldError
from fairfold.readers.files.tabular import Row, Table

_TAKEN = re.compile(r"x|y|ptr|face|num_nodes|graph|id|label|edge.*|_.*|.*(batch|index).*")
"""The names that mean something else to the tables or to PyG's batches."""
_FLAGS = {"True": 1, "False": 0}
_LARGEST = float(np.finfo(np.float32).max)


def is_field_name(name: str) -> bool:
    return name.isidentifier() and not _TAKEN.fullmatch(name)


def split_fields(nodes: Table, names: Sequence[str]) -> tuple[Table, dict[str, Table]]:
    """Return the table without the columns of the fields `names`, and a table for each field.

    The field `pos` is the column of that heading, or else those such as `pos_x` or `pos_0`.
    """
    if not names:
        return nodes, {}
    headings, fields = {nodes.name(column): column for column in range(nodes.width)}, {}
    for name in sorted(set(names)):
        if not is_field_name(name):
            raise FairfoldError(f"`node_fields`: a batch cannot have a field '{name}'. Rename it.")
        parts = (
            h for h in headings if re.fullmatch(rf"{name}[ _](\d+|[xyz])", h) and h not in names
        )
        if not (found := [name] if name in headings else sorted(parts, key=_by_suffix)):
            raise FairfoldError(
                f"{nodes.source} has no column '{name}' for the node field of that name, nor any "
                f"such as '{name}_0' or '{name}_x'."
            )
        fields[name] = [headings[heading] for heading in found]
    taken = {column for columns in fields.values() for column in columns}
    rest = _columns(nodes, [column for column in range(nodes.width) if column not in taken])
    return rest, {name: _columns(nodes, columns) for name, columns in fields.items()}


def _by_suffix(heading: str) -> tuple[float, str]:
    return natural_order(re.split("[ _]", heading)[-1])


def _columns(table: Table, columns: Sequence[int]) -> Table:
    cells = zip(*map(table.column, columns), strict=True)
    rows = [Row(row.line, list(own)) for row, own in zip(table.rows, cells, strict=False)]
    header = [table.header[c] if c < len(table.header) else "" for c in columns]
    return replace(table, header=header, rows=rows)


def field_values(name: str, table: Table) -> Array:
    """Return a field's values: flags, integers if none is written with a point, or else floats."""
    for column in range(table.width):
        check_commas(table.column(column), table.place)
    cells = [row.cells for row in table.rows]
    numbers = {cell: _FLAGS.get(cell, as_number(cell)) for row in cells for cell in row}
    values = np.array([[numbers[cell] for cell in row] for row in cells], np.float64)
    for row, column in np.argwhere(~(np.abs(values) <= _LARGEST))[:1].tolist():
        place = table.place(row) if table.rows[row].line else f"{table.source}, row {row + 1}"
        raise FairfoldError(
            f"{place}: '{table.name(column)}' is a node field, and needs a number. This is "
            f"{cells[row][column][:60]!r}."
        )
    if numbers.keys() <= _FLAGS.keys():
        values = values.astype(bool)
    elif all(re.fullmatch(r"[-+]?\d{1,15}", cell) for cell in numbers):
        values = values.astype(np.int64)
    return values[:, 0] if table.header == [name] else values


def field_layout(graphs: Graphs) -> Json:
    """Return the type of each node field, and its shape for one node."""
    return {name: [v.dtype.name, list(v.shape[1:])] for name, v in graphs.node_fields.items()}


def with_fields_as(graphs: Graphs, layout: Json) -> Graphs:
    """Return new graphs with the node fields of a model's data, or raise if they lack one."""
    fields = {}
    for name, (kind, shape) in layout.items():
        values = graphs.node_fields.get(name)
        if (
            values is None
            or list(values.shape[1:]) != shape
            or (values.astype(kind) != values).any()
        ):
            raise FairfoldError(
                f"the model needs the node field '{name}', as {np.prod(shape, dtype=int)} of "
                f"{kind} for each node. Give the graphs as tables that have its columns."
            )
        fields[name] = values.astype(kind)
    return replace(graphs, node_fields=fields)
