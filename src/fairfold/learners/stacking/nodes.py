"""Collective classification of nodes, with a scikit-learn classifier as the base."""

from typing import Any

from fairfold.bundle import Bundle
from fairfold.data.network import Network
from fairfold.errors import FairfoldError
from fairfold.learners.stacking.ceiling import Ceiling, Oracle
from fairfold.learners.stacking.learner import Levels, Model, Problem, Stacked, features_of
from fairfold.learners.stacking.scaling import scaled
from fairfold.protocol.learner import Fold, Inputs, Point


def node_problem(network: Network, fold: Fold, point: Point) -> Problem:
    # scikit-learn is slow to import, and a job whose steps are stored does without it.
    from fairfold.learners.stacking.named import named_base

    base = named_base(point.get("base", "LogisticRegression"), point["C"], fold.classes)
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
