"""Random search: the same number of points for every model, from its grid and its ranges."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from fairfold.bundle import Json
from fairfold.protocol.grid import Grid
from fairfold.store.keys import digest

_STEPS = 200
DRAWS_PER_TRIAL = 50
"""How many points a search draws for each of its trials, at most, to find ones that are allowed."""


def is_range(values: Any) -> bool:
    return isinstance(values, dict) and len(values) == 1 and values.keys() <= {"log", "uniform"}


def values_in(bounds: Json) -> list[float]:
    """Return a range such as `{log: [1e-4, 0.1]}` as a fine grid, rounded to three digits.

    Whole bounds give whole numbers.
    """
    [(scale, ends)] = bounds.items()
    match ends:
        case [int() | float() as low, int() | float() as high] if -math.inf < low < high < math.inf:
            pass
        case _:
            raise ValueError(f"expected a rising range, such as {{{scale}: [0.001, 0.1]}}.")
    if scale == "log" and low <= 0:
        raise ValueError("a `log` range must lie above 0.")
    shares = (step / _STEPS for step in range(_STEPS + 1))
    values = (low * (high / low) ** s if scale == "log" else low + (high - low) * s for s in shares)
    if isinstance(low, int) and isinstance(high, int):
        return [round(value) for value in values]
    return [float(f"{value:.3g}") for value in values]


def sampled(grid: Grid, budget: int, seed: int) -> Grid:
    """Draw `budget` distinct points, or all if the grid has no more.

    A larger budget keeps the points of a smaller one. Each axis has its own draws, so models that
    share an axis try the same values of it.
    """
    if grid.size <= budget:
        return grid
    varying = [axis for axis in grid.axes if len(axis) > 1]
    points = [point_at(varying, choice) for choice in islice(draws(varying, seed), budget)]
    return Grid((points, *(axis for axis in grid.axes if len(axis) == 1)))


@dataclass(frozen=True)
class Spare:
    """The points that follow those of `sampled`, in the order in which they are drawn."""

    axes: Sequence[list[Json]]
    budget: int
    seed: int

    def __iter__(self) -> Iterator[Json]:
        varying = [axis for axis in self.axes if len(axis) > 1]
        [fixed] = Grid([axis for axis in self.axes if len(axis) == 1]).points()
        choices = islice(draws(varying, self.seed), self.budget, DRAWS_PER_TRIAL * self.budget)
        return (point_at(varying, choice) | fixed for choice in choices)


def draws(axes: Sequence[list[Json]], seed: int) -> Iterator[tuple[int, ...]]:
    """Yield distinct random points, each as a position on every axis, until there are no more."""
    seen: set[tuple[int, ...]] = set()
    size, draw = Grid(axes).size, 0
    while len(seen) < size:
        choice = tuple(int(digest([seed, draw, sorted(a[0])]), 16) % len(a) for a in axes)
        if choice not in seen:
            seen.add(choice)
            yield choice
        draw += 1


def point_at(axes: Sequence[list[Json]], choice: Sequence[int]) -> Json:
    """Return the grid point that has these positions on the axes."""
    settings = (axis[position] for axis, position in zip(axes, choice, strict=True))
    return {name: value for setting in settings for name, value in setting.items()}
