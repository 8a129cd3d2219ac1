"""The same graphs with their nodes in another order."""

from dataclasses import replace

import numpy as np

from fairfold.data.features import GraphData
from fairfold.data.ragged import offsets_of, owners_of


def with_shuffled_nodes(data: GraphData) -> GraphData:
    """Return the data with each graph's nodes permuted, along with their arcs and features."""
    graphs, rng = data.graphs, np.random.default_rng(0)
    nodes = np.lexsort((rng.random(graphs.nodes), owners_of(graphs.node_offsets)))
    moved_to = np.argsort(nodes)
    neighbours = moved_to[graphs.neighbours]
    arcs = np.lexsort((neighbours, moved_to[owners_of(graphs.arc_offsets)]))
    shuffled = replace(
        graphs,
        arc_offsets=offsets_of(graphs.degrees[nodes]),
        neighbours=neighbours[arcs].astype(graphs.neighbours.dtype),
        node_labels=graphs.node_labels[nodes],
        node_attributes=graphs.node_attributes[nodes],
        node_fields={name: values[nodes] for name, values in graphs.node_fields.items()},
        edge_labels=graphs.edge_labels[arcs],
        edge_attributes=graphs.edge_attributes[arcs],
    )
    features = replace(data.features, rows=data.features.rows[nodes])
    return replace(data, graphs=shuffled, features=features)
