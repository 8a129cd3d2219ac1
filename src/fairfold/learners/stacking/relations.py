"""Who is related to whom, and the aggregates of related instances' predictions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from fairfold.bundle import Array
from fairfold.errors import unknown
from fairfold.learners.stacking.templates import Term

Matrix: TypeAlias = Any
"""A SciPy matrix in compressed rows, or where features are meant, also a dense array."""


class Relations:
    """A square matrix for each type of link: `[i, j]` is not zero if i links to j.

    Weights and repeats are ignored. So are self-links, which would hand a node its own label.
    """

    def __init__(self, links: Mapping[str, Matrix]) -> None:
        self._types = list(links)
        self._views = {(name, "out"): _simple(matrix) for name, matrix in links.items()}

    def bind(self, template: Sequence[Term]) -> tuple[Term, ...]:
        """The template with a link type and a direction in every term."""
        return tuple(dict.fromkeys(bound for term in template for bound in self._bind(term)))

    def neighbours(self, term: Term) -> Matrix:
        """Row i has a one for each neighbour of i under a bound term."""
        link, direction = self._known(term.link), str(term.direction)
        if (link, direction) not in self._views:
            out = self._views[link, "out"]
            self._views[link, direction] = (
                out.T if direction == "in" else out.maximum(out.T)
            ).tocsr()
        return self._views[link, direction]

    def aggregate(self, terms: Sequence[Term], beliefs: Array) -> Array:
        """A column for each term and class, from every instance's class probabilities.

        An instance without neighbours gets zeros.
        """
        instances, classes = beliefs.shape
        codes = beliefs.argmax(axis=1).astype(np.min_scalar_type(classes))
        columns = np.empty((instances, len(terms), classes))
        for index, term in enumerate(terms):
            if term.values == "labels":
                columns[:, index] = _of_labels(term, self.neighbours(term), codes, classes)
            else:
                columns[:, index] = _of_probabilities(term, self.neighbours(term), beliefs)
        return columns.reshape(instances, len(terms) * classes)

    def _bind(self, term: Term) -> Iterator[Term]:
        for link in self._types if term.link is None else [self._known(term.link)]:
            out = self._views[link, "out"]
            if term.direction:
                directions = [term.direction]
            else:  # Where every link is mutual, the two directions would be copies.
                directions = ["out", "in"] if (out != out.T).nnz else ["both"]
            yield from (replace(term, link=link, direction=way) for way in directions)

    def _known(self, link: str | None) -> str:
        if link is None or link not in self._types:
            raise ValueError(unknown("link type", link, self._types))
        return link


def one_hot(codes: Array, classes: int) -> Array:
    return np.eye(classes).take(codes, axis=0)


def _of_labels(term: Term, neighbours: Matrix, codes: Array, classes: int) -> Array:
    """The product with one-hot labels just moves each link to the column of its target's class.
    That reads one byte for each link, so a million labels stay in the processor's cache."""
    size = len(codes) * classes
    cells = np.arange(0, size, classes).repeat(np.diff(neighbours.indptr))
    cells += codes.take(neighbours.indices)
    result: Array = np.bincount(cells, minlength=size).reshape(-1, classes)
    match term.aggregator:
        case "AVERAGE":
            result = result / _at_least_one(neighbours)
        case "EXISTS" | "MAX":
            result = result > 0
        case "MIN":
            result = result == _at_least_one(neighbours)
    return result


def _of_probabilities(term: Term, neighbours: Matrix, values: Array) -> Array:
    result: Array
    match term.aggregator:
        case "COUNT":
            result = neighbours @ values
        case "AVERAGE":
            result = neighbours @ values / _at_least_one(neighbours)
        case "EXISTS":  # The chance that any neighbour has the class, were they independent.
            with np.errstate(divide="ignore"):
                result = -np.expm1(neighbours @ np.log1p(-values.clip(max=1)))
        case _:
            choose = np.minimum if term.aggregator == "MIN" else np.maximum
            result = _extreme(choose, neighbours, values)
    return result


def _at_least_one(neighbours: Matrix) -> Array:
    degrees: Array = np.diff(neighbours.indptr).clip(min=1)
    return degrees[:, None]


def _extreme(choose: np.ufunc, neighbours: Matrix, values: Array) -> Array:
    """The sparse product with `choose` in place of the sum, one class at a time to spare memory."""
    linked = np.flatnonzero(np.diff(neighbours.indptr))
    result = np.zeros_like(values)
    for code, column in enumerate(np.ascontiguousarray(values.T)):
        result[linked, code] = choose.reduceat(
            column[neighbours.indices], neighbours.indptr[linked]
        )
    return result


def _simple(matrix: Matrix) -> Matrix:
    links = sparse.coo_array(matrix)
    kept = (links.data != 0) & (links.row != links.col)
    ends = links.row[kept], links.col[kept]
    return sparse.csr_array((np.ones(len(ends[0]), bool), ends), links.shape).astype(np.float64)
