"""Column generation: solve the program, add stumps that violate its dual, and solve again."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fairfold.bundle import Array
from fairfold.learners.subgraph.program import Problem, Program, Stump
from fairfold.learners.subgraph.tree import Search, Tree

TOLERANCE = 1e-5
"""A stump violates the dual if its score passes 1 by more than this."""

_SHARE = 0.2
"""Of a round's best score, which a stump needs to be a candidate."""
_CANDIDATES = 2000
_STUMPS = 100
"""At most, in one round."""


@dataclass(frozen=True)
class Round:
    """The model after some rounds."""

    stumps: list[Stump]
    weights: Array
    objective: float
    lower_bound: float
    """On the objective over all patterns, from the searches that no limit has cut short."""
    search: Search

    @property
    def gap(self) -> float | None:
        """By what share the objective may exceed the optimum. Only a whole search can tell."""
        return None if self.search.limit else max(1 - self.lower_bound / self.objective, 0)


def boost(tree: Tree, problem: Problem, program: Program, max_nodes: int) -> Iterator[Round]:
    """The empty model and then each round's, until the search finds no stump to add.

    Once a search has had to make do with smaller patterns, so do all the later ones.
    """
    stumps: list[Stump] = []
    lower_bound, edges, shrunk_by = 0.0, tree.miner.max_edges, None
    while True:
        objective, costs, weights = program.solve(stumps)
        search = tree.stumps(costs, 1 + TOLERANCE, _SHARE, max_nodes, edges)
        if search.edges < edges:
            edges, shrunk_by = search.edges, search.limit
        search = search._replace(limit=search.limit or shrunk_by)
        if not search.limit:
            # Scaled down so, the costs satisfy the dual of the whole program.
            lower_bound = max(lower_bound, objective / max(1, search.best))
        yield Round(stumps, weights, objective, lower_bound, search)
        if not len(search.nodes):
            return
        stumps = [*stumps, *_diverse(tree, problem, search, costs)]


def _diverse(tree: Tree, problem: Problem, search: Search, costs: Array) -> Iterator[Stump]:
    """The best stump, then the best once the costs have given way to that one, and so on.

    The highest scores alone would be those of near-copies. Of equal stumps the smallest wins.
    """
    order = np.lexsort((tree.sizes(search.nodes), -np.abs(search.scores)))[:_CANDIDATES]
    nodes, signs = search.nodes[order], np.sign(search.scores[order]).astype(int)
    graphs, offsets = tree.occurrences(nodes)
    contains = sparse.csr_array((np.ones(len(graphs)), graphs, offsets), (len(nodes), len(costs)))
    leeway = np.append(problem.costs, np.full(problem.universum, 2 * problem.universum_cost))
    for _ in range(_STUMPS):
        scores = signs * (2 * (contains @ costs) - costs.sum())
        if scores[best := scores.argmax()] <= 1 + TOLERANCE:
            return
        inside = graphs[offsets[best] : offsets[best + 1]].copy()
        yield Stump(tree.code(nodes[best]), signs[best].item(), inside)
        # A guess at the program's answer: the graphs with the pattern and those without it each
        # give up about half of the excess.
        shift = -leeway / max(len(costs) - len(inside), 1)
        shift[inside] = leeway[inside] / len(inside)
        costs = costs - signs[best] * (scores[best] - 1) * shift / np.abs(shift).sum()
