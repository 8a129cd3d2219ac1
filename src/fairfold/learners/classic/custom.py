"""The adapter that fits a user's scikit-learn estimator to descriptors of graphs.

Only a pickle could hold the fitted estimator. So a saved model has its training rows and its seed,
and is fitted again when it is loaded.
"""

import inspect
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.base import is_classifier, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from fairfold.bundle import Array, Bundle
from fairfold.core.endpoints import ByEndpoint, Problem
from fairfold.core.keywords import check_read
from fairfold.core.learner import Fold, Inputs, Labelled, Point
from fairfold.core.library_errors import failing_as, first_failing
from fairfold.core.stable_ids import stable_id
from fairfold.data.edge_features import edge_vocabulary
from fairfold.data.features import GraphData
from fairfold.data.labels import Labels, TargetKind, Values
from fairfold.errors import FairfoldError, unknown
from fairfold.learners.classic import descriptors, fingerprints
from fairfold.learners.classic.fingerprint_names import parse_descriptors
from fairfold.learners.classic.learner import RowLearner


class Part(NamedTuple):
    """An estimator, and the problem that it was fitted to."""

    estimator: Any
    problem: Problem


class Fitted(NamedTuple):
    """The fitted estimators, and what is saved in their place."""

    parts: ByEndpoint[Part]
    saved: Bundle
    """The training rows, labels, grid point and seed, from which `load` fits the estimators."""


@stable_id("estimator-adapter")
class EstimatorLearner(RowLearner[Fitted]):
    """Fits the estimator that `make` returns when it is called with a point's hyper-parameters."""

    def __init__(self, make: Callable[..., Any]) -> None:
        self._make = make

    def needs(self, point: Point) -> Point:
        """Check the point, so that an error shows before any training, and name its descriptors."""
        try:
            name, options = parse_descriptors(point.get("descriptors", "counts"))
        except ValueError as error:
            raise FairfoldError(str(error)) from None
        self._estimator(point)
        return {"descriptors": name, **options}

    def refusal(self, point: Point, kind: TargetKind) -> str | None:
        """Return why the point's estimator cannot learn this kind of target, or None if it can."""
        estimator = self._estimator(point)
        if not hasattr(estimator, "__sklearn_tags__"):
            return None
        name, wants_numbers = type(estimator).__name__, kind is TargetKind.REGRESSION
        if wants_numbers and is_classifier(estimator):
            return f"{name} is a classifier, and the targets are numbers. Name a regressor."
        if not wants_numbers and is_regressor(estimator):
            return (
                f"{name} is a regressor, and the targets are classes. Name a scikit-learn "
                "classifier, or give the data set `task_type: regression`."
            )
        return None

    def prepare(self, data: GraphData, needs: Point) -> Bundle:
        if not isinstance(data, GraphData):
            raise FairfoldError("for nodes, name a classifier as the `base` of the model `local`.")
        if needs["descriptors"] == "morgan":
            options = {name: value for name, value in needs.items() if name != "descriptors"}
            return descriptors.packed(fingerprints.morgan(data.graphs, **options))
        return Bundle()

    def fit(self, inputs: Inputs[GraphData], fold: Fold, point: Point, seed: int) -> Fitted:
        check_read(self._make, point.keys() - {"descriptors"}, also=["descriptors"])
        data, train = inputs.data, fold.train
        if refusal := self.refusal(point, train.labels.kind):
            raise FairfoldError(refusal)
        meta = {
            "point": dict(point),
            "seed": seed,
            "weights": fold.weights,
            "classes": len(fold.classes),
            "vocabularies": [
                data.vocabulary(train.units),
                edge_vocabulary(data.graphs, train.units),
            ],
        }
        rows = descriptors.packed(sparse.csr_array(_rows(inputs, meta, train.units)))
        arrays = {**rows.arrays, "codes": train.labels.codes}
        if isinstance(train.labels, Values):
            arrays["values"], meta["target_kind"] = train.labels.values, train.labels.kind
        return self.load(Bundle(arrays, {**rows.meta, **meta}))

    def predict(self, model: Fitted, inputs: Inputs[GraphData], units: Array) -> Array:
        def predict(part: Part) -> Array:
            def of(graphs: Array) -> Array:
                return _predictions(part, _rows(inputs, model.saved.meta, graphs))

            def place() -> str:
                return first_failing(units.tolist(), lambda graph: of(np.array([graph])))

            with failing_as(f"predicting with {type(part.estimator).__name__}", place):
                return of(units)

        return model.parts.predict(len(units), predict)

    def save(self, model: Fitted) -> Bundle:
        return model.saved

    def load(self, saved: Bundle) -> Fitted:
        """Fit the estimators to the saved training rows. They get the targets unscaled."""
        fit = partial(self._fit_part, descriptors.unpacked(saved), saved.meta)
        return Fitted(ByEndpoint.fit(_saved_fold(saved), fit, standardise=False), saved)

    def _fit_part(self, rows: sparse.csr_array, meta: Point, problem: Problem) -> Part:
        """Fit an estimator to one problem, seeding any unset `random_state`."""
        estimator = self._estimator(meta["point"])
        if hasattr(estimator, "get_params"):
            unset = (name for name, value in estimator.get_params().items() if value is None)
            estimator.set_params(**{n: meta["seed"] for n in unset if n.endswith("random_state")})
        np.random.seed(meta["seed"])
        weights = {} if problem.weights is None else {_weight_argument(estimator): problem.weights}
        with failing_as(f"fitting {type(estimator).__name__}"):
            estimator.fit(rows[problem.units].toarray(), problem.targets.copy(), **weights)
        return Part(estimator, problem)

    def _estimator(self, point: Point) -> Any:
        """Check a point, and return its unfitted estimator."""
        name, signature = self._make.__name__, inspect.signature(self._make)
        arguments = {key: value for key, value in point.items() if key != "descriptors"}
        try:
            signature.bind(**arguments)
        except TypeError as error:
            unknown_key = next((key for key in arguments if key not in signature.parameters), None)
            cause = (
                unknown("key", unknown_key, [*signature.parameters, "descriptors"])
                if unknown_key
                else error
            )
            raise FairfoldError(f"{name}: {cause}") from None
        with failing_as(f"making {name}"):
            estimator = self._make(**deepcopy(arguments))
        if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
            raise FairfoldError(f"{name} does not return a scikit-learn classifier or regressor.")
        return estimator


