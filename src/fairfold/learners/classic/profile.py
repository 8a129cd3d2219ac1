"""A forest over statistics of each graph's topology, labels and attributes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fairfold.bundle import Array, Bundle
from fairfold.core.endpoints import ByEndpoint, Problem
from fairfold.core.learner import Fold, Inputs, Point
from fairfold.core.stable_ids import stable_id
from fairfold.data.features import GraphData
from fairfold.learners.classic import forest
from fairfold.learners.classic.contents import Contents
from fairfold.learners.classic.forest import Forest, Forests
from fairfold.learners.classic.learner import RowLearner


class Profiled(NamedTuple):
    """Fitted forests, and the label and attribute columns that they read after the topology."""

    forests: Forests
    vocabulary: Sequence[str]


@stable_id("profile")
class ProfileForest(RowLearner[Profiled]):
    """A random forest or extremely randomised trees on the profile of each graph."""

    def prepare(self, data: GraphData, needs: Point) -> Bundle:
        from fairfold.learners.classic.statistics import profiles

        contents = Contents.of(data).to_bundle()
        return Bundle({**contents.arrays, "topology": profiles(data.graphs)}, contents.meta)

    def fit(self, inputs: Inputs[GraphData], fold: Fold, point: Point, seed: int) -> Profiled:
        vocabulary = Contents.from_bundle(inputs.prepared).vocabulary(fold.train.units)

        def fit(problem: Problem) -> Forest:
            return Forest.fit(
                np.asfortranarray(_rows(inputs.prepared, problem.units, vocabulary)),
                problem,
                extra=point["forest"] == "extra",
                n_estimators=point["trees"],
                min_samples_leaf=point["min_leaf"],
                max_features=point["columns"],
                # Leaves are pure, so class weights act mostly through the bootstrap sample.
                bootstrap=point["forest"] == "random" or fold.weights is not None,
                random_state=seed,
            )

        return Profiled(ByEndpoint.fit(fold, fit), vocabulary)

    def predict(self, model: Profiled, inputs: Inputs[GraphData], units: Array) -> Array:
        return forest.predicted(model.forests, _rows(inputs.prepared, units, model.vocabulary))

    def save(self, model: Profiled) -> Bundle:
        saved = model.forests.save(vars)
        return Bundle(saved.arrays, {**saved.meta, "vocabulary": model.vocabulary})

    def load(self, saved: Bundle) -> Profiled:
        return Profiled(forest.loaded(saved), saved.meta["vocabulary"])


def _rows(prepared: Bundle, units: Array, vocabulary: Sequence[str]) -> Array:
    contents = Contents.from_bundle(prepared).rows(units, vocabulary)
    return np.hstack((prepared.arrays["topology"][units], contents))
