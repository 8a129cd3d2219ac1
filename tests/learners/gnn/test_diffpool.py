"""What is particular to fast DiffPool. `test_against_stock.py` holds it to the right results."""

import ctypes

import networkx as nx
import numpy as np
import pytest

from fairfold.learners.gnn.diffpool_lifting import lift_for_pooling
from fairfold.learners.gnn.engine.lifting import unpack
from neural import GRAPHS, Setting
from samples import graph_data, labelled


@pytest.mark.parametrize(("parts", "rows"), [(["constant"], [1, 2]), (["labels"], [2, 4])])
def test_nodes_of_a_graph_share_a_row_if_their_neighbours_have_equal_proportions(parts, rows):
    """The inner nodes of a path are like its ends, as long as the labels alternate."""
    path = labelled(nx.path_graph(6), [0, 1] * 3)
    stars = nx.disjoint_union_all([nx.star_graph(3), nx.star_graph(2), nx.empty_graph(2)])
    data = graph_data([path, labelled(stars, [0, 1, 1, 1, 1, 0, 0, 0, 1])], parts)
    last = unpack(lift_for_pooling(data, 3))[-1]
    assert np.diff(last.members.offsets).tolist() == rows
    assert last.members.counts.sum() == 15
    assert last.neighbours.counts.sum() == 2 * (5 + 3 + 2)


def test_a_batch_of_graphs_without_nodes_gives_blas_no_illegal_argument(capfd):
    graphs = [labelled(nx.empty_graph(0), []), *GRAPHS[1:]]
    setting = Setting("diffpool", graphs, epochs=1, batch_size=1)
    assert 0 in setting.fold.train.units
    assert np.isfinite(setting.predict(setting.fit())).all()
    ctypes.CDLL(None).fflush(None)
    assert capfd.readouterr() == ("", "")
