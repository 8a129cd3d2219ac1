"""Graphs have no links, so a template runs over each one's nearest training graphs."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from fairfold.bundle import Array
from fairfold.learners.stacking import templates
from fairfold.learners.stacking.relations import Relations


def nearest(similarities: Array, count: int) -> Array:
    """For each row, the columns of its greatest values. Of equals the first are taken."""
    count = min(count, similarities.shape[1])
    # The bits of a number that is not negative are in its own order, and a negative one's below.
    keys = -(similarities.astype(np.float32).view(np.int32).astype(np.int64) << 31)
    keys += np.arange(similarities.shape[1])
    return np.argpartition(keys, count - 1, axis=1)[:, :count]


def aggregates(template: str, neighbours: Array, shown: Array) -> Array:
    """For each row of `neighbours`, each term and each class. Neighbours are rows of `shown`."""
    (asking, count), (known, classes) = neighbours.shape, shown.shape
    ends = known + np.arange(asking).repeat(count), neighbours.ravel()
    links = sparse.coo_array((np.ones(neighbours.size), ends), (known + asking,) * 2)
    terms = [replace(term, link="nearest", direction="out") for term in templates.parse(template)]
    beliefs = np.vstack((shown, np.zeros((asking, classes))))
    columns = Relations({"nearest": links}).aggregate(terms, beliefs)
    return columns[known:].reshape(asking, len(terms), classes)
