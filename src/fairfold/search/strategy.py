"""Which search a cell has, in a form that a job's spec can carry."""

from collections.abc import Sequence
from typing import NotRequired, TypedDict

from fairfold.bundle import Json
from fairfold.core.search import GridSearch, Search
from fairfold.protocol.grid import Grid
from fairfold.protocol.records import Trial
from fairfold.search.halving import Halving
from fairfold.search.random_search import Spare
from fairfold.search.tpe import Tpe


class TpeSettings(TypedDict):
    budget: int
    seed: int


class SampleSettings(TpeSettings):
    axes: Sequence[list[Json]]


class Strategy(TypedDict):
    """It is empty if every point of the grid is trained to its end."""

    halving: NotRequired[bool]
    tpe: NotRequired[TpeSettings]
    sample_of: NotRequired[SampleSettings]
    """What random search drew the grid from, if `max_parameters` may make it draw again."""


def search_for(grid: Grid, strategy: Strategy) -> Search[Trial]:
    if "tpe" in strategy:
        return Tpe(grid, **strategy["tpe"])
    points, spare = grid.points(), Spare(**strategy["sample_of"]) if "sample_of" in strategy else ()
    return Halving(points, spare) if strategy.get("halving") else GridSearch(points, spare)
