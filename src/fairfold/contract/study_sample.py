"""A small sample of a study's own data, on which a model has the shape that it has in the study."""

from dataclasses import replace
from typing import Any

import numpy as np

from fairfold.bundle import Array
from fairfold.contract.samples import Sample
from fairfold.core.learner import Labelled, Score
from fairfold.data.features import GraphData
from fairfold.data.labels import Labels, TargetKind, Values
from fairfold.data.ragged import owners_of
from fairfold.protocol.folds import OuterFold

_TRAINING, _OTHER = 64, 12
"""How many units are drawn for training, and for each other part."""
_OF_EACH_CLASS = 5


def sample_of(data: Any, labels: Labels, outer: OuterFold, metric: Score) -> Sample:
    """Draw some units from each part of a fold, with all of its classes.

    Graphs become a data set of their own. Other data stays whole, since its units may be linked.
    """
    fold, rng = outer.holdout(), np.random.default_rng(0)
    train, validation = _drawn(fold.train, _TRAINING, rng), _drawn(fold.validation, _OTHER, rng)
    test = rng.permutation(outer.test)[:_OTHER]
    if isinstance(data, GraphData):
        train = np.union1d(train, _with_every_feature(data, fold.train.units))
    parts = [
        Labelled(part.units[chosen], part.labels.take(chosen))
        for part, chosen in ((fold.train, train), (fold.validation, validation))
    ]
    if isinstance(data, GraphData):
        spare = np.array(data.spare[:_TRAINING], dtype=np.int64)
        kept = np.unique(np.concatenate([*(part.units for part in parts), test, spare]))
        data, labels, test = data.take(kept), labels.take(kept), np.searchsorted(kept, test)
        parts = [replace(part, units=np.searchsorted(kept, part.units)) for part in parts]
    return Sample(data, labels, replace(fold, train=parts[0], validation=parts[1]), test, metric)


def _drawn(part: Labelled, count: int, rng: np.random.Generator) -> Array:
    """Return the positions of `count` random units of a part, and of a few of each class."""
    order = rng.permutation(len(part.units))
    shuffled = part.labels.take(order)
    owners = owners_of(shuffled.offsets)
    by_class = (np.unique(owners[is_member]) for is_member in _classes_of(shuffled))
    chosen = [order[:count], *(order[units[:_OF_EACH_CLASS]] for units in by_class)]
    return np.unique(np.concatenate(chosen))


def _classes_of(labels: Labels) -> list[Array]:
    """Return a mask of the targets of each class, each endpoint, or each value of a binary one."""
    if not isinstance(labels, Values):
        return [labels.codes == code for code in np.unique(labels.codes)]
    if labels.kind is TargetKind.REGRESSION:
        return [*labels.present.T]
    return [*(labels.values == 0).T, *(labels.values == 1).T]


def _with_every_feature(data: GraphData, units: Array) -> Array:
    """Return positions in `units` of graphs that have all their node and edge features among them.

    A model's input has only the columns that occur in its training graphs.
    """
    data = data.take(units)
    graphs, nonzero = data.graphs, data.features.table[data.features.rows].tocoo()
    graph_of_node = owners_of(graphs.node_offsets)
    nodes = nonzero.row[np.unique(nonzero.col, return_index=True)[1]]
    arcs = [np.unique(codes, return_index=True)[1] for codes in graphs.edge_labels.T]
    arcs += [np.flatnonzero(values)[:1] for values in graphs.edge_attributes.T]
    node_of_arc = owners_of(graphs.arc_offsets)
    return np.unique(graph_of_node[np.concatenate([nodes, *(node_of_arc[a] for a in arcs)])])
