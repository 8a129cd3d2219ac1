"""What each row of one sparse table of counts has in common with each row of another."""

import numpy as np
from scipy import sparse

from fairfold.bundle import Array
from fairfold.jit import kernel


def overlaps(rows: sparse.csr_array, others: sparse.csr_array, least: bool) -> Array:
    """The sum over the columns of the product of two counts, or of the `least` of them."""
    sums = np.zeros((rows.shape[0], others.shape[0]))
    _accumulate(*_parts(rows), *_parts(others.tocsc()), least, sums)
    return sums


def _parts(matrix: sparse.sparray) -> tuple[Array, Array, Array]:
    """Always in the same types, so that the loop is compiled once."""
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data * 1.0


@kernel
def _accumulate(
    row_offsets: Array,
    columns: Array,
    counts: Array,
    column_offsets: Array,
    others: Array,
    other_counts: Array,
    least: bool,
    sums: Array,
) -> None:
    """Only rows that share a column ever meet."""
    for row in range(len(sums)):
        line = sums[row]
        for entry in range(row_offsets[row], row_offsets[row + 1]):
            count, column = counts[entry], columns[entry]
            start, end = column_offsets[column], column_offsets[column + 1]
            met, theirs = others[start:end], other_counts[start:end]
            for at in range(len(met)):
                line[met[at]] += min(count, theirs[at]) if least else count * theirs[at]
