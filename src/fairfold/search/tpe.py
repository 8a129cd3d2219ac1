"""Search by Optuna's tree-structured Parzen estimator (Bergstra et al., NeurIPS 2011).

It opens with the points of random search. Then it proposes one at a time from the scores so far,
so it is deterministic, and each outer fold has a search of its own.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from typing import Any, Self

from fairfold.bundle import Json
from fairfold.core.learner import Point
from fairfold.core.search import Allowed, Evaluate, Round, Search
from fairfold.protocol.grid import Grid
from fairfold.protocol.records import Trial
from fairfold.search.random_search import DRAWS_PER_TRIAL, draws, point_at
from fairfold.training.result import Status

OPENING = 8
"""How many points are drawn at random before the estimator is asked."""
_PROPOSALS = 10
"""How often it may propose a point that has been tried, before a random one is taken."""

_Choice = tuple[int, ...]
"""A point, as its position on each axis."""


@dataclass(frozen=True)
class Tpe(Search[Trial]):
    grid: Grid
    budget: int
    """The number of distinct points to try. The grid has more."""
    seed: int
    allowed: Allowed | None = None

    @cached_property
    def candidates(self) -> list[Point]:
        return [point_at(self.grid.axes, choice) for choice in self._opening]

    def run(self, evaluate: Evaluate[Trial]) -> list[Trial]:
        tried = dict(zip(self._opening, evaluate(self.candidates), strict=True))
        while len(tried) < self.budget:
            if any(trial.status is Status.OUT_OF_RESOURCES for trial in tried.values()):
                break
            if (choice := self._propose(tried)) is None:
                break
            [tried[choice]] = evaluate([point_at(self.grid.axes, choice)])
        return list(tried.values())

    def among(self, allowed: Allowed) -> Self:
        return replace(self, allowed=allowed)

    def rounds(self) -> list[Round]:
        opening = Round(self.candidates, len(self.candidates))
        return [opening, *(Round(self.candidates, 1) for _ in range(self.budget - opening.size))]

    def full_trainings(self, in_grid: int) -> int:
        return min(in_grid, self.budget)

    @cached_property
    def _opening(self) -> list[_Choice]:
        return list(islice(self._if_allowed(self._draws()), min(OPENING, self.budget)))

    def _draws(self) -> Iterator[_Choice]:
        return islice(draws(self.grid.axes, self.seed), DRAWS_PER_TRIAL * self.budget)

    def _if_allowed(self, choices: Iterable[_Choice]) -> Iterator[_Choice]:
        allowed = self.allowed or (lambda _: True)
        return (choice for choice in choices if allowed(point_at(self.grid.axes, choice)))

    def _propose(self, tried: dict[_Choice, Trial]) -> _Choice | None:
        """Return a point that is new, allowed and promising by the trials so far, or None."""
        import optuna  # It is slow to import, and planning never comes here.

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        space = {str(number): _distribution(axis) for number, axis in enumerate(self.grid.axes)}
        seed = (self.seed + len(tried)) % 2**32
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=0)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        study.add_trials(
            optuna.trial.create_trial(
                params=dict(zip(space, choice, strict=True)),
                distributions=space,
                value=-math.inf if trial.validation is None else trial.validation,
            )
            for choice, trial in tried.items()
        )
        proposed = (tuple(study.ask(space).params.values()) for _ in range(_PROPOSALS))
        new = (choice for choice in chain(proposed, self._draws()) if choice not in tried)
        return next(self._if_allowed(new), None)


def _distribution(axis: Sequence[Json]) -> Any:
    """Return the positions of an axis: as a range if its values are ordered numbers.

    So neighbours on such an axis count as similar, on the scale on which its values are spaced.
    """
    from optuna import distributions

    values = [value for setting in axis for value in setting.values()]
    are_numbers = len(values) == len(axis) and all(type(v) in (int, float) for v in values)
    if are_numbers and sorted(values) in (values, values[::-1]):
        return distributions.IntDistribution(0, len(axis) - 1)
    return distributions.CategoricalDistribution(range(len(axis)))
