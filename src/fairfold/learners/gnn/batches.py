"""Cutting a batch of graphs out of a lifted data set, with no Python for each graph."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from fairfold.bundle import Array, Bundle
from fairfold.jit import kernel
from fairfold.learners.gnn.lifting import Counts, quotients


@dataclass(frozen=True, slots=True)
class Level:
    """The colours that one batch has on one level. A layer's states have a row for each."""

    multiplicity: Array
    """For each row, the number of the batch's nodes that it stands for."""
    sizes: Array
    """For each graph, its number of nodes."""
    members: Counts
    """Graphs × rows."""
    neighbours: Counts
    """Rows × rows of the level before."""
    parents: Array
    """For each row, the row of the same nodes on the level before."""


@dataclass(frozen=True, slots=True)
class Batch:
    features: Tensor
    """A row for each row of level 0."""
    levels: list[Level]


class Batcher:
    def __init__(self, features: Tensor, lifted: Bundle, sizes: Array) -> None:
        self._features = features
        self._sizes = sizes.astype(np.float64)
        self._quotients = quotients(lifted)
        self._row_of = [np.zeros(len(level.parents), np.int32) for level in self._quotients]

    def __call__(self, graphs: Array) -> Batch:
        sizes = self._sizes[graphs]
        levels: list[Level] = []
        earlier_row_of = self._row_of[0]
        for quotient, row_of in zip(self._quotients, self._row_of, strict=True):
            members = _gather(*quotient.members, graphs)
            colours, multiplicity = _number_rows(members[1], members[2], row_of)
            neighbours = _gather(*quotient.neighbours, colours)
            parents = quotient.parents[colours]
            _translate(neighbours[1], earlier_row_of)
            _translate(parents, earlier_row_of)
            if not levels:
                features = self._features.index_select(0, torch.from_numpy(colours))
            levels.append(
                Level(multiplicity, sizes, Counts(*members), Counts(*neighbours), parents)
            )
            earlier_row_of = row_of
        return Batch(features, levels)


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
        shift = offsets[rows[i]] - cut_offsets[i]
        for entry in range(cut_offsets[i], cut_offsets[i + 1]):
            cut_columns[entry] = columns[entry + shift]
            cut_counts[entry] = counts[entry + shift]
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


@kernel
def _translate(colours: Array, row_of: Array) -> None:
    for i in range(len(colours)):
        colours[i] = row_of[colours[i]]
