"""Times an epoch of the modern models, and the fast forms against PyG's layers, on one thread.

python benchmarks/modern.py [DATASET ...]

The forms take turns on the same batches of a sample of the first fold. Both have the same
collation, optimiser and loss, so a ratio is that of the networks alone.
"""

import sys
import time
from statistics import median

from fairfold.core.learner import Inputs
from fairfold.core.registry import load_learner
from fairfold.learners.gnn.timing import sample_fold
from fairfold.runner.in_process import LoadedVariant
from fairfold.store.entries import Store, default_root
from fairfold.study.load import study_from

GRAPHS, TURNS = 128, 5
MODELS = ("gcn", "gine", "gat", "gatedgcn", "gps")
SHAPES = {
    "3 × 32": {"grid": "small"},
    "3 × 64, layer": {"norm": "layer", "virtual_node": True, "dropout": 0.3, "pooling": "max"},
    "6 × 256": {"layers": 6, "hidden": 256, "dropout": 0.3},
    "ogb": {"grid": "ogb"},
}


def milliseconds(dataset, model, settings):
    """Return the CPU time of an epoch for each training graph: plain, and then any fast form."""
    study = study_from({"datasets": [dataset], "models": {model: settings}})
    [cell], store = study.cells, Store(default_root())
    loaded, point = LoadedVariant.of(store, study, cell.variant), cell.grid.points()[0]
    data, fold = sample_fold(loaded.dataset.load(store), loaded.folds[0].holdout(), GRAPHS)
    learner, loops = load_learner(cell.learner), []
    inputs = Inputs(data, learner.prepare(data, learner.needs(point)))
    for is_fast in dict.fromkeys([False, learner.has_fast_form]):
        learner.has_fast_form = is_fast
        loops.append(
            learner.training_loop(learner.untrained(data, fold, point), inputs, fold, point, 0)
        )
    turns = [[seconds(loop, number) for loop in loops] for number in range(1 + TURNS)][1:]
    return [1000 * median(times) / len(fold.train.units) for times in zip(*turns, strict=True)]


def seconds(loop, number):
    start = time.process_time()
    loop.epoch(number, 1e-3)
    return time.process_time() - start


if __name__ == "__main__":
    for dataset in sys.argv[1:] or ("NCI1", "PROTEINS", "ogbg-molesol"):
        for model in MODELS:
            for shape, settings in SHAPES.items():
                if model in MODELS[:2] or shape == "3 × 32":
                    plain, *fast = milliseconds(dataset, model, settings)
                    ratios = (f"fast {each:.3f} ms, {plain / each:.1f} times" for each in fast)
                    print(
                        dataset,
                        model,
                        shape,
                        f"plain {plain:.3f} ms",
                        *ratios,
                        sep=" | ",
                        flush=True,
                    )
