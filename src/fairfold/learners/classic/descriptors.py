"""Descriptors: feature vectors of a fixed length, one for each graph."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from fairfold.bundle import Array, Bundle
from fairfold.data.edge_features import edge_table
from fairfold.data.features import GraphData

_CSR_ARRAYS = ("data", "indices", "indptr")


def counts(data: GraphData, vocabulary: Sequence[str], edge_vocabulary: Sequence[str]) -> Array:
    """Return simple counts for each graph.

    The columns are the numbers of nodes and of edges, the sums and the means of the node features,
    and the sums of the edge features.
    """
    graphs = data.graphs
    sizes, arcs = np.diff(graphs.node_offsets), graphs.arc_offsets[graphs.node_offsets]
    shape = len(graphs), data.features.table.shape[0]
    rows = sparse.csr_array((np.ones(graphs.nodes), data.features.rows, graphs.node_offsets), shape)
    # Each edge is two arcs, so an arc counts half.
    arcs_by_graph = sparse.csr_array(
        (np.full(arcs[-1], 0.5), np.arange(arcs[-1]), arcs), (len(graphs), arcs[-1])
    )
    sums, edge_sums = (
        rows @ data.table(vocabulary),
        arcs_by_graph @ edge_table(graphs, edge_vocabulary),
    )
    return np.column_stack(
        (sizes, np.diff(arcs) / 2, sums, sums / sizes.clip(min=1)[:, None], edge_sums)
    )


def packed(matrix: sparse.csr_array) -> Bundle:
    """Store a sparse matrix as a bundle, which `unpacked` reads."""
    return Bundle({name: getattr(matrix, name) for name in _CSR_ARRAYS}, {"shape": matrix.shape})


def unpacked(bundle: Bundle) -> sparse.csr_array:
    return sparse.csr_array(
        tuple(bundle.arrays[name] for name in _CSR_ARRAYS), (*bundle.meta["shape"],)
    )
