"""Node features: one-hot labels, attributes, the constant 1, degrees and positional encodings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from fairfold.bundle import Array, Bundle
from fairfold.data.feature_names import VALUE_SEPARATOR
from fairfold.data.feature_parts import Part
from fairfold.data.graphs import Graphs
from fairfold.data.ragged import positions_of
from fairfold.errors import FairfoldError

MAX_COLUMNS = 1_000_000


@dataclass(frozen=True)
class NodeFeatures:
    """The nodes' feature vectors, stored as a table of the distinct ones and an index into it."""

    parts: tuple[str, ...]
    """The kinds of feature, in order, such as `labels`, `laplacian`, or `degree` in either form."""
    columns: tuple[str, ...]
    table: sparse.csr_array
    rows: Array
    """For each node, its row of `table`."""
    fitted: Array
    """For each column, whether a model may use it only if a training node has it."""

    def to_bundle(self) -> Bundle:
        table = {name: getattr(self.table, name) for name in ("data", "indices", "indptr")}
        arrays = {**table, "rows": self.rows, "fitted": self.fitted}
        return Bundle(arrays, {"parts": self.parts, "columns": self.columns})

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        arrays, columns = bundle.arrays, tuple(bundle.meta["columns"])
        shape = (len(arrays["indptr"]) - 1, len(columns))
        table = sparse.csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), shape=shape)
        return cls(tuple(bundle.meta["parts"]), columns, table, arrays["rows"], arrays["fitted"])


@dataclass(frozen=True)
class GraphData:
    """The graphs and their node features, as a graph learner is given them."""

    graphs: Graphs
    features: NodeFeatures
    spare: Sequence[int] = ()
    """The graphs of the classes that the study leaves out. They are in no fold."""

    def take(self, units: Array) -> "GraphData":
        """Return the graphs `units` as a data set of their own."""
        rows = self.features.rows[positions_of(self.graphs.node_offsets, units)]
        spare = np.flatnonzero(np.isin(units, self.spare)).tolist()
        return GraphData(self.graphs.take(units), replace(self.features, rows=rows), spare)

    def rows_in(self, units: Array) -> Array:
        """Return the distinct rows of the feature table that occur in the graphs `units`."""
        return np.unique(self.features.rows[positions_of(self.graphs.node_offsets, units)])

    def vocabulary(self, units: Array) -> list[str]:
        """Return the columns that a model may use when it trains on the graphs `units`."""
        usable = ~self.features.fitted
        usable[self.features.table[self.rows_in(units)].indices] = True
        return [self.features.columns[column] for column in np.flatnonzero(usable)]

    def table(self, vocabulary: Sequence[str]) -> Array:
        """Return the dense feature table, with the columns of a model's `vocabulary`.

        A column that this data lacks is zero. `features.rows` gives each node's row.
        """
        position = {name: column for column, name in enumerate(self.features.columns)}
        shared = [column for column, name in enumerate(vocabulary) if name in position]
        table = np.zeros((self.features.table.shape[0], len(vocabulary)))
        own_columns = [position[vocabulary[column]] for column in shared]
        table[:, shared] = self.features.table[:, own_columns].toarray()
        return table

    def encoding(self, name: str) -> Array:
        """Return the columns of the encoding `random_walk` or `laplacian`, with a row a node."""
        columns = [column for column in self.features.columns if column.startswith(f"{name} #")]
        encoded: Array = self.table(columns)[self.features.rows]
        return encoded


@dataclass(frozen=True)
class _Block:
    """Adjacent columns of the feature table that come from one source."""

    columns: list[str]
    values: Array
    """A row for each node: its values, or in a one-hot block the position of its 1."""
    one_hot: bool = False

    def matrix(self, nodes: Array) -> sparse.csr_array:
        if not self.one_hot:
            return sparse.csr_array(self.values[nodes].astype(np.float64))
        entries = (np.ones(len(nodes)), (np.arange(len(nodes)), self.values[nodes, 0]))
        return sparse.csr_array(entries, shape=(len(nodes), len(self.columns)))


def node_features(graphs: Graphs, parts: Sequence[str], full_range: bool = False) -> NodeFeatures:
    """Build the node features from the named `parts`, side by side in that order.

    Labels get a column for each value that occurs, and each model keeps those of its training
    graphs. With `full_range` they get one for every whole number from the least to the greatest,
    and models keep them all, as in the study of Errica et al.
    """
    parsed = [Part.parse(part) for part in parts]
    blocks = [block for part in parsed for block in _blocks(graphs, part, full_range)]
    _, first, rows = np.unique(
        np.hstack([block.values for block in blocks]),
        axis=0,
        return_index=True,
        return_inverse=True,
    )
    columns = tuple(name for block in blocks for name in block.columns)
    return NodeFeatures(
        parts=tuple(part.kind for part in parsed),
        columns=columns,
        table=sparse.hstack([block.matrix(first) for block in blocks], format="csr"),
        rows=rows.astype(np.int32),
        fitted=np.array([VALUE_SEPARATOR in name and not full_range for name in columns]),
    )


def _blocks(graphs: Graphs, part: Part, full_range: bool) -> Iterator[_Block]:
    match part.name:
        case "constant":
            yield _Block([part.name], np.ones((graphs.nodes, 1)))
        case "degree":
            yield _Block([part.name], graphs.degrees[:, None])
        case "one_hot_degree":
            yield _one_hot(part.name, graphs.degrees, (), full_range)
        case "random_walk" | "laplacian" if part.size:
            yield _encoding(graphs, part.name, part.size)
        case "attributes" if graphs.node_attributes.shape[1]:
            yield _Block(graphs.attribute_names("node"), graphs.node_attributes)
        case "labels" if graphs.node_labels.shape[1]:
            for i, labels in enumerate(graphs.node_labels.T):
                yield _one_hot(f"label {i + 1}", labels, graphs.node_names, full_range)
        case _:
            raise FairfoldError(f"the graphs have no node {part.name}. Choose other `features`.")


def _encoding(graphs: Graphs, name: str, size: int) -> _Block:
    from fairfold.data.encodings import laplacian_eigenvectors, random_walks

    encode = random_walks if name == "random_walk" else laplacian_eigenvectors
    return _Block([f"{name} #{number + 1}" for number in range(size)], encode(graphs, size))


def _one_hot(name: str, labels: Array, names: Sequence[str], full_range: bool) -> _Block:
    values = np.unique(labels)
    least, greatest = int(values[0]), int(values[-1])
    if (width := greatest - least + 1 if full_range else len(values)) > MAX_COLUMNS:
        raise FairfoldError(
            f"one-hot node labels would take {width:,} columns, and the limit is {MAX_COLUMNS:,}."
        )
    if full_range:
        values = np.arange(least, greatest + 1)
    positions = np.searchsorted(values, labels)[:, None]
    columns = [f"{name}{VALUE_SEPARATOR}{names[value] if names else value}" for value in values]
    return _Block(columns, positions, one_hot=True)
