"""A small likeness of a fold, to time training on."""

import numpy as np

from fairfold.bundle import Array
from fairfold.data.features import GraphData
from fairfold.protocol.learner import Fold, Labelled


def sample_fold(data: GraphData, fold: Fold, graphs: int) -> tuple[GraphData, Fold]:
    """At most `graphs` training graphs, spread evenly over the sizes, and validation graphs in
    proportion, as a data set of their own."""
    share, sizes = min(graphs / len(fold.train.units), 1), np.diff(data.graphs.node_offsets)
    chosen: list[Array] = []
    parts = []
    for part in (fold.train, fold.validation):
        count = max(round(share * len(part.units)), 1)
        by_size = np.argsort(sizes[part.units], kind="stable")
        picks = by_size[(2 * np.arange(count) + 1) * len(by_size) // (2 * count)]
        parts.append(Labelled(np.arange(count) + sum(map(len, chosen)), part.labels.take(picks)))
        chosen.append(part.units[picks])
    return data.take(np.concatenate(chosen)), Fold(*parts)
