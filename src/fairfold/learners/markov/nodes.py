"""Collective classification of a network's nodes by Markov logic, to set beside stacking.

Each feature that a node has is evidence for each class, and each type of link ties the classes at
its ends. The weights are learnt on the training nodes and the links among them.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from fairfold.bundle import Array, Bundle
from fairfold.data.logic.database import Database
from fairfold.data.logic.parser import parse_model
from fairfold.data.logic.theory import Theory
from fairfold.data.network import Network
from fairfold.data.ragged import owners_of
from fairfold.errors import FairfoldError
from fairfold.learners.markov.grounding import ground
from fairfold.learners.markov.learning import learn
from fairfold.learners.markov.points import infer, report_of, settings_of, worded
from fairfold.protocol.learner import Fit, Fold, Inputs, Learner, Point

_MODEL = """
Node(node)
Has(node, feature)
Link(type, node, node)
Class(node, class!)

Class(x, +c)
Has(x, +f) => Class(x, +c)
Link(+t, x, y) ^ Class(x, +c) => Class(y, +d)
"""


class MarkovNodes(Learner[Network, Bundle]):
    """A fit has already predicted the rest of the network, given the training nodes' labels."""

    def prepare(self, data: Network, needs: Point) -> Bundle:
        if (data.feature_values != 1).any():
            raise FairfoldError("Markov logic needs features that are 0 or 1, and these are not.")
        return Bundle()

    def group(self, points: Sequence[Point]) -> Iterable[Sequence[Point]]:
        return [points]

    def fit(self, inputs: Inputs[Network], fold: Fold, point: Point, seed: int) -> Bundle:
        return next(self.fit_group(inputs, fold, [point], seed)).model

    def fit_group(
        self, inputs: Inputs[Network], fold: Fold, points: Sequence[Point], seed: int
    ) -> Iterator[Fit[Bundle]]:
        data, classes = inputs.data, len(fold.classes)
        model = parse_model(f"class = {{0, ..., {classes - 1}}}{_MODEL}", "the model of nodes")
        known = _database(data, fold.train.units, fold)
        theory = Theory.of(model, [known], unit_clauses=False, learning=True)
        features, seen = len(theory.weights), theory.world(known)
        training = ground(seen, theory.families(seen), features, targets=["Class"])

        world = theory.world(_database(data, np.arange(len(data)), fold))
        rest = ground(world, theory.families(world), features, open_world=["Class"])
        nodes, codes = (
            np.array(world.domains[kind], dtype=np.int64)[column]
            for kind, column in zip(("node", "class"), rest.atoms["Class"].constants.T, strict=True)
        )
        for point in points:
            learnt = learn([training], settings_of(point), theory.weights, seed=seed)
            beliefs = np.zeros((len(data), classes))
            beliefs[fold.train.units, fold.train.labels.codes] = 1
            beliefs[nodes, codes] = infer(rest, learnt.weights, point, seed)
            fitted = Bundle({"beliefs": beliefs, "weights": learnt.weights})
            yield Fit(point, fitted, report_of(learnt, worded(learnt.advice)))

    def predict(self, model: Bundle, inputs: Inputs[Network], units: Array) -> Array:
        return model.arrays["beliefs"][units]

    def save(self, model: Bundle) -> Bundle:
        return model

    def load(self, saved: Bundle) -> Bundle:
        return saved


def _database(data: Network, nodes: Array, fold: Fold) -> Database:
    """What there is to say of these nodes. Constants are numbers."""
    has = np.column_stack((owners_of(data.feature_offsets), data.feature_columns))
    rows = {
        "Node": nodes[:, None],
        "Has": has[np.isin(has[:, 0], nodes)],
        "Link": data.links[np.isin(data.links[:, 1:], nodes).all(axis=1)],
        "Class": np.column_stack((fold.train.units, fold.train.labels.codes)),
    }
    return Database.of(
        "the network", ((name, *row) for name in rows for row in rows[name].tolist())
    )
