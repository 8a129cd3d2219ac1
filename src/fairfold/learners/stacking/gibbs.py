"""The dependency network in the protocol."""

from fairfold.bundle import Bundle
from fairfold.data.network import Network
from fairfold.learners.stacking import templates
from fairfold.learners.stacking.dependency import Chain, DependencyNetwork
from fairfold.learners.stacking.learner import Transductive, check_template
from fairfold.learners.stacking.nodes import node_problem
from fairfold.protocol.learner import Fold, Inputs, Point


class GibbsLearner(Transductive):
    def needs(self, point: Point) -> Point:
        return {"template": point["template"]}

    def prepare(self, data: Network, needs: Point) -> Bundle:
        check_template(data, needs["template"])
        return Bundle()

    def fit(self, inputs: Inputs[Network], fold: Fold, point: Point, seed: int) -> Bundle:
        problem = node_problem(inputs.data, fold, point)
        instances, known = problem.instances, problem.known
        model = DependencyNetwork.fit(
            problem.base, instances, known, templates.parse(point["template"])
        )
        chain = Chain(point["sweeps"], point["burn_in"], point["start"], seed)
        clamped = known if point["known_labels"] else None
        beliefs = model.infer(instances, model.sampler(instances), chain, clamped)
        weights = model.local.save().nested("local") | model.conditional.save().nested(
            "conditional"
        )
        return Bundle({"beliefs": beliefs, **weights})
