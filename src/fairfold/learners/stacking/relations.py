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
        """A column for each term and class, from every instance's class probabilities."""
        instances, classes = beliefs.shape
        values = {"probabilities": beliefs}
        if any(term.values == "labels" for term in terms):
            values["labels"] = one_hot(beliefs.argmax(axis=1), classes)
        columns = np.empty((instances, len(terms), classes))
        for index, term in enumerate(terms):
            columns[:, index] = _aggregate(term, self.neighbours(term), values[term.values])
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
    """In single precision, which counts exactly and halves the traffic of a sparse product."""
    return np.eye(classes, dtype=np.float32).take(codes, axis=0)


def _aggregate(term: Term, neighbours: Matrix, values: Array) -> Array:
    """An instance without neighbours gets zeros."""
    result: Array
    match term.aggregator, term.values:
        case "COUNT", _:
            result = neighbours @ values
        case "AVERAGE", _:
            result = neighbours @ values / _at_least_one(neighbours)
        case "EXISTS" | "MAX", "labels":
            result = neighbours @ values > 0
        case "MIN", "labels":
            result = neighbours @ values == _at_least_one(neighbours)
        case "EXISTS", _:  # The chance that any neighbour has the class, were they independent.
            with np.errstate(divide="ignore"):
                result = -np.expm1(neighbours @ np.log1p(-values.clip(max=1)))
        case _:
            result = _extreme(
                np.minimum if term.aggregator == "MIN" else np.maximum, neighbours, values
            )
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
    return sparse.csr_array((np.ones(len(ends[0]), bool), ends), links.shape).astype(np.float32)
