"""A ground Markov network: variables, distinct clauses, and how weights reach them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairfold.bundle import Array


class Atoms(NamedTuple):
    """The variables of one predicate."""

    span: slice
    constants: Array
    """A row for each, of positions in the domains."""


class Wiring(NamedTuple):
    """What the kernels read. The literal `2 * variable + value` says that it has that value."""

    offsets: Array
    literals: Array
    """Those of each clause."""
    starts: Array
    clauses: Array
    """Those of each literal."""
    block: Array
    """For each variable, the clause of its exactly-one block, or -1."""


@dataclass(frozen=True)
class GroundNetwork:
    """A *count* here leaves out the groundings that the evidence decides, which are a constant."""

    atoms: Mapping[str, Atoms]
    observed: Array
    """What the database states of each variable: `FALSE`, `TRUE` or `UNKNOWN`."""
    offsets: Array
    literals: Array
    blocks: int
    """The first clauses, this many, each list an exactly-one block."""
    hard: Array
    """For each clause, whether it must hold. Those of blocks must."""
    features: sparse.csr_array
    """What each clause, while it holds, adds to each count."""
    units: sparse.csr_array
    """What each variable, while true, adds to each count. Soft unit clauses are only here."""
    baseline: Array
    """The counts of the unit clauses while every variable is false."""

    def __len__(self) -> int:
        return len(self.observed)

    @property
    def ground_clauses(self) -> int:
        """How many differ. A variable's unit clauses count as one."""
        return len(self.hard) - self.blocks + int(np.count_nonzero(np.diff(self.units.indptr)))

    @property
    def has_hard_formulas(self) -> bool:
        return bool(self.hard[self.blocks :].any())

    @cached_property
    def wiring(self) -> Wiring:
        ones = np.ones(len(self.literals), np.int8)
        shape = len(self.hard), 2 * len(self)
        by_literal = sparse.csr_array((ones, self.literals, self.offsets), shape=shape).tocsc()
        block = np.full(len(self), -1, np.int32)
        members = self.literals[: self.offsets[self.blocks]] // 2
        block[members] = np.repeat(np.arange(self.blocks), np.diff(self.offsets[: self.blocks + 1]))
        starts, clauses = by_literal.indptr.astype(np.int64), by_literal.indices.astype(np.int32)
        return Wiring(self.offsets, self.literals, starts, clauses, block)

    def true_literals(self, truth: Array) -> Array:
        """How many each clause has."""
        holds = truth[self.literals >> 1] == (self.literals & 1)
        found: Array = np.add.reduceat(holds, self.offsets[:-1], dtype=np.int32)
        return found

    def counts(self, truth: Array) -> Array:
        """The true groundings of each feature."""
        held = self.true_literals(truth) > 0
        found: Array = self.baseline + truth @ self.units + held @ self.features
        return found
