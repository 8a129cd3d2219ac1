"""Collective classification of nodes, with a scikit-learn classifier as the base."""

from typing import Any

from sklearn import linear_model
from sklearn.base import is_classifier
from sklearn.utils import all_estimators

from fairfold.bundle import Bundle
from fairfold.data.network import Network
from fairfold.errors import FairfoldError, unknown
from fairfold.learners.stacking import calls
from fairfold.learners.stacking.ceiling import Ceiling, Oracle
from fairfold.learners.stacking.estimators import Estimator
from fairfold.learners.stacking.learner import Levels, Model, Problem, Stacked, features_of
from fairfold.learners.stacking.scaling import scaled
from fairfold.protocol.learner import Fold, Inputs, Point
from fairfold.protocol.registry import resolve


def node_problem(network: Network, fold: Fold, point: Point) -> Problem:
    base = _estimator(point.get("base", "LogisticRegression"), point["C"])
    return Problem.of(base, network, scaled(features_of(network), fold.train.units), fold)


def _take_step(inputs: Inputs[Network], fold: Fold, base: Point, **settings: Any) -> Bundle:
    try:
        return node_problem(inputs.data, fold, base).take_step([*inputs.steps.values()], **settings)
    except ValueError as error:  # How scikit-learn refuses a setting, or data that it cannot take.
        raise FairfoldError(f"{base['base']} could not be fitted: {error}") from None


class _OnNodes(Levels[Model]):
    base_parameters = ("base", "C")
    take_step = _take_step

    def problem(self, network: Network, fold: Fold, point: Point) -> Problem:
        return node_problem(network, fold, point)


class StackedNodes(_OnNodes[Bundle], Stacked):
    pass


class NodeCeiling(_OnNodes[Oracle], Ceiling):
    pass


def _estimator(call: str, c: float) -> Estimator:
    """The grid's `C` goes to a scikit-learn class that has one, unless the call sets it."""
    name, arguments = calls.parse(call)
    try:
        estimator = _constructor(name)(**arguments)
    except TypeError as error:
        raise FairfoldError(f"the base {call}: {error}.") from None
    if not hasattr(estimator, "__sklearn_tags__") or not is_classifier(estimator):
        raise FairfoldError(f"the base {call} is not a scikit-learn classifier.")
    own = estimator.get_params()
    defaults: dict[str, Any] = {
        key: 0 for key, value in own.items() if key.endswith("random_state") and value is None
    }
    defaults |= {"C": c} if "C" in own and ":" not in name else {}
    defaults |= {"max_iter": 1000} if name == "LogisticRegression" else {}
    return Estimator(
        estimator.set_params(**{k: v for k, v in defaults.items() if k not in arguments})
    )


def _constructor(name: str) -> Any:
    if ":" in name:
        return resolve(name)
    if name in linear_model.__all__:  # It spares importing the rest of scikit-learn.
        return getattr(linear_model, name)
    known = dict(all_estimators("classifier"))
    if name not in known:
        raise FairfoldError(unknown("base classifier", name, known))
    return known[name]
