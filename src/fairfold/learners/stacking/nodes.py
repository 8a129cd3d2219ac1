"""Collective classification of nodes, with a scikit-learn classifier as the base."""

from typing import Any

from fairfold.bundle import Array, Bundle
from fairfold.core.learner import Fold, Inputs, Point
from fairfold.core.stable_ids import stable_id
from fairfold.data.network import Network
from fairfold.data.scaling import Scaling, scaled
from fairfold.errors import FairfoldError
from fairfold.learners.stacking.base import Classifier
from fairfold.learners.stacking.ceiling import Ceiling, CeilingModel
from fairfold.learners.stacking.learner import (
    Levels,
    Model,
    Problem,
    Stacked,
    features_of,
    relations_of,
)
from fairfold.learners.stacking.stack import Instances


def node_problem(network: Network, fold: Fold, point: Point) -> Problem:
    """Return a fold's data, scaled on its training nodes, with the base learner of `point`."""
    # scikit-learn is slow to import, and a job whose steps are stored does without it.
    from fairfold.learners.stacking.named import named_base

    base = named_base(
        point.get("base", "LogisticRegression"), point["C"], fold.classes, fold.weights
    )
    return Problem.of(base, network, scaled(features_of(network), fold.train.units), fold)


@stable_id("node-level-step")
def _take_step(inputs: Inputs[Network], fold: Fold, base: Point, **settings: Any) -> Bundle:
    try:
        return node_problem(inputs.data, fold, base).take_step([*inputs.steps.values()], **settings)
    except ValueError as error:  # How scikit-learn refuses a setting, or data that it cannot take.
        raise FairfoldError(f"{base['base']} could not be fitted: {error}") from None


def scaling_of(network: Network, fold: Fold) -> dict[str, Array]:
    """Return the scaling fitted on the fold's training nodes, as arrays for a saved model."""
    return Bundle(vars(Scaling.fit(features_of(network)[fold.train.units]))).nested("scaling")


def unseen_instances(network: Network, model: Bundle) -> Instances:
    """Return the instances of another network, scaled as the training nodes of `model` were."""
    features = Scaling(**model.part("scaling")).apply(features_of(network))
    return Instances(features, relations_of(network))


class _OnNodes(Levels[Model]):
    """Levels whose base learner is a scikit-learn classifier of nodes."""

    base_parameters = ("base", "C")
    take_step = _take_step
    weighs_classes = True

    def problem(self, network: Network, fold: Fold, point: Point) -> Problem:
        return node_problem(network, fold, point)


@stable_id("stacked-nodes")
class StackedNodes(_OnNodes[Bundle], Stacked):
    """The local model or a stack, for node classification."""

    def fit(self, inputs: Inputs[Network], fold: Fold, point: Point, seed: int) -> Bundle:
        model = super().fit(inputs, fold, point, seed)
        return Bundle({**model.arrays, **scaling_of(inputs.data, fold)}, model.meta)

    def keeps_model(self, point: Point) -> bool:
        from fairfold.learners.stacking.named import is_storable

        return is_storable(point["base"])

    def instances(self, network: Network, model: Bundle) -> Instances:
        return unseen_instances(network, model)

    def classifier(self, saved: Bundle) -> Classifier:
        from fairfold.learners.stacking.estimators import Linear

        if not saved.arrays:
            raise FairfoldError("only a stack whose `base` is LogisticRegression can be exported.")
        return Linear(**saved.arrays)


@stable_id("node-ceiling")
class NodeCeiling(_OnNodes[CeilingModel], Ceiling):
    """The ceiling for node classification."""
