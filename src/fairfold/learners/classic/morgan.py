"""The baseline that chemists expect: a random forest on Morgan fingerprints."""

from fairfold.bundle import Array, Bundle
from fairfold.core.endpoints import ByEndpoint, Problem
from fairfold.core.learner import Fold, Inputs, Point
from fairfold.core.stable_ids import stable_id
from fairfold.data.features import GraphData
from fairfold.learners.classic import descriptors, fingerprints, forest
from fairfold.learners.classic.forest import Forest, Forests
from fairfold.learners.classic.learner import RowLearner


@stable_id("morgan")
class MorganForest(RowLearner[Forests]):
    """A random forest on Morgan count fingerprints."""

    def needs(self, point: Point) -> Point:
        return {name: point[name] for name in ("radius", "bits", "chirality") if name in point}

    def prepare(self, data: GraphData, needs: Point) -> Bundle:
        return descriptors.packed(fingerprints.morgan(data.graphs, **needs))

    def fit(self, inputs: Inputs[GraphData], fold: Fold, point: Point, seed: int) -> Forests:
        from fairfold.learners.classic import count_forest  # Prediction needs no compiler.

        counts = descriptors.unpacked(inputs.prepared)

        def fit(problem: Problem) -> Forest:
            rows = counts[problem.units]
            if not problem.classes:
                draws = count_forest.bootstrap(len(problem.units), point["trees"], seed)
                return count_forest.grow(rows, problem.targets, draws, point["min_leaf"], seed)
            return Forest.fit(
                rows,
                problem,
                n_estimators=point["trees"],
                min_samples_leaf=point["min_leaf"],
                random_state=seed,
            )

        return ByEndpoint.fit(fold, fit)

    def predict(self, model: Forests, inputs: Inputs[GraphData], units: Array) -> Array:
        return forest.predicted(model, descriptors.unpacked(inputs.prepared)[units])

    def save(self, model: Forests) -> Bundle:
        return model.save(vars)

    def load(self, saved: Bundle) -> Forests:
        return forest.loaded(saved)
