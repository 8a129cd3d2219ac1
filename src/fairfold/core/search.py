"""How the grid points to try are chosen, and which of them wins."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Generic, NamedTuple, Protocol, Self, TypeVar

from fairfold.core.learner import Point


class Scored(Protocol):
    """A grid point that has been tried."""

    @property
    def point(self) -> Point: ...

    @property
    def validation(self) -> float | None:
        """Its validation score, of which higher is better, or None if its training failed."""


Trial = TypeVar("Trial", bound=Scored)
Trial_co = TypeVar("Trial_co", bound=Scored, covariant=True)


Allowed = Callable[[Point], bool]
"""Tells whether a point may be tried."""


class Evaluate(Protocol[Trial_co]):
    def __call__(self, points: Sequence[Point], later: Sequence[Point] = ()) -> Sequence[Trial_co]:
        """Train the points, and return their trials.

        `later` are longer versions of them that may be asked for next. A training that they share
        is saved where it stops, so that they resume from there.
        """


class Round(NamedTuple):
    """One call of `evaluate`, as far as it is known before any score is."""

    points: Sequence[Point]
    """The points that it chooses among, or a sample of them."""
    size: int
    """The most points that it tries."""
    later: Sequence[Point] = ()
    """If there are any, the next round goes on with the same trainings."""


class Search(ABC, Generic[Trial]):
    """A strategy for model selection. It sees validation scores, and nothing else of the data."""

    @property
    @abstractmethod
    def candidates(self) -> Sequence[Point]:
        """The grid points that it is sure to try."""

    @abstractmethod
    def run(self, evaluate: Evaluate[Trial]) -> list[Trial]:
        """Try points by calling `evaluate` once or several times, and return a trial for each.

        The same scores must lead to the same calls, since a search is replayed from the store.
        """

    @abstractmethod
    def among(self, allowed: Allowed) -> Self:
        """Return the search as it would be if the grid had only the `allowed` points.

        A point that is left out uses none of its budget. It may be left without `candidates`.
        """

    def rounds(self) -> list[Round]:
        """Return the plan of the search. Its first round is exactly the first call of `run`."""
        return [Round(self.candidates, len(self.candidates))]

    def full_trainings(self, in_grid: int) -> int:
        """Return about how many whole trainings it costs, if its grid has `in_grid` of them."""
        return in_grid

    def winner(self, trials: Sequence[Trial]) -> int | None:
        """Return the position of the best trial, the last of equals, or None if all failed."""
        scores = [(t.validation, at) for at, t in enumerate(trials) if t.validation is not None]
        return max(scores)[1] if scores else None


@dataclass(frozen=True)
class ListSearch(Search[Trial]):
    """A search whose points are all known before any score is."""

    points: Sequence[Point]
    spare: Iterable[Point] = ()
    """If the points are a random sample, those that would have been drawn next."""

    @property
    def candidates(self) -> Sequence[Point]:
        return self.points

    def among(self, allowed: Allowed) -> Self:
        kept = islice(filter(allowed, chain(self.points, self.spare)), len(self.points))
        return replace(self, points=list(kept), spare=())


class GridSearch(ListSearch[Trial]):
    """Tries each of a list of points once. Random search is this on a sample of the grid."""

    def run(self, evaluate: Evaluate[Trial]) -> list[Trial]:
        return list(evaluate(self.points))
