"""The subgraphs of a cell's final models, as rows of a table and as drawings."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fairfold.bundle import Json
from fairfold.errors import counted
from fairfold.report.figures import panels

COLUMNS = ("class", "weight", "support", "models", "nodes", "edges")

_DRAWN = 15
_BONDS = {"single": ["-"], "double": ["-"] * 2, "triple": ["-"] * 3, "aromatic": ["-", ":"]}
_ELEMENTS = {"N": "#2b50c8", "O": "#d62020", "S": "#b08900", "P": "#d86f00", "Br": "#8c2d19"}
_ELEMENTS |= {"F": "#1f8f3a", "Cl": "#1f8f3a", "I": "#7a1f9c"}


@dataclass
class Chosen:
    """One subgraph as evidence for one class, in all the models that have it."""

    graph: nx.Graph
    target: str
    against: bool
    weight: float = 0
    """The mean over all models, including those that lack it."""
    supports: list[float] = field(default_factory=list)
    """For each model that has it, the percentage of the training graphs that contain it."""

    @property
    def verdict(self) -> str:
        return f"not {self.target}" if self.against else self.target


def across(models: Sequence[Json]) -> list[Chosen]:
    """The weightiest first. A subgraph is known again by isomorphism, however it is numbered."""
    buckets: dict[object, list[Chosen]] = defaultdict(list)
    for model in models:
        for term in model["terms"]:
            graph = _graph(term)
            target, against = term["class"], term["weight"] < 0
            if against and len(model["classes"]) == 2:
                [target], against = set(model["classes"]) - {target}, False
            bucket = buckets[target, against, _invariant(graph)]
            chosen = next((known for known in bucket if _same(known.graph, graph)), None)
            if chosen is None:
                bucket.append(chosen := Chosen(graph, target, against))
            chosen.weight += abs(term["weight"]) / len(models)
            chosen.supports.append(term["support"])
    return sorted((c for bucket in buckets.values() for c in bucket), key=lambda c: -c.weight)


def row(chosen: Chosen) -> Json:
    graph = chosen.graph
    edges = (f"{u}-{v} {label}".strip() for u, v, label in graph.edges(data="label"))
    values = (
        chosen.target,
        round(-chosen.weight if chosen.against else chosen.weight, 6),
        round(fmean(chosen.supports), 2),
        len(chosen.supports),
        "; ".join(f"{node} {label}".strip() for node, label in graph.nodes(data="label")),
        "; ".join(edges),
    )
    return dict(zip(COLUMNS, values, strict=True))


def draw(title: str, chosen: Sequence[Chosen], models: int) -> Figure:
    drawn = chosen[:_DRAWN]
    figure, axes = panels(len(drawn), 5, (2.1, 2.0))
    for panel, one in zip(axes, drawn, strict=True):
        _draw_graph(panel, one.graph)
        panel.set_title(
            f"class {one.verdict}, weight {one.weight:.2g}\n"
            f"support {fmean(one.supports):.1f}%, in {len(one.supports)} of {models} models",
            fontsize=8,
        )
    part = f"the {len(drawn)} weightiest of " if len(drawn) < len(chosen) else ""
    figure.suptitle(f"{title}: {part}{counted(len(chosen), 'subgraph')}")
    return figure


def _draw_graph(panel: Axes, graph: nx.Graph) -> None:
    places = _layout(graph)
    for u, v, label in graph.edges(data="label"):
        ends = np.array([places[u], places[v]])
        across = (ends[1] - ends[0])[::-1] * [1, -1]
        strokes = _BONDS.get(label, ["-"])
        for index, stroke in enumerate(strokes):
            shift = 0.11 * (index - (len(strokes) - 1) / 2) * across / np.linalg.norm(across)
            panel.plot(*(ends + shift).T, stroke, color="0.25", linewidth=1.1)
        if label and label not in _BONDS:
            _write(panel, ends.mean(axis=0), label, "0.45", 6)
    for node, label in graph.nodes(data="label"):
        _write(panel, places[node], label or "●", _ELEMENTS.get(label, "black"), 9)
    reach = max(1.5, np.abs(places).max() + 0.4)
    panel.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
    panel.set_axis_off()


def _layout(graph: nx.Graph) -> np.ndarray:
    """Centred, with edges of about unit length."""
    found = nx.kamada_kawai_layout(graph)
    places = np.array([found[node] for node in graph])
    places /= fmean(np.linalg.norm(places[u] - places[v]) for u, v in graph.edges)
    return np.asarray(places - (places.max(axis=0) + places.min(axis=0)) / 2)


def _write(panel: Axes, place: np.ndarray, text: str, colour: str, size: int) -> None:
    backing = {"facecolor": "white", "edgecolor": "none", "boxstyle": "round,pad=0.12"}
    x, y = place
    panel.text(x, y, text[:16], color=colour, size=size, ha="center", va="center", bbox=backing)


def _graph(term: Json) -> nx.Graph:
    graph = nx.Graph()
    graph.add_nodes_from((node, {"label": label}) for node, label in enumerate(term["nodes"]))
    graph.add_edges_from((u, v, {"label": label}) for u, v, label in term["edges"])
    return graph


def _invariant(graph: nx.Graph) -> object:
    """Each node's label, with those of its edges and neighbours."""
    label = dict(graph.nodes(data="label"))
    stars = (
        [label[u], *sorted((e["label"], label[v]) for v, e in graph[u].items())] for u in graph
    )
    return repr(sorted(stars))


def _same(one: nx.Graph, other: nx.Graph) -> bool:
    return nx.utils.graphs_equal(one, other) or nx.is_isomorphic(  # type: ignore[no-any-return]
        one, other, node_match=dict.__eq__, edge_match=dict.__eq__
    )
