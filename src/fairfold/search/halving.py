"""Successive halving (Jamieson and Talwalkar, AISTATS 2016), with one rule for all models.

All trainings run to the first rung, and the best third go on to the next. The rungs lie at 2%, 6%
and 18% of the grid's greatest `epochs`, and those that pass the last run to their end. A grid with
few trainings needs fewer rungs to leave one, and skips the earliest.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, pairwise

from fairfold.core.epochs import DEFAULT_EPOCHS, stopped_at, training_key
from fairfold.core.learner import Point
from fairfold.core.search import Evaluate, ListSearch, Round
from fairfold.protocol.records import Trial, total
from fairfold.training.result import Status

RUNG_PERCENTS = (2, 6, 18)
_REDUCTION = 3


class Halving(ListSearch[Trial]):
    """Points that differ only in when they stop are one training, which their best score ranks."""

    @cached_property
    def rungs(self) -> list[int]:
        """The epochs after which trainings are compared."""
        needed = [n for n in range(len(RUNG_PERCENTS)) if _REDUCTION**n < len(self._trainings)]
        epochs = {math.ceil(self._epochs * RUNG_PERCENTS[-1 - n] / 100) for n in needed}
        return sorted(epochs - {self._epochs})

    def run(self, evaluate: Evaluate[Trial]) -> list[Trial]:
        history: list[list[Trial]] = [[] for _ in self.points]
        alive, pruned_at = self._trainings, dict[int, int]()
        for number in range(len(self.rungs) + 1):
            positions = sorted(chain(*alive))
            points, later = self._at_rung(number, [self.points[at] for at in positions])
            trials = evaluate(points, later)
            for at, trial in zip(positions, trials, strict=True):
                history[at].append(trial)
            if not later or any(trial.status is Status.OUT_OF_RESOURCES for trial in trials):
                break
            ranked = sorted(alive, key=lambda ats: max(_rank(history[at][-1], at) for at in ats))
            alive = ranked[-math.ceil(len(ranked) / _REDUCTION) :]
            pruned_at |= dict.fromkeys(chain(*ranked[: -len(alive)]), self.rungs[number])
        return _merged(self.points, history, pruned_at)

    def rounds(self) -> list[Round]:
        sizes, rounds = sorted(map(len, self._trainings), reverse=True), []
        for number in range(len(self.rungs) + 1):
            points, later = self._at_rung(number, self.points)
            rounds.append(Round(points, sum(sizes), later))
            sizes = sizes[: math.ceil(len(sizes) / _REDUCTION)]
        return rounds

    def full_trainings(self, in_grid: int) -> int:
        stretches = enumerate(pairwise([0, *self.rungs, self._epochs]))
        epochs = sum(math.ceil(in_grid / _REDUCTION**n) * (b - a) for n, (a, b) in stretches)
        return math.ceil(epochs / self._epochs)

    def winner(self, trials: Sequence[Trial]) -> int | None:
        return super().winner(
            [replace(t, validation=None) if t.status is Status.PRUNED else t for t in trials]
        )

    def _at_rung(self, number: int, points: Sequence[Point]) -> tuple[list[Point], list[Point]]:
        """Return the points as they stop at one rung, and as they would at each later one."""
        shortened = [[_shortened(point, rung) for point in points] for rung in self.rungs]
        now, *later = [*shortened, list(points)][number:]
        return now, [*chain(*later)]

    @cached_property
    def _trainings(self) -> list[list[int]]:
        """The positions of the points of each training."""
        trainings: dict[str, list[int]] = {}
        for at, point in enumerate(self.points):
            trainings.setdefault(training_key(point), []).append(at)
        return list(trainings.values())

    @cached_property
    def _epochs(self) -> int:
        return max(map(_epochs_of, self.points))


def _epochs_of(point: Point) -> int:
    return int(point.get("epochs", DEFAULT_EPOCHS))


def _shortened(point: Point, epochs: int) -> Point:
    return point if _epochs_of(point) <= epochs else stopped_at(point, epochs)


def _rank(trial: Trial, position: int) -> tuple[float, int]:
    """Return what orders trials from the worst to the best. A tie goes to the later point."""
    return -math.inf if trial.validation is None else trial.validation, position


def _merged(
    points: Sequence[Point], history: Sequence[Sequence[Trial]], pruned_at: dict[int, int]
) -> list[Trial]:
    """Return each point's last trial, with the cost of all its rungs."""
    merged, counted = [], set[str]()
    for at, (point, trials) in enumerate(zip(points, history, strict=True)):
        new = {t.record: t for t in trials if t.record not in counted}
        counted |= new.keys()
        trial = replace(
            trials[-1],
            point=point,
            own_seconds=sum(t.own_seconds for t in new.values()),
            own_cpu_seconds=total(t.own_cpu_seconds for t in new.values()),
        )
        if at in pruned_at and trial.status is Status.OK:
            report = {"epochs": min(pruned_at[at], _epochs_of(point)), **trial.report}
            trial = replace(trial, status=Status.PRUNED, report=report)
        merged.append(trial)
    return merged
