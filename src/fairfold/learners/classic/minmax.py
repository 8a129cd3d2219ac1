"""The MinMax kernel of count fingerprints: the sum of the lesser counts over that of the greater.

A count of k is coded as k marks, so the first sum is the number of marks that two molecules share.
A matrix product counts the common marks, and lists of their owners count the rare ones.
"""

import numpy as np
from scipy import sparse

from fairfold.bundle import Array
from fairfold.data.ragged import offsets_of, owners_of
from fairfold.jit import kernel
from fairfold.learners.classic.fingerprints import Counts

_COMMON_SHARE = 0.1
"""A mark is common if more than this share of the references have it."""


class MinMax:
    """Gives the similarity of any molecules to fixed reference molecules."""

    def __init__(self, references: Counts) -> None:
        self._features, columns = np.unique(references.features, return_inverse=True)
        self._most = np.zeros(len(self._features), np.int64)
        np.maximum.at(self._most, columns, references.counts)
        marks, self._totals = self._marks(references).tocsc(), _totals(references)
        self._is_common = np.diff(marks.indptr) > _COMMON_SHARE * marks.shape[0]
        self._common = marks[:, self._is_common].toarray()
        self._rare = marks[:, ~self._is_common]

    def to(self, molecules: Counts) -> Array:
        """Return a row for each molecule, in float32. One without features is similar to none."""
        marks = self._marks(molecules)
        shared: Array = marks[:, self._is_common].toarray() @ self._common.T
        rare = marks[:, ~self._is_common]
        _finish(*_lists(rare), *_lists(self._rare), _totals(molecules), self._totals, shared)
        return shared

    def _marks(self, molecules: Counts) -> sparse.csr_array:
        """Return which of the references' marks each molecule has."""
        is_known = np.isin(molecules.features, self._features)
        columns = np.searchsorted(self._features, molecules.features[is_known])
        sizes = np.zeros(len(is_known), np.int64)
        sizes[is_known] = np.minimum(molecules.counts[is_known], self._most[columns])
        first_marks, starts = offsets_of(self._most), offsets_of(sizes)
        shifts = first_marks[columns] - starts[:-1][is_known]
        marks = shifts.repeat(sizes[is_known]) + np.arange(starts[-1])
        shape = len(molecules.offsets) - 1, first_marks[-1]
        ones = np.ones(len(marks), np.float32)
        return sparse.csr_array((ones, marks, starts[molecules.offsets]), shape)


def _lists(matrix: sparse.sparray) -> tuple[Array, Array]:
    """Return a sparse matrix's offsets and indices, always in the types that are compiled."""
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32)


def _totals(molecules: Counts) -> Array:
    owners = owners_of(molecules.offsets)
    return np.bincount(owners, molecules.counts, len(molecules.offsets) - 1).astype(np.float32)


@kernel
def _finish(
    offsets: Array,
    marks: Array,
    owner_offsets: Array,
    owners: Array,
    totals: Array,
    reference_totals: Array,
    shared: Array,
) -> None:
    """Add the rare marks to the `shared` common ones, and divide by the marks that either has."""
    one = np.float32(1)
    for molecule in range(len(shared)):
        row, total = shared[molecule], totals[molecule]
        for mark in marks[offsets[molecule] : offsets[molecule + 1]]:
            for owner in owners[owner_offsets[mark] : owner_offsets[mark + 1]]:
                row[owner] += one
        for other in range(len(row)):
            row[other] /= max(total + reference_totals[other] - row[other], one)
