"""A cell's predictions for items that it was neither trained nor selected on, to calibrate by."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from fairfold.bundle import Array, Json
from fairfold.data.labels import Labels, TargetKind
from fairfold.errors import FairfoldError
from fairfold.export.conformal import Calibration
from fairfold.export.similarity import nearest
from fairfold.protocol.records import FoldResult
from fairfold.protocol.split_stage import Generated
from fairfold.runner.in_process import LoadedVariant
from fairfold.runner.progress import follow
from fairfold.study.cells import Cell
from fairfold.training.result import Status


@dataclass(frozen=True)
class HeldOut:
    """Some test units of one outer fold, each with one target, and a final run's predictions."""

    units: Array
    predicted: Array
    """A column for each class or endpoint of the whole data set."""
    trained_on: Array
    """The units that this final run trained on."""

    @classmethod
    def of(cls, result: FoldResult, labels: Labels, trained_on: Array, taken: Array) -> Self:
        """Take a fold's first final run, without the units that are `taken` already."""
        predicted = np.zeros((len(result.test), len(labels.classes)))
        columns = [labels.classes.index(name) for name in result.classes]
        predicted[:, columns] = result.runs[0].probabilities
        is_new = ~np.isin(result.test, taken)
        return cls(np.array(result.test)[is_new], predicted[is_new], trained_on)


def held_out(loaded: LoadedVariant, cell: Cell) -> list[HeldOut]:
    """Return the test predictions of the folds that the store holds, with each unit at most once.

    If it holds none, the first fold is run now, with one final run.
    """
    protocol, experiments = loaded.study.protocol, loaded.experiments(cell)
    results = [progress.result for progress in follow(loaded, cell, verify=False)]
    fresh = loaded.study.fresh_validation(cell.variant)
    if not any(results):
        selection = experiments[0].select(cell.search)
        results[0] = experiments[0].retrain(selection, 1, fresh, cell.variant.refits)
    parts, taken = [], np.zeros(0, np.int64)
    for experiment, result in zip(experiments, results, strict=True):
        if result and result.status is Status.OK:
            [(fold, _)] = experiment.outer.final_runs(1, fresh, protocol.seed)
            fold = experiment.outer.whole() if result.refitted else fold
            part = HeldOut.of(result, loaded.labels.labels, fold.train.units, taken)
            parts += [part] if len(part.units) else []
            taken = np.concatenate((taken, part.units))
    if not parts:
        raise FairfoldError(f"{cell.model} failed on the test folds that were run.")
    return parts


def calibrate(
    parts: Sequence[HeldOut], labels: Labels, fingerprints: sparse.csr_array | None
) -> Calibration:
    """Calibrate on held-out predictions. With `fingerprints`, intervals go by similarity."""
    truth = labels.take(np.concatenate([part.units for part in parts]))
    predicted = np.concatenate([part.predicted for part in parts])
    if fingerprints is None or labels.kind is not TargetKind.REGRESSION:
        return Calibration.of(truth, predicted)
    found = [nearest(fingerprints[p.units], fingerprints[p.trained_on])[0] for p in parts]
    return Calibration.of(truth, predicted, np.concatenate(found))


def about_calibration(parts: Sequence[HeldOut], loaded: LoadedVariant) -> Json:
    """Return where the calibration items come from, for display."""
    return {
        "items": sum(len(part.units) for part in parts),
        "folds": len(parts),
        "splits": _kind_of_splits(loaded),
    }


def _kind_of_splits(loaded: LoadedVariant) -> str:
    if not isinstance(loaded.variant.splits, Generated):
        return "given"
    if loaded.variant.data.options.get("group") == "scaffold":
        return "scaffold"
    return "random" if loaded.labels.groups is None else "grouped"
