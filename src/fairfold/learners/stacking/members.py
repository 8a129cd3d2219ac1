"""A member of an ensemble on one fold. It is known only through the interface of all learners."""

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from fairfold.bundle import Array, Bundle
from fairfold.clock import clock
from fairfold.core.copying import own_copy
from fairfold.core.fitting import shaped
from fairfold.core.learner import Fold, Inputs, Labelled, Learner, Point, Stored
from fairfold.core.members import Member
from fairfold.core.registry import TASKS, load_learner, load_task
from fairfold.core.scoring import METRICS, Metric
from fairfold.core.search import GridSearch
from fairfold.core.stable_ids import stable_id
from fairfold.core.steps import take_steps
from fairfold.data.features import GraphData
from fairfold.errors import FairfoldError
from fairfold.import_path import ImportPath
from fairfold.learners.stacking.inner_folds import assign_folds
from fairfold.learners.stacking.learner import PROBABILITIES


@stable_id("member-step")
def hold_out(inputs: Inputs[GraphData], fold: Fold, member: Member, folds: int) -> Bundle:
    """Select and fit a member, and predict each graph by a model that did not train on it.

    This is a step. The training graphs are predicted out of fold, on so many inner `folds`.
    """
    started, run = clock.now(), _MemberRun(member, inputs)
    if fold.weights and not run.learner.weighs_classes:
        raise FairfoldError(f"{run.name} cannot weigh classes. Run it without `class_weights`.")
    if (kind := fold.train.labels.kind) not in run.learner.target_kinds:
        raise FairfoldError(f"{run.name} cannot learn {kind} targets.")
    point = run.select(fold)
    given, train = run.inputs_for(point), fold.train
    model = run.fit(given, fold, point)
    probabilities = np.empty((len(inputs.data.graphs), len(fold.classes)))
    others = np.delete(np.arange(len(probabilities)), train.units)
    probabilities[others] = run.predict(model, given, others, fold)
    saved = run.learner.save(model)

    parts = assign_folds(train.labels.strata(), None, folds, member.seed)
    for part in np.unique(parts):
        rest, held = np.flatnonzero(parts != part), train.units[parts == part]
        inner = replace(fold, train=Labelled(train.units[rest], train.labels.take(rest)))
        probabilities[held] = run.predict(run.fit(given, inner, point), given, held, fold)
    if not np.isfinite(probabilities).all():
        probabilities.fill(np.nan)  # So the ensemble has diverged too.
    return Bundle(
        {PROBABILITIES: probabilities, **(saved or Bundle()).nested("model")},
        {"point": point, "model": saved and saved.meta, "seconds": clock.now() - started},
    )


def predict_unseen(member: Member, held_out: Bundle, data: GraphData, units: Array) -> Array:
    """Predict new graphs by the model that `hold_out` saved."""
    learner = load_learner(member.learner)
    model = learner.load(Bundle(held_out.part("model"), held_out.meta["model"]))
    inputs = Inputs(data, learner.prepare(data, learner.needs(held_out.meta["point"])))
    return np.asarray(learner.predict_unseen(model, inputs, units))


class _Trial(NamedTuple):
    point: Point
    validation: float | None


@dataclass(frozen=True)
class _MemberRun:
    member: Member
    inputs: Inputs[GraphData]

    @cached_property
    def learner(self) -> Learner[GraphData, Any]:
        return load_learner(self.member.learner)

    @cached_property
    def stored(self) -> Stored | None:
        return self.inputs.stored(self.member.learner) if self.inputs.stored else None

    @cached_property
    def metric(self) -> Metric:
        """The metric that selects. The task loads a user's, whose code is in the key by itself."""
        name = self.member.metric
        return METRICS.get(name) or load_task(TASKS["graphs"]).metric(name)

    @property
    def name(self) -> str:
        return f"the member {ImportPath.parse(self.member.learner).portable.partition('[')[0]}"

    def select(self, fold: Fold) -> Point:
        """Return the point that a cell of its own would select, or the last if all diverge."""
        points = [dict(ChainMap(*settings)) for settings in product(*self.member.axes)]
        if len(points) == 1:
            return points[0]
        search = GridSearch[_Trial](points)
        trials = self._evaluate(fold, points)
        winner = search.winner(trials)
        return trials[-1 if winner is None else winner].point

    def inputs_for(self, point: Point) -> Inputs[GraphData]:
        needs, data = self.learner.needs(point), self.inputs.data
        prepared = self.stored.prepared(needs) if self.stored else self.learner.prepare(data, needs)
        return replace(self.inputs, prepared=prepared, steps={}, metric=self.metric.turned)

    def fit(self, inputs: Inputs[GraphData], fold: Fold, point: Point) -> Any:
        steps = take_steps(self.learner.steps(point, self.member.seed), inputs, fold)
        inputs = own_copy(self.learner, replace(inputs, steps=steps))
        fold, point = own_copy(self.learner, (fold, point))
        [fit] = self.learner.fit_group(inputs, fold, [point], self.member.seed)
        return fit.model

    def predict(self, model: Any, inputs: Inputs[GraphData], units: Array, fold: Fold) -> Array:
        found = self.learner.predict(model, own_copy(self.learner, inputs), units.copy())
        return shaped(self.learner, found, len(units), fold)

    def _evaluate(self, fold: Fold, points: Sequence[Point]) -> list[_Trial]:
        if self.stored:
            predictions = self.stored.validated(fold, points, self.member.seed)
        else:
            predictions = [self._predict_validation(fold, point) for point in points]
        metric, truth = self.metric, fold.validation.labels
        return [
            _Trial(
                point,
                metric.sign * metric(truth, predicted) if np.isfinite(predicted).all() else None,
            )
            for point, predicted in zip(points, predictions, strict=True)
        ]

    def _predict_validation(self, fold: Fold, point: Point) -> Array:
        inputs = self.inputs_for(point)
        return self.predict(self.fit(inputs, fold, point), inputs, fold.validation.units, fold)
