"""Computing each distinct node once (lifting: Šourek, Železný and Kuželka, ICLR 2021).

Nodes that share a colour after k rounds of colour refinement have the same state after k
message-passing layers. So layer k needs a row for each colour of level k, not for each node.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairfold.bundle import Array, Bundle
from fairfold.data.colours import refine
from fairfold.data.features import GraphData
from fairfold.data.ragged import owners_of, positions_of


class Counts(NamedTuple):
    """A sparse matrix of counts, in compressed rows."""

    offsets: Array
    columns: Array
    counts: Array

    @classmethod
    def of(cls, rows: Array, columns: Array, height: int) -> "Counts":
        """How often each (row, column) pair occurs."""
        shape = (height, int(columns.max(initial=0)) + 1)
        matrix = sparse.csr_array((np.ones(len(rows), dtype=np.int32), (rows, columns)), shape)
        return cls(
            matrix.indptr.astype(np.int64),
            matrix.indices.astype(np.int32),
            matrix.data.astype(np.float32),
        )


class Quotient(NamedTuple):
    """One level of a whole data set. Level 0's colours are the rows of the feature table."""

    members: Counts
    """Graphs × colours: how many nodes of each colour a graph has."""
    neighbours: Counts
    """Colours × colours of the level before: the neighbours of any one such node."""
    parents: Array
    """For each colour, the colour that its nodes had on the level before."""


def lift(data: GraphData, depth: int) -> Bundle:
    """Levels 0 to `depth`."""
    graphs, colours = data.graphs, data.features.rows
    owners = owners_of(graphs.node_offsets)
    arrays: dict[str, Array] = {}
    for level in range(depth + 1):
        earlier = colours
        if level:
            colours = refine(graphs.arc_offsets, graphs.neighbours, earlier)
        examples = np.unique(colours, return_index=True)[1]
        # Level 0 has no level before it, and so no neighbours.
        arcs = positions_of(graphs.arc_offsets, examples if level else examples[:0])
        sources = np.repeat(np.arange(len(examples)), graphs.degrees[examples] if level else 0)
        members = Counts.of(owners, colours, len(graphs))
        neighbours = Counts.of(sources, earlier[graphs.neighbours[arcs]], len(examples))
        arrays |= Bundle(members._asdict()).nested(f"{level}.members")
        arrays |= Bundle(neighbours._asdict()).nested(f"{level}.neighbours")
        arrays[f"{level}.parents"] = earlier[examples]
    return Bundle(arrays, {"depth": depth})


def quotients(lifted: Bundle) -> list[Quotient]:
    return [
        Quotient(
            Counts(**lifted.part(f"{level}.members")),
            Counts(**lifted.part(f"{level}.neighbours")),
            lifted.arrays[f"{level}.parents"],
        )
        for level in range(lifted.meta["depth"] + 1)
    ]
