"""Stacking for whole graphs: other learners predict out of fold, and a pool learns to weigh them.

With a template, a second pool also gets the labels of each graph's nearest training graphs. Each
endpoint has pools of its own.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from fairfold.bundle import Array, Bundle, Json
from fairfold.core.branches import HELD_OUT_STEP
from fairfold.core.endpoints import EVERY_KIND, ByEndpoint, Problem, constant_endpoints
from fairfold.core.learner import Fit, Fold, Inputs, Learner, Point, Step
from fairfold.core.members import Member
from fairfold.core.stable_ids import stable_id
from fairfold.data.algorithms.wl_features import Subtrees
from fairfold.data.algorithms.wl_kernel import Similarity, in_blocks
from fairfold.data.features import GraphData
from fairfold.data.labels import TargetKind
from fairfold.learners.stacking import members
from fairfold.learners.stacking.learner import PROBABILITIES
from fairfold.learners.stacking.nearest import aggregates, nearest
from fairfold.learners.stacking.pool import Pool
from fairfold.learners.stacking.relations import one_hot
from fairfold.learners.stacking.templates import NONE

_SCORES = "opinions"
"""The name under which the members' scores are stored: log-probabilities, or numbers."""
_SMOOTHING = 0.01
"""Added to every probability, so that no member can rule a class out by itself."""


@stable_id("ensemble")
class Ensemble(Learner[GraphData, Bundle]):
    """A weighted pool of other learners. Its fit already predicts every graph of the data set."""

    deterministic = True
    target_kinds = EVERY_KIND
    weighs_classes = True

    def __init__(self, parts: Sequence[Member]) -> None:
        self._members = parts
        self._step_names = [f"member {number}" for number in range(1, len(parts) + 1)]

    def needs(self, point: Point) -> Point:
        return {} if point["template"] == NONE else {"height": point["height"]}

    def prepare(self, data: GraphData, needs: Point) -> Bundle:
        return Similarity.of(data, needs["height"], True).to_bundle() if needs else Bundle()

    def steps(self, point: Point, seed: int) -> Sequence[Step]:
        folds = point["inner_folds"]
        own = (
            Step(name, members.hold_out, {"member": member, "folds": folds}, alone=True)
            for name, member in zip(self._step_names, self._members, strict=True)
        )
        return [*own, Step(HELD_OUT_STEP, gather, {"names": self._step_names})]

    def fit_group(
        self, inputs: Inputs[GraphData], fold: Fold, points: Sequence[Point], seed: int
    ) -> Iterator[Fit[Bundle]]:
        about = inputs.steps[HELD_OUT_STEP].meta["about"]
        for point in points:
            model = self.fit(inputs, fold, point, seed)
            pooled = [part["weights"] for part in ByEndpoint.load(model, dict)]
            weights = np.mean(pooled, axis=0).round(3).tolist() if pooled else []
            report = {f"weight_{number}": weight for number, weight in enumerate(weights, 1)}
            yield Fit(point, model, Bundle(meta=report | about | constant_endpoints(fold)))

    def fit(self, inputs: Inputs[GraphData], fold: Fold, point: Point, seed: int) -> Bundle:
        fit = partial(self._fit_part, inputs, fold.train.labels.kind, point, len(fold.train.units))
        parts = ByEndpoint.fit(fold, fit, standardise=False).save(dict)
        arrays, held_out = dict(parts.arrays), [inputs.steps[name] for name in self._step_names]
        if point["template"] != NONE:
            known = Similarity.from_bundle(inputs.prepared).subtrees.take(fold.train.units)
            arrays |= known.to_bundle().nested("known")
        for number, step in enumerate(held_out):
            arrays |= step.nested(f"member-{number}")
        meta = {"template": point["template"], "members": [step.meta for step in held_out]}
        return Bundle(arrays, {**parts.meta, **meta})

    def predict(self, model: Bundle, inputs: Inputs[GraphData], units: Array) -> Array:
        parts = ByEndpoint.load(model, dict)
        return parts.predict(len(units), lambda part: np.asarray(part[PROBABILITIES][units]))

    def predict_unseen(self, model: Bundle, inputs: Inputs[GraphData], units: Array) -> Array:
        predictions, parts = [], ByEndpoint.load(model, dict)
        for number, member in enumerate(self._members):
            held_out = Bundle(model.part(f"member-{number}"), model.meta["members"][number])
            predictions.append(members.predict_unseen(member, held_out, inputs.data, units))
        all_scores = _scores(predictions, parts.kind)

        def predict(part: Json) -> Array:
            scores = all_scores[:, :, part["endpoint"]] if "endpoint" in part else all_scores
            if (template := model.meta["template"]) != NONE:
                similarity, count = Similarity.from_bundle(inputs.prepared), int(part["neighbours"])
                known = Subtrees.from_bundle(Bundle(model.part("known")))
                known = known.take(part["rows"]) if "rows" in part else known
                blocks = (similarity.to_others(block, known) for block in in_blocks(units))
                neighbours = np.vstack([nearest(block, count) for block in blocks])
                scores = np.hstack((scores, aggregates(template, neighbours, part["shown"])))
            return _pooled(Pool(part["weights"], part["biases"]), scores, parts.kind)

        return parts.predict(len(units), predict)

    def save(self, model: Bundle) -> Bundle | None:
        return None if any(member["model"] is None for member in model.meta["members"]) else model

    def load(self, saved: Bundle) -> Bundle:
        return saved

    def _fit_part(
        self, inputs: Inputs[GraphData], kind: TargetKind, point: Point, size: int, problem: Problem
    ) -> Json:
        """Fit the pool of one problem, and return its arrays. The training part has this `size`."""
        scores, part = inputs.steps[HELD_OUT_STEP].arrays[_SCORES], Json()
        if kind is not TargetKind.CLASSIFICATION:
            scores = scores[:, :, problem.endpoint]
            part = {"endpoint": np.array(problem.endpoint), "rows": np.arange(size)[problem.rows]}
        pool = self._pool(scores, problem, point["penalty"])
        if point["template"] != NONE:
            if not point["known_labels"]:
                shown = _pooled(pool, scores[problem.units], kind)
            elif problem.classes:
                shown = one_hot(problem.targets, problem.classes)
            else:
                shown = problem.targets[:, None]
            similarity = Similarity.from_bundle(inputs.prepared)
            neighbours = _nearest_training_graphs(similarity, problem.units, point["neighbours"])
            scores = np.hstack((scores, aggregates(point["template"], neighbours, shown)))
            pool = self._pool(scores, problem, point["penalty"])
            part |= {"shown": shown, "neighbours": np.array(neighbours.shape[1])}
        return {**part, **vars(pool), PROBABILITIES: _pooled(pool, scores, kind)}

    def _pool(self, scores: Array, problem: Problem, penalty: float) -> Pool:
        """Fit a pool, whose prior gives the members equal weights and the neighbours none."""
        prior = (np.arange(scores.shape[1]) < len(self._members)) / len(self._members)
        unfitted, units, targets = (
            Pool(prior, np.zeros(scores.shape[2])),
            problem.units,
            problem.targets,
        )
        if np.isnan(scores).any():
            return unfitted
        if not problem.classes:
            return Pool.fit_numbers(scores[units], targets, prior, penalty)
        # Out of fold no member knows the class of its only graph, which would discredit them all.
        if not len(usable := np.flatnonzero(np.bincount(targets)[targets] > 1)):
            return unfitted
        weights = None if problem.weights is None else problem.weights[usable]
        return Pool.fit(scores[units[usable]], targets[usable], weights, prior, penalty)


