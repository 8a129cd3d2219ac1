"""Small data sets for the tests, made with networkx."""

import tempfile
import zipfile
from pathlib import Path

import networkx as nx
import numpy as np
from hypothesis import strategies as st

from fairfold.data.features import GraphData, node_features
from fairfold.readers.graphs.detect import read_graphs
from fairfold.study.model_definitions import shipped_models

NEURAL_MODELS = [
    name for name, definition in shipped_models().items() if ".gnn." in definition.learner
]
MODERN_MODELS = [name for name in NEURAL_MODELS if ".modern." in shipped_models()[name].learner]


def tu_files(graphs, classes):
    """The TU files by role. Nodes are 0, 1, ... and may have a `label`."""
    files = {"A": [], "graph_indicator": [], "graph_labels": list(classes), "node_labels": []}
    for number, graph in enumerate(graphs, start=1):
        first = len(files["graph_indicator"]) + 1
        files["A"] += [f"{first + u}, {first + v}" for u in graph for v in graph[u]]
        files["graph_indicator"] += [number] * len(graph)
        files["node_labels"] += [graph.nodes[node].get("label", 0) for node in sorted(graph)]
    return {role: "".join(f"{row}\n" for row in rows) for role, rows in files.items()}


def write_zip(path, files, stem="T/T"):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for role, content in files.items():
            archive.writestr(f"{stem}_{role}.txt", content)
    return Path(path)


def graph_data(graphs, parts=("labels",)):
    """The graphs as a learner gets them, through the real reader."""
    with tempfile.TemporaryDirectory() as folder:
        files = tu_files(graphs, [0] * len(graphs))
        found = read_graphs(write_zip(Path(folder, "t.zip"), files)).graphs
    return GraphData(found, node_features(found, parts))


def labelled(graph, labels):
    nx.set_node_attributes(graph, dict(enumerate(labels)), "label")
    return graph


def rings_and_trees(count=40, seed=0):
    """Two classes that structure tells apart, and node labels nearly so."""
    rng = np.random.default_rng(seed)
    graphs, classes = [], []
    for index in range(count):
        size, ring = int(rng.integers(5, 12)), index % 2 == 0
        graph = nx.cycle_graph(size) if ring else nx.random_labeled_tree(size, seed=index)
        graphs.append(labelled(graph, rng.binomial(2, 0.35 if ring else 0.65, size).tolist()))
        classes.append("ring" if ring else "tree")
    return graphs, classes


@st.composite
def any_graph(draw, largest=7, labels=3):
    """Empty and one-node graphs, isolated nodes and self-loops included."""
    size = draw(st.integers(0, largest))
    graph = nx.empty_graph(size)
    if size:
        node = st.integers(0, size - 1)
        graph.add_edges_from(draw(st.lists(st.tuples(node, node), max_size=2 * size)))
    return labelled(graph, draw(st.lists(st.integers(0, labels - 1), min_size=size, max_size=size)))


def any_graphs(fewest_nodes=1, most=6, **options):
    graphs = st.lists(any_graph(**options), min_size=1, max_size=most)
    return graphs.filter(lambda drawn: sum(map(len, drawn)) >= fewest_nodes)


def permuted(graph, rng):
    order = rng.permutation(len(graph)).tolist()
    return nx.relabel_nodes(graph, dict(enumerate(order)))
