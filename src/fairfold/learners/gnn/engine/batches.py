"""Cutting a batch of graphs out of a lifted data set, with no Python for each graph."""

from typing import Any, NamedTuple, Protocol

import numpy as np
import torch

from fairfold.bundle import Array, Bundle
from fairfold.jit import kernel
from fairfold.learners.gnn.engine.lifting import Counts, unpack
from fairfold.learners.gnn.engine.tape import State, Value

FAST = "cpu"
"""The device of the fast operations. Any other, `cpu:0` included, gets the plain ones."""


class Level(NamedTuple):
    """The colours that one batch has on one level. A layer's states have a row for each."""

    multiplicity: Array
    """For each row, the number of the batch's nodes that it stands for."""
    members: Counts
    """Graphs × rows."""
    neighbours: Counts
    """Rows × rows of the level before."""
    parents: Array
    """For each row, the row of the same nodes on the level before."""


class Batch(NamedTuple):
    features: State
    """A row for each row of level 0."""
    levels: list[Level]


class Batches(Protocol):
    """What a training needs of its source of batches."""

    device: str
    fewest: int
    """The graphs that the last batch of an epoch must have."""

    def __call__(self, graphs: Array, record: bool = False) -> Any: ...


class Batcher:
    fewest = 1

    def __init__(self, table: Array, prepared: Bundle, device: str = FAST) -> None:
        self.device = device
        self._table = torch.from_numpy(table).to(torch.get_default_dtype()).numpy()
        quotients = unpack(prepared)
        row_of = [np.zeros(len(level.parents), np.int32) for level in quotients]
        earlier = [row_of[0], *row_of[:-1]]
        around = row_of if prepared.meta["edges_within_levels"] else earlier
        self._sources = [
            (*level.members, *level.neighbours, level.parents, *maps)
            for level, *maps in zip(quotients, row_of, earlier, around, strict=True)
        ]

    def __call__(self, graphs: Array, record: bool = False) -> Batch:
        """With `record`, the fast operations keep a tape."""
        cuts = [_cut(graphs, *source) for source in self._sources]
        levels = [Level(cut[1], Counts(*cut[2:5]), Counts(*cut[5:8]), cut[8]) for cut in cuts]
        features = self._table.take(cuts[0][0], axis=0)
        if self.device == FAST:
            return Batch(Value(features, [] if record else None), levels)
        return Batch(torch.from_numpy(features).to(self.device), levels)


@kernel
def _cut(
    graphs: Array,
    member_offsets: Array,
    member_colours: Array,
    member_counts: Array,
    neighbour_offsets: Array,
    neighbour_colours: Array,
    neighbour_counts: Array,
    parent_colours: Array,
    row_of: Array,
    row_of_parent: Array,
    row_of_neighbour: Array,
) -> tuple[Array, ...]:
    """The batch's colours, and then the fields of its `Level`."""
    members = _gather(member_offsets, member_colours, member_counts, graphs)
    colours, multiplicity = _number_rows(members[1], members[2], row_of)
    neighbours = _gather(neighbour_offsets, neighbour_colours, neighbour_counts, colours)
    columns = neighbours[1]
    for entry in range(len(columns)):
        columns[entry] = row_of_neighbour[np.uint32(columns[entry])]
    parents = np.empty(len(colours), np.int32)
    for row in range(len(colours)):
        parents[row] = row_of_parent[parent_colours[colours[row]]]
    return (colours, multiplicity, *members, *neighbours, parents)


@kernel
def _gather(offsets: Array, columns: Array, counts: Array, rows: Array) -> tuple[Array, ...]:
    """The chosen `rows` of a sparse matrix."""
    cut_offsets = np.empty(len(rows) + 1, np.int64)
    cut_offsets[0] = 0
    for i in range(len(rows)):
        cut_offsets[i + 1] = cut_offsets[i] + offsets[rows[i] + 1] - offsets[rows[i]]
    cut_columns = np.empty(cut_offsets[-1], np.int32)
    cut_counts = np.empty(cut_offsets[-1], np.float32)
    for i in range(len(rows)):
        source, target = np.uint64(offsets[rows[i]]), np.uint64(cut_offsets[i])
        for entry in range(np.uint64(cut_offsets[i + 1]) - target):
            cut_columns[target + entry] = columns[source + entry]
            cut_counts[target + entry] = counts[source + entry]
    return cut_offsets, cut_columns, cut_counts


@kernel
def _number_rows(columns: Array, counts: Array, row_of: Array) -> tuple[Array, Array]:
    """Replace the colours in `columns` by rows, and give each row's colour and multiplicity.

    `row_of` is never cleared: an entry counts only if its row points back at it.
    """
    colours = np.empty(len(columns), np.int64)
    multiplicity = np.empty(len(columns), np.float64)
    rows = 0
    for entry in range(len(columns)):
        colour = columns[entry]
        if row_of[colour] >= rows or colours[row_of[colour]] != colour:
            row_of[colour], colours[rows], multiplicity[rows] = rows, colour, 0
            rows += 1
        columns[entry] = row_of[colour]
        multiplicity[row_of[colour]] += counts[entry]
    return colours[:rows], multiplicity[:rows]
