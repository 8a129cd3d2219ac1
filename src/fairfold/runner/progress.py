"""Following a study through the store, as far as it has run. Nothing is trained."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from fairfold.core.learner import Fold, Point
from fairfold.core.search import Search
from fairfold.protocol.experiment import Experiment
from fairfold.protocol.records import FoldResult, Selection, Trial
from fairfold.runner.in_process import LoadedVariant
from fairfold.store.entries import Store
from fairfold.store.keys import Recipe
from fairfold.study.cells import Cell
from fairfold.training.result import Status, Training


class NotStoredError(Exception):
    """Something would have to be computed."""


class ReadOnlyStore(Store):
    """A store that raises `NotStoredError` before anything is computed for it."""

    def explain_miss(self, recipe: Recipe) -> None:
        raise NotStoredError

    def draft(self) -> AbstractContextManager[Path]:  # type: ignore[override]
        raise NotStoredError


@dataclass
class FoldProgress:
    """How far one model is on one outer fold."""

    done: int = 0
    """The trainings that are in the store, or will never be needed."""
    missing: list[list[Point]] = field(default_factory=list)
    """For each inner fold, the points that the search is waiting for."""
    rounds: int = 0
    """How many rounds of the search are finished."""
    winner: Point | None = None
    runs_left: int = 0
    result: FoldResult | None = None
    """None while the fold is unfinished."""


def follow(loaded: LoadedVariant, cell: Cell, verify: bool) -> list[FoldProgress]:
    """Return the progress of each fold of a cell.

    With `verify`, every training is read, and a result is just what the fold's job would write.
    Without it, only the final runs are read, and the trials have no times or reports.
    """
    protocol, folds = loaded.study.protocol, []
    for experiment in loaded.experiments(cell):
        progress = FoldProgress(runs_left=protocol.final_runs)
        replay = _Replay(**vars(experiment), progress=progress, verify=verify)
        with suppress(NotStoredError):
            selection = replay.select(cell.search)
            progress.done = loaded.study.selection_trainings(cell)
            progress.winner = selection.chosen.point if selection.chosen else None
            fresh = loaded.study.fresh_validation(cell.variant)
            result = replay.retrain(selection, protocol.final_runs, fresh, cell.variant.refits)
            progress.done += progress.runs_left
            progress.result, progress.runs_left = result, 0
        folds.append(progress)
    return folds


@dataclass(frozen=True, kw_only=True)
class _Replay(Experiment):
    """An experiment that counts what the store holds, and stops where it would have to train."""

    progress: FoldProgress
    verify: bool
    uncounted: list[Point] = field(default_factory=list)
    """The points that were let through, since it is not known yet whether they are too large."""

    def select(self, search: Search[Trial]) -> Selection:
        selection = super().select(search)
        if self.uncounted:
            raise NotStoredError
        return selection

    def parameters(self, fold: Fold, point: Point) -> int | None:
        if entry := self.trainer.stored_count(fold, point):
            return entry.meta.get("parameters")
        self.uncounted.append(point)
        return None

    def evaluate(self, points: Sequence[Point], later: Sequence[Point] = ()) -> list[Trial]:
        trainer, seed = self.trainer, self.selection_seed
        addresses = [trainer.addresses(fold, points, seed) for fold in self.inner]
        note = trainer.store.get(self.scores_recipe([*chain(*addresses)]))
        if not self.verify and (note or not all(chain(*addresses))):
            self._count(points, addresses)
            scores = zip(points, note.meta["scores"] if note else (), strict=True)
            return [Trial(point, score, Status(status)) for point, (score, status) in scores]
        for fold in self.inner if self.verify else ():
            trainer.stored(fold, later, seed)  # So cleaning keeps them, and what they resume from.
        stored = [trainer.stored(fold, points, seed) for fold in self.inner]
        self._count(points, stored)
        return self.score(points, [[*filter(None, trainings)] for trainings in stored])

    def point_to_refit(self, chosen: Trial) -> Point | None:
        [training] = self.trainer.stored(self.inner[0], [chosen.point], self.selection_seed)
        if training is None:
            raise NotStoredError
        return self.trainer.without_validation(chosen.point, training.report)

    def final_run(self, fold: Fold, point: Point, seed: int, run: int = 0) -> Training:
        [training] = self.final_trainer.stored(fold, [point], seed, self.outer.test)
        if training is None:
            raise NotStoredError
        self.progress.done += 1
        self.progress.runs_left -= 1
        return training

    def _count(self, points: Sequence[Point], by_fold: Sequence[Sequence[object]]) -> None:
        """Count the trainings that were found, and stop if any was not."""
        self.progress.done += sum(map(bool, chain(*by_fold)))
        if not all(chain(*by_fold)):
            self.progress.missing = [
                [point for point, found in zip(points, row, strict=True) if not found]
                for row in by_fold
            ]
            raise NotStoredError
        self.progress.rounds += 1
