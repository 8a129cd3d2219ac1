"""Graphs have no links, so a template runs over each one's nearest training graphs."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from fairfold.bundle import Array
from fairfold.jit import kernel
from fairfold.learners.stacking import templates
from fairfold.learners.stacking.relations import Relations


def nearest(similarities: Array, count: int) -> Array:
    """Return the columns of each row's `count` greatest values. Ties go to the earlier column."""
    found = np.empty((len(similarities), min(count, similarities.shape[1])), np.int64)
    if found.size:
        _find_greatest(np.ascontiguousarray(similarities, np.float32), found)
    return found


@kernel
def _find_greatest(similarities: Array, found: Array) -> None:
    """Write the columns of each row's greatest values into `found`, the greatest first."""
    count = found.shape[1]
    for row in range(len(found)):
        values, best, least = similarities[row], found[row], -np.inf
        for column in range(len(values)):
            if column < count or values[column] > least:
                at = min(column, count - 1)
                while at > 0 and values[best[at - 1]] < values[column]:
                    best[at] = best[at - 1]
                    at -= 1
                best[at] = column
                least = values[best[min(column, count - 1)]]


def aggregates(template: str, neighbours: Array, probabilities: Array) -> Array:
    """Aggregate the class probabilities of each graph's neighbours, as `template` says.

    `neighbours` has a row for each graph, and its entries are rows of `probabilities`. The result
    has the shape (graphs, terms, classes). A single column holds numbers, which count as they are.
    """
    (queries, count), (known, classes) = neighbours.shape, probabilities.shape
    ends = known + np.arange(queries).repeat(count), neighbours.ravel()
    links = sparse.coo_array((np.ones(neighbours.size), ends), (known + queries,) * 2)
    terms = [replace(term, link="nearest", direction="out") for term in templates.parse(template)]
    if classes == 1:
        terms = [replace(term, values="probabilities") for term in terms]
    padded = np.vstack((probabilities, np.zeros((queries, classes))))
    columns = Relations({"nearest": links}).aggregate(terms, padded)
    return columns[known:].reshape(queries, len(terms), classes)
