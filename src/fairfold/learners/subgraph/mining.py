"""The mining step of a fold: the top of the tree, over its training graphs and its universum."""

import math

from fairfold.bundle import Bundle
from fairfold.data.features import GraphData
from fairfold.data.graphs import Graphs
from fairfold.errors import FairfoldError
from fairfold.learners.subgraph.gspan import MAX_EDGES, Miner
from fairfold.learners.subgraph.labelling import joined, labelled
from fairfold.learners.subgraph.tree import Tree
from fairfold.protocol.learner import Fold, Inputs, Point, Step

_COMMON = 0.005
"""Patterns in this share of the graphs are extended in advance, and others as searches need it."""


def step(point: Point) -> Step:
    names = ("min_support", "max_edges", "edge_labels", "max_nodes")
    settings = {name: point[name] for name in names}
    return Step("mining", mine, {**settings, "frequent_in": point.get("frequent_in", "all")})


def mine(
    inputs: Inputs[GraphData],
    fold: Fold,
    min_support: float,
    max_edges: int,
    edge_labels: bool,
    max_nodes: int,
    frequent_in: str,
) -> Bundle:
    """A `min_support` below 1 is a share of the graphs that count."""
    if max_edges > MAX_EDGES:
        raise FairfoldError(f"`max_edges` can be at most {MAX_EDGES}.")
    graphs = _graphs(inputs, fold, edge_labels)
    first = len(fold.train.units) if frequent_in == "universum" else 0
    support = min_support * (len(graphs) - first) if min_support < 1 else min_support
    settings = {
        "min_support": max(math.ceil(round(support, 9)), 1),
        "max_edges": max_edges,
        "counted_from": first,
    }
    tree = Tree(Miner(graphs, **settings))
    search = tree.frequent(math.ceil(_COMMON * len(graphs)), max_nodes)
    about = {"graphs": len(graphs), "patterns": search.visited, "limit": search.limit}
    meta = {"miner": settings, "edge_labels": edge_labels, "about": about}
    return Bundle(tree.to_bundle().arrays, meta)


def mined_tree(inputs: Inputs[GraphData], fold: Fold) -> Tree:
    """As the step left it. The training graphs come first, in the order of the fold."""
    mined = inputs.steps["mining"]
    graphs = _graphs(inputs, fold, mined.meta["edge_labels"])
    return Tree(Miner(graphs, **mined.meta["miner"]), mined)


def _graphs(inputs: Inputs[GraphData], fold: Fold, edge_labels: bool) -> Graphs:
    graphs = labelled(inputs.data.graphs, inputs.data.features.parts).take(fold.train.units)
    if "universum" in inputs.steps:
        graphs = joined(graphs, Graphs.from_bundle(inputs.steps["universum"]))
    return labelled(graphs, ["labels"], edge_labels)