def _saved_fold(saved: Bundle) -> Fold:
    """Return the labels that a model saved, as a fold whose units are its saved rows."""
    meta, codes = saved.meta, saved.arrays["codes"]
    names = tuple(map(str, range(meta["classes"])))
    if "target_kind" in meta:
        kind = TargetKind(meta["target_kind"])
        labels: Labels = Values.of_rows(kind, names, saved.arrays["values"])
    else:
        labels = Labels(names, codes, np.arange(len(codes) + 1))
    train = Labelled(np.arange(len(codes)), labels)
    return Fold(train, train, meta["weights"] and tuple(meta["weights"]))


def _predictions(part: Part, rows: Array) -> Array:
    """Return a regressor's numbers as a single column, or a classifier's probabilities.

    Without `predict_proba`, the softmax of the decision function serves to rank the graphs. Without
    that too, the predicted class gets probability 1.
    """
    estimator, problem = part
    if not problem.classes:
        return np.asarray(estimator.predict(rows), np.float64).reshape(len(rows), 1)
    seen, result = np.unique(problem.targets), np.zeros((len(rows), problem.classes))
    if hasattr(estimator, "predict_proba"):
        result[:, seen] = estimator.predict_proba(rows)
    elif hasattr(estimator, "decision_function"):
        scores = estimator.decision_function(rows)
        if scores.ndim == 1:  # Two classes share one score, that of the second.
            scores = np.c_[0 * scores, scores]
        result[:, seen] = softmax(scores, axis=1)
    else:
        result[np.arange(len(rows)), estimator.predict(rows)] = 1
    return result


def _rows(inputs: Inputs[GraphData], meta: Point, units: Array) -> Array:
    """Return the descriptors of `units`: the prepared Morgan fingerprints, or else the counts."""
    if inputs.prepared.arrays:
        return np.asarray(descriptors.unpacked(inputs.prepared)[units].toarray())
    return descriptors.counts(inputs.data.take(units), *meta["vocabularies"])


def _weight_argument(estimator: Any) -> str:
    """Return the keyword by which the estimator's `fit` takes sample weights."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_argument(last)}"
    if not has_fit_parameter(estimator, "sample_weight"):
        raise FairfoldError(
            f"{type(estimator).__name__}.fit takes no `sample_weight`. Remove `class_weights` from "
            "the study, or use another classifier."
        )
    return "sample_weight"
