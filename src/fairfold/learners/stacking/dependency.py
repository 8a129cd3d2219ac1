"""A relational dependency network (Neville and Jensen 2007): logistic regression that trains on
the neighbours' true labels, and is inferred by Gibbs sampling."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fairfold.bundle import Array
from fairfold.learners.stacking.base import Base
from fairfold.learners.stacking.estimators import Linear
from fairfold.learners.stacking.sampler import Sampler
from fairfold.learners.stacking.stack import Instances, Known, Stack
from fairfold.learners.stacking.templates import Term


@dataclass(frozen=True)
class Chain:
    sweeps: int
    burn_in: float
    """The share of the sweeps that is discarded."""
    start: str
    """`local` or `random`."""
    seed: int


@dataclass(frozen=True)
class DependencyNetwork:
    terms: tuple[Term, ...]
    local: Linear
    conditional: Linear

    @classmethod
    def fit(cls, base: Base, instances: Instances, known: Known, template: Sequence[Term]) -> Self:
        """A neighbour without a known label trains with its local prediction."""
        on_labels = [replace(term, values="labels") for term in template]  # A state is certain.
        stack = Stack.fit(base, instances, known, on_labels, depth=1, parts=None)
        local, conditional = (Linear(**level.save().arrays) for level in stack.classifiers)
        return cls(stack.terms, local, conditional)

    def sampler(self, instances: Instances) -> Sampler:
        return Sampler(instances.relations, self.terms, len(instances))

    def infer(
        self, instances: Instances, sampler: Sampler, chain: Chain, clamped: Known | None
    ) -> Array:
        rng, nodes = np.random.default_rng(chain.seed), len(instances)
        if chain.start == "local":
            start = self.local.scores(instances.features).argmax(axis=1)
        else:
            start = rng.integers(len(self.local.bias), size=nodes)
        free = np.arange(nodes)
        if clamped is not None:
            start[clamped.rows], free = clamped.codes, np.delete(free, clamped.rows)
        scores, weights = self.conditional.scores(instances.features), self.conditional.relational
        burn_in = int(chain.burn_in * chain.sweeps)
        return sampler.marginals(scores, weights, start, free, chain.sweeps, burn_in, rng)
