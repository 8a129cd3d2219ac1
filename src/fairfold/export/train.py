"""Selecting and training one model on all of a data set's labelled items."""

import logging
from collections import ChainMap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy import sparse

from fairfold.bundle import Bundle, Json
from fairfold.code_digest.sources import listed_files, own_sources
from fairfold.core.learner import Inputs, Point
from fairfold.core.members import classes_in, split_members
from fairfold.core.registry import TASK_NAMES, TASKS, load_learner, load_task
from fairfold.errors import FairfoldError
from fairfold.export.held_out import about_calibration, calibrate, held_out
from fairfold.export.model_file import Exported
from fairfold.export.similarity import KnownMolecules, fingerprints
from fairfold.import_path import ImportPath
from fairfold.protocol.grid import Grid
from fairfold.runner.in_process import LoadedVariant
from fairfold.store.entries import Store
from fairfold.study.budgets import Budget
from fairfold.study.cells import Cell, Study
from fairfold.study.model_definitions import shipped_models
from fairfold.training.code import training_code
from fairfold.training.result import Status
from fairfold.training.trainer import Trainer
from fairfold.version import VERSION

log = logging.getLogger(__name__)


def can_export(cell: Cell) -> bool:
    """Return whether the cell's task is shipped and any of its grid points can save a model."""
    return cell.variant.data.task in TASK_NAMES and _keeps_models(
        cell.learner, cell.search.candidates
    )


def _keeps_models(learner: str, points: Sequence[Point]) -> bool:
    members = split_members(learner)[1]
    return any(map(load_learner(learner).keeps_model, points)) and all(
        _keeps_models(member.learner, Grid(member.axes).points()) for member in members
    )


def export_cell(
    store: Store,
    study: Study,
    cell: Cell,
    score: Json | None,
    with_intervals: bool = True,
    with_fingerprints: bool = True,
) -> Exported:
    """Select and train a cell's model on all the data, and return it ready to be written.

    The cell must pass `can_export`. `score` is its row of the scores table, if it has one. Only
    a model of whole graphs gets intervals or sets, and only one of molecules gets fingerprints.
    """
    task = TASK_NAMES[cell.variant.data.task]
    loaded = LoadedVariant.of(store, study, cell.variant)
    [experiment] = loaded.experiments(cell, [loaded.everything()])
    selection, trainer, outer = experiment.select(cell.search), experiment.trainer, experiment.outer
    if (chosen := selection.chosen) is None:
        raise FairfoldError(f"{cell.model} has no grid point to export: {selection.status}.")
    point = trainer.learner.without_validation(chosen.point, chosen.report)
    fold, point = (outer.holdout(), chosen.point) if point is None else (outer.whole(), point)
    seed = outer.seed(study.protocol.seed, "export")
    [training] = trainer.train(fold, [point], seed, fold.validation.units)
    if training.status is not Status.OK:
        raise FairfoldError(f"the training of {cell.model} on all the data: {training.status}.")
    saved = training.model()
    _check_predicts(trainer, saved, dict(point))

    structure = store.follow(loaded.dataset.structure).load()
    features = store.follow(loaded.dataset.features).load()
    options, facts = cell.variant.data.options, loaded.labels.bundle.meta["facts"]
    classes = classes_in(cell.learner)
    libraries = ChainMap(*(training_code(part).libraries for part in classes))
    bits = molecules = calibration = calibrated_on = None
    if with_fingerprints and task == "graphs" and ("bonds" in facts or trainer.data.graphs.smiles):
        bits, ids = fingerprints(trainer.data.graphs), loaded.labels.bundle.meta["ids"]
        units = np.sort(fold.train.units)
        names = [ids[unit] if ids else str(unit + 1) for unit in units]
        molecules = KnownMolecules(bits[units], names).to_bundle()
    if with_intervals and task == "graphs":
        calibration, calibrated_on = _calibration(loaded, cell, bits)
    return Exported(
        task=task,
        **_learner_fields(cell.learner, task, cell.learner_name),
        point=dict(point),
        classes=list(fold.classes),
        layout=load_task(TASKS[task]).layout(structure, features, options, facts),
        saved=saved,
        about={
            "model": cell.model,
            "dataset": cell.variant.data.name,
            "trained_on": len(fold.train.units),
            **({} if study.budget is Budget.FULL else {"budget": study.budget}),
            "score": score,
            "calibration": calibrated_on,
            "versions": {"fairfold": VERSION, **libraries},
        },
        code={name: _text(path) for part in classes for name, path in _own_files(part).items()},
        kind=fold.train.labels.kind,
        calibration=calibration,
        molecules=molecules,
    )


def _calibration(
    loaded: LoadedVariant, cell: Cell, bits: sparse.csr_array | None
) -> tuple[Bundle, Json] | tuple[None, None]:
    """Return a cell's calibration and where it comes from, or warn that it can have none."""
    try:
        parts = held_out(loaded, cell)
    except FairfoldError as error:
        log.warning("Warning: the model gets no intervals or sets. %s", error)
        return None, None
    calibration = calibrate(parts, loaded.labels.labels, bits)
    return calibration.to_bundle(), about_calibration(parts, loaded)


def _learner_fields(learner: str, task: str, name: str = "") -> Json:
    """Return the `learner` and `members` fields of an exported model.

    A shipped learner is named by its model definition, since its module may move in a later
    release.
    """
    whole, members = split_members(learner)
    portable = ImportPath.parse(whole).portable
    shipped = [
        key for key, definition in shipped_models(task).items() if definition.learner == portable
    ]
    parts = [_learner_fields(member.learner, task) for member in members]
    return {"learner": name if name in shipped else next(iter(shipped), portable), "members": parts}


def _check_predicts(trainer: Trainer, saved: Bundle, point: Json) -> None:
    """Predict one unit, so that a model that cannot be applied fails now and not on new data."""
    learner = trainer.learner
    inputs = Inputs(trainer.data, trainer.prepared(learner.needs(point)).load())
    learner.predict_unseen(learner.load(saved), inputs, np.array([0]))


def _own_files(learner: str) -> dict[str, Path]:
    """Return a learner's own sources and listed files, by their paths in an exported model."""
    found = {_source_path(module, path): path for module, path in own_sources(learner).items()}
    for path in map(Path.resolve, listed_files(learner).values()):
        if path.is_relative_to(folder := ImportPath.parse(learner).folders[0]):
            found[path.relative_to(folder).as_posix()] = path
        else:
            log.warning("Warning: %s is not beside the model, so the export lacks it.", path)
    return found


def _source_path(module: str, path: Path) -> str:
    """Return the relative path under which a module's source is saved."""
    return module.replace(".", "/") + ("/__init__.py" if path.name == "__init__.py" else ".py")


def _text(path: Path) -> str:
    """Return a file as text that encodes back to the same bytes, whatever its encoding."""
    return path.read_bytes().decode(errors="surrogateescape")
