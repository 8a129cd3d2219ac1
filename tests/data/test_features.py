from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from sklearn.preprocessing import OneHotEncoder

from fairfold.data.features import GraphData, NodeFeatures, node_features
from fairfold.errors import FairfoldError
from samples import any_graphs, graph_data, labelled


def dense(data, vocabulary=None):
    return data.table(vocabulary or data.features.columns)[data.features.rows]


@given(any_graphs(labels=6))
def test_one_hot_labels_are_those_of_an_encoder_fitted_on_the_training_graphs(graphs):
    graphs = [labelled(nx.path_graph(2), [1, 4]), *graphs]
    data, train = graph_data(graphs), np.arange(len(graphs) // 2)
    labels = data.graphs.node_labels
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encoder.fit(labels[: data.graphs.node_offsets[len(train)]])
    np.testing.assert_array_equal(dense(data, data.vocabulary(train)), encoder.transform(labels))


def test_parts_stand_side_by_side_and_survive_storage():
    path = labelled(nx.path_graph(3), [9, 2, 9])
    path.add_edge(0, 0)
    graphs = replace(graph_data([path]).graphs, node_attributes=np.array([[0.5], [0], [-7]]))
    features = node_features(graphs, ["labels", "attributes", "constant", "degree"])
    data = GraphData(graphs, NodeFeatures.from_bundle(features.to_bundle()))
    assert dense(data).tolist() == [[0, 1, 0.5, 1, 2], [1, 0, 0, 1, 2], [0, 1, -7, 1, 1]]


def test_the_full_range_keeps_gaps_and_unseen_labels():
    graphs = graph_data([labelled(nx.path_graph(1), [label]) for label in (2, 5)]).graphs
    data = GraphData(graphs, node_features(graphs, ["labels"], full_range=True))
    assert dense(data, data.vocabulary(np.array([0]))).tolist() == [[1, 0, 0, 0], [0, 0, 0, 1]]


def test_features_that_the_data_lacks_or_that_are_too_wide_are_refused():
    graphs = graph_data([labelled(nx.path_graph(2), [0, 10**9])]).graphs
    with pytest.raises(FairfoldError, match="no node attributes"):
        node_features(graphs, ["attributes"])
    with pytest.raises(FairfoldError, match="the limit is"):
        node_features(graphs, ["labels"], full_range=True)
