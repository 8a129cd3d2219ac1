"""A neural learner on a small fold."""

import numpy as np

from fairfold.core.learner import Inputs
from fairfold.core.registry import load_learner
from fairfold.data.labels import Labels, TargetKind, Values
from fairfold.protocol import splits
from fairfold.protocol.folds import OuterFold
from fairfold.study.model_definitions import shipped_models
from samples import graph_data, rings_and_trees

GRAPHS, CLASSES = rings_and_trees()
EVERY = np.arange(len(GRAPHS))


def values_of(kind, endpoints=3, seed=0):
    """Return labels for `GRAPHS`. A third are missing, from all the endpoints but the first."""
    rng, is_ring = np.random.default_rng(seed), np.array(CLASSES) == CLASSES[0]
    rows = is_ring[:, None] - 0.5 + rng.normal(0, 0.5, (len(GRAPHS), endpoints))
    rows = (rows + 7) * 10.0 ** np.arange(endpoints) if kind == "regression" else 1.0 * (rows > 0)
    rows[:, 1:][rng.random((len(rows), endpoints - 1)) < 1 / 3] = np.nan
    return Values.of_rows(TargetKind(kind), [*"abcdef"[:endpoints]], rows)


class Setting:
    """A shipped neural model at one small grid point, with its inputs and a fold of toy graphs."""

    def __init__(self, model, graphs=GRAPHS, classes=CLASSES, labels=None, **changes):
        definition = shipped_models()[model]
        self.learner = load_learner(definition.learner)
        self.point = (
            definition.grid("small").points()[-1] | {"epochs": 4, "batch_size": 8} | changes
        )
        if labels is not None and "stop_on" not in changes:
            self.point["stop_on"] = "loss"
        if model == "gin":
            self.point["dropout"] = 0.5
        self.labels = labels = labels or Labels.of([[name] for name in classes])
        self.fold = OuterFold.of(0, splits.generate(labels, 4, 0.3, 0)[0], labels).holdout()
        self.inputs = self.inputs_for(graphs)

    def inputs_for(self, graphs):
        data = graph_data(graphs)
        return Inputs(data, self.learner.prepare(data, self.learner.needs(self.point)))

    def fit(self, seed=0):
        return self.learner.fit(self.inputs, self.fold, self.point, seed)

    def predict(self, model, units=EVERY):
        return self.learner.predict(model, self.inputs, units)