@stable_id("gather-step")
def gather(inputs: Inputs[GraphData], fold: Fold, names: Sequence[str]) -> Bundle:
    """Collect the members' scores for every graph, and the points that they chose."""
    steps = [inputs.steps[name] for name in names]
    about: Json = {}
    for number, step in enumerate(steps, 1):
        chosen = ", ".join(f"{key}: {value}" for key, value in sorted(step.meta["point"].items()))
        has_diverged = np.isnan(step.arrays[PROBABILITIES]).any()
        about[f"member_{number}"] = f"{chosen} (diverged)" if has_diverged else chosen
    about["member_seconds"] = round(sum(step.meta["seconds"] for step in steps), 4)
    scores = _scores([step.arrays[PROBABILITIES] for step in steps], fold.train.labels.kind)
    return Bundle({_SCORES: scores}, {"about": about})


def _scores(predictions: Sequence[Array], kind: TargetKind) -> Array:
    """Return what is pooled, by graph, member, endpoint if there are any, and class."""
    stacked = np.stack(predictions, axis=1)
    if kind is TargetKind.REGRESSION:
        return stacked[..., None]
    if kind is TargetKind.MULTILABEL:
        stacked = np.stack((1 - stacked, stacked), axis=-1)
    return np.asarray(np.log(stacked + _SMOOTHING))


def _pooled(pool: Pool, scores: Array, kind: TargetKind) -> Array:
    return pool.scores(scores) if kind is TargetKind.REGRESSION else pool.probabilities(scores)


def _nearest_training_graphs(similarity: Similarity, train: Array, count: int) -> Array:
    """Return the nearest to every graph, as positions in `train`. None is its own neighbour."""
    graphs = np.arange(len(similarity.subtrees))
    positions = np.full(len(graphs), -1)
    positions[train] = np.arange(len(train))

    def nearest_to(block: Array) -> Array:
        others, in_train = similarity.between(block, train), positions[block] >= 0
        others[in_train, positions[block[in_train]]] = -1
        return nearest(others, min(count, len(train) - 1))

    return np.vstack([nearest_to(block) for block in in_blocks(graphs)])
