"""Following a study through the store, as far as it has run. Nothing is trained."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from fairfold.bundle import Json
from fairfold.protocol.cells import Cell
from fairfold.protocol.loading import Loaded
from fairfold.protocol.select import retrain, select
from fairfold.store.entries import Store
from fairfold.store.keys import Recipe


class NotStoredError(Exception):
    pass


class ReadOnly(Store):
    """It stops whoever is about to compute."""

    def explain_miss(self, recipe: Recipe) -> None:
        raise NotStoredError

    def draft(self) -> AbstractContextManager[Path]:  # type: ignore[override]
        raise NotStoredError


@dataclass(frozen=True)
class Replayed:
    trainings: int
    """Those that are done, or will never be needed."""
    finals: list[Json]
    """Of the folds that are finished, as their jobs write them."""


def replay(loaded: Loaded, cell: Cell) -> Replayed:
    protocol, points, trainer = loaded.study.protocol, cell.grid.points(), loaded.trainer(cell)
    runs, fresh, seed = protocol.final_runs, protocol.fresh_validation, protocol.seed
    done, finals = 0, []
    for outer in loaded.folds():
        cuts = (trainer.stored(cut, points, outer.seed(seed, "selection")) for cut in outer.inner())
        stored = [training for trainings in cuts for training in trainings]
        done += sum(map(bool, stored))
        if not all(stored):
            continue
        selection = select(trainer, outer, points, loaded.metric, seed)
        final = loaded.told(trainer, outer) if "oracle" in cell.branches else trainer
        finished = runs
        for run, (fold, run_seed) in enumerate(outer.final_runs(runs, fresh, seed)):
            if selection["winner"] is None:
                break
            [training] = final.stored(fold, [points[selection["winner"]]], run_seed, outer.test)
            if training is None or training.status != "ok":
                finished = runs if training else run
                break
        done += finished
        if finished == runs:
            oracle = {"oracle": True} if final is not trainer else {}
            finals.append(retrain(final, outer, selection, runs, fresh, seed) | oracle)
    return Replayed(done, finals)
