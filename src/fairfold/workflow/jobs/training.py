"""The stages that train. They are given the label-free data, and one fold without test labels."""

import logging
import os
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from fairfold.bundle import Json
from fairfold.core.epochs import STOPPING_PARAMETERS
from fairfold.core.learner import Learner
from fairfold.ingest.stages import Dataset
from fairfold.protocol.experiment import Experiment
from fairfold.protocol.folds import OuterFold
from fairfold.protocol.grid import Grid
from fairfold.protocol.records import Selection
from fairfold.store.files import read_json, write_json
from fairfold.training import tensorboard
from fairfold.training.limits import Limits
from fairfold.training.trainer import Trainer
from fairfold.workflow.fork_server.preloading import wait_for_libraries
from fairfold.workflow.paths import slug
from fairfold.workflow.specs import (
    GridSpec,
    RetrainSpec,
    SelectSpec,
    ShardSpec,
    StepSpec,
    TrainingSpec,
)

log = logging.getLogger(__name__)


def prepare(spec: GridSpec, dataset: Path, others: list[Path], out: Path) -> None:
    """Do the label-free work that all folds of a cell share."""
    entry = _trainer(spec, dataset, others).prepare(spec.search.candidates)
    write_json(out, {"record": entry.address})


def step(spec: StepSpec, dataset: Path, others: list[Path], fold: Path, out: Path) -> None:
    """Run one of the learner's steps, such as mining, for model selection on one fold.

    A final run trains on other units, and so runs the step again.
    """
    experiment, points = experiment_for(spec, dataset, others, fold), spec.search.candidates
    outcomes = [
        outcome
        for inner in experiment.inner
        for outcome in experiment.trainer.step(spec.name, inner, points, experiment.selection_seed)
    ]
    write_json(out, {spec.name: outcomes})


def shard(spec: ShardSpec, dataset: Path, others: list[Path], fold: Path, out: Path) -> None:
    """Train one part of a fold's grid, so that selection finds it in the store."""
    experiment = experiment_for(spec, dataset, others, fold)
    experiment.train_shard(spec.search, spec.shard, spec.shards)
    write_json(out, {"shard": spec.shard, "shards": spec.shards})


def select(spec: SelectSpec, dataset: Path, others: list[Path], fold: Path, out: Path) -> None:
    """Select the grid point with the best validation score on one fold."""
    experiment = experiment_for(spec, dataset, others, fold)
    selection = experiment.select(spec.search)
    write_json(out, {"names": _names(spec, experiment), **selection.to_json()})


def retrain(
    spec: RetrainSpec, dataset: Path, others: list[Path], fold: Path, selection: Path, out: Path
) -> None:
    """Train the selected grid point again, and predict the fold's test units."""
    write_final_runs(spec, experiment_for(spec, dataset, others, fold), selection, out)


def write_final_runs(spec: RetrainSpec, experiment: Experiment, selection: Path, out: Path) -> None:
    selected = Selection.from_json(read_json(selection))
    result = experiment.retrain(selected, spec.trainings, spec.fresh_validation, spec.refit)
    if result.refitted is False:
        log.warning("Warning: it needs its validation part, so the final runs do not train on it.")
    write_json(out, {"names": _names(spec, experiment), **result.to_json()})


def experiment_for(spec: TrainingSpec, dataset: Path, others: list[Path], fold: Path) -> Experiment:
    outer = OuterFold.from_json(read_json(fold))
    trainer = _trainer(spec, dataset, others)
    if os.environ.get(tensorboard.VARIABLE):
        trainer = replace(trainer, board=_board(spec, trainer.dataset.features_name, outer.index))
    return Experiment(trainer, outer, spec.metrics[0], spec.seed, None, spec.max_parameters)


def _board(spec: TrainingSpec, features: str, fold: int) -> tensorboard.Board:
    """Return the TensorBoard folder of a job's trainings, and what their names have to say."""
    tensorboard.check_installed()
    names = map(slug, (spec.names["dataset"], features, spec.names["model"], f"fold {fold}"))
    grid = Grid(spec.axes if isinstance(spec, GridSpec) else ())
    parameters = dict.fromkeys(name for axis in grid.axes for name in axis[0])
    varied = [p for p in parameters if grid.values(p)[1:] and p not in STOPPING_PARAMETERS]
    return tensorboard.Board(Path(spec.running["results"], tensorboard.FOLDER, *names), varied)


class _JobTrainer(Trainer):
    @cached_property
    def learner(self) -> Learner[Any, Any]:
        if not self.is_member:
            wait_for_libraries(self.import_path)
        return super().learner


def _trainer(spec: TrainingSpec, dataset: Path, others: list[Path]) -> Trainer:
    named = {
        parameter: {name: Dataset(**data) for name, data in values.items()}
        for path in others
        for parameter, values in read_json(path)["others"].items()
    }
    data, limits = Dataset(**read_json(dataset)), Limits(**spec.limits)
    store, metric = spec.open_store(), next(iter(spec.metrics), "")
    return _JobTrainer(store, data, spec.learner, limits, spec.device, named, metric=metric)


def _names(spec: TrainingSpec, experiment: Experiment) -> Json:
    features = experiment.trainer.dataset.features_name
    return {"dataset": spec.names["dataset"], "features": features, "model": spec.names["model"]}
