"""Time an epoch of GIN, training plus validation, against stock PyTorch Geometric.

    python benchmarks/epoch.py [DATASET ...]

Both sides run on one thread, on the same batches of the first generated fold, and take turns.
After one epoch of warm-up, the figure is the median CPU time of an epoch.
"""

import argparse
import time
from statistics import geometric_mean, median

import numpy as np
import torch
from torch_geometric.loader import DataLoader

import stock
from fairfold.data.labels import Labels
from fairfold.learners.gnn.batches import Batcher
from fairfold.learners.gnn.gin import GinLearner
from fairfold.learners.gnn.trajectory import Trajectory
from fairfold.protocol import splits
from fairfold.protocol.catalogue import catalogue
from fairfold.protocol.folds import OuterFold
from fairfold.protocol.ingest import Reader
from fairfold.protocol.registry import TASKS, load_task
from fairfold.store.entries import Store, default_root

SHAPES = [(3, 32, 32), (3, 32, 128), (5, 64, 32), (5, 64, 128)]
"""Layers, width and batch size."""
SETTINGS = {"train_eps": True, "dropout": 0.5, "pooling": "auto"}
LEARNING_RATE = 0.01
SEED = 0


def load(name):
    known, task = catalogue().datasets[name], load_task(TASKS["graphs"])
    reader = Reader(Store(default_root()), TASKS["graphs"], None, known.counts)
    structure, labels = (entry.load() for entry in reader.read(catalogue().source(name)))
    features = task.features(structure, known.features, "training")
    return task.load(structure, features), Labels.from_bundle(labels)


def contestants(data, labels, layers, hidden, batch_size):
    """Two functions, each of which runs its side's next epoch."""
    fold = OuterFold.cut(0, splits.generate(labels, 10, 0.1, SEED)[0], labels).holdout()
    learner, point = GinLearner(), {"layers": layers, "hidden": hidden, **SETTINGS}
    table = data.table(data.vocabulary(fold.train.units))
    shape = table.shape[1], len(fold.classes)
    design = learner.design(point, data, fold.train.units)

    lifted = learner.prepare(data, learner.needs(point))
    batcher = Batcher(torch.from_numpy(table).float(), lifted, np.diff(data.graphs.node_offsets))
    ours = Trajectory(learner.network(*shape, design), batcher, fold, batch_size, 0.0, SEED)

    graphs = stock.to_pyg(data, table, labels.codes)
    model = stock.Gin(*shape, **design)
    optimiser = torch.optim.Adam(model.parameters(), LEARNING_RATE)
    validation = DataLoader([graphs[unit] for unit in fold.validation.units], batch_size)

    def stock_epoch(number):
        order = fold.train.units[ours.order(number)].tolist()
        stock.epoch(model, optimiser, DataLoader(graphs, batch_size, sampler=order), validation)

    return stock_epoch, lambda number: ours.epoch(number, LEARNING_RATE)


def seconds(run, number):
    started = time.process_time()
    run(number)
    return time.process_time() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("datasets", nargs="*", default=["NCI1"])
    parser.add_argument("--epochs", type=int, default=5)
    options = parser.parse_args()
    torch.set_num_threads(1)

    print("| Data set | Layers × width | Batch | Stock PyG (ms) | fairfold (ms) | Ratio |")
    print("|---|---|---|---|---|---|")
    ratios = []
    for name in options.datasets:
        data, labels = load(name)
        for layers, hidden, batch_size in SHAPES:
            sides = contestants(data, labels, layers, hidden, batch_size)
            times = [[seconds(run, n) for run in sides] for n in range(options.epochs + 1)]
            theirs, ours = (1000 * median(side) for side in zip(*times[1:], strict=True))
            ratios.append(theirs / ours)
            print(
                f"| {name} | {layers} × {hidden} | {batch_size} "
                f"| {theirs:.0f} | {ours:.0f} | {ratios[-1]:.1f} |",
                flush=True,
            )
    print(f"\nGeometric mean: {geometric_mean(ratios):.1f}")


if __name__ == "__main__":
    main()
