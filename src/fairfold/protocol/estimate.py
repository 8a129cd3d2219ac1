"""What is left to compute for a study, and what that will cost."""

from dataclasses import dataclass

from fairfold.memory import peak_memory
from fairfold.protocol.catalogue import catalogue
from fairfold.protocol.cells import Cell, Study, Variant
from fairfold.protocol.folds import OuterFold
from fairfold.protocol.ingest import (
    Dataset,
    Reader,
    build_features,
    customary_features,
    stored_labels,
)
from fairfold.protocol.learner import Cost, Point
from fairfold.protocol.partition import partition, thin
from fairfold.protocol.registry import load_task
from fairfold.protocol.select import select
from fairfold.protocol.trainer import Trainer
from fairfold.store.entries import Store
from fairfold.store.keys import digest


@dataclass(frozen=True)
class Estimate:
    trainings: int
    """Those that the store lacks."""
    cost: Cost | None
    """Of them all, with the memory of one job. None if the learner cannot tell."""


def load_variant(store: Store, study: Study, variant: Variant) -> tuple[Dataset, list[OuterFold]]:
    """The data stages in this process. They make the same entries as the workflow's jobs."""
    task, data = variant.data.task, variant.data
    structure, labels = Reader(store, task, data.options, data.published).read(data.source)
    customary = customary_features(labels.meta["facts"], catalogue().customary_features())
    name = variant.features or customary
    features = build_features(store, task, structure.pointer, name, variant.vocabulary)
    truth = stored_labels(store, labels.pointer)
    splits = partition(store, labels.pointer, variant.splits)[: variant.folds]
    splits = thin(store, labels.pointer, splits, variant.labelled, study.protocol.seed)
    folds = [OuterFold.cut(index, split, truth) for index, split in enumerate(splits)]
    return Dataset(task, structure.pointer, features.pointer, features.meta["name"]), folds


def estimate_cell(store: Store, study: Study, cell: Cell) -> Estimate:
    """Call it in a process of its own, since the memory is that of the process."""
    dataset, folds = load_variant(store, study, cell.variant)
    others = {
        parameter: {
            name: Reader(store, data.task, data.options, data.published).without_labels(data.source)
            for name, data in named.items()
        }
        for parameter, named in cell.others.items()
    }
    trainer = Trainer(store, dataset, cell.learner, study.protocol.time_limit, study.device, others)
    protocol, points = study.protocol, cell.grid.points()
    metric = next(iter(load_task(dataset.task).metrics.values()))

    groups: list[list[Point]] = []
    undecided = 0  # Final runs whose winner could be any point.
    for outer in folds:
        stored = trainer.stored(outer.holdout(), points, outer.seed(protocol.seed, "selection"))
        if missing := [point for point, found in zip(points, stored, strict=True) if not found]:
            groups += trainer.groups(missing)
            undecided += protocol.final_runs
        elif (won := select(trainer, outer, points, metric, protocol.seed)["winner"]) is not None:
            runs = outer.final_runs(protocol.final_runs, protocol.fresh_validation, protocol.seed)
            for fold, seed in runs:
                if trainer.stored(fold, [points[won]], seed, outer.test) == [None]:
                    groups.append([points[won]])
    trainings = sum(map(len, groups)) + undecided
    if not trainings:
        return Estimate(0, Cost(0, 0))

    candidates: list[list[Point]] = [[point] for point in points] if undecided else []
    asked = {digest(group): group for group in (*groups, *candidates)}
    costs = trainer.learner.estimate(
        trainer.data, study.device, folds[0].holdout(), [*asked.values()]
    )
    if costs is None:
        return Estimate(trainings, None)
    limit = protocol.time_limit or float("inf")
    cost_of = {
        key: Cost(min(cost.least, limit), min(cost.most, limit), cost.memory)
        for key, cost in zip(asked, costs, strict=True)
    }
    known, finals = ([cost_of[digest(group)] for group in part] for part in (groups, candidates))
    least = sum(c.least for c in known) + undecided * min((c.least for c in finals), default=0)
    most = sum(c.most for c in known) + undecided * max((c.most for c in finals), default=0)
    return Estimate(trainings, Cost(least, most, peak_memory() + max(c.memory for c in costs)))
