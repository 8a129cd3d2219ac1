"""Checks of what the protocol relies on in a learner. Each failure suggests a likely cause."""

import io
import json
import random
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from fairfold.bundle import Array, Bundle, Json
from fairfold.contract.samples import Sample, generated
from fairfold.contract.shuffling import with_shuffled_nodes
from fairfold.core.copying import own_copy
from fairfold.core.epochs import watches_metric
from fairfold.core.learner import Fold, Inputs, Learner, Point
from fairfold.core.steps import take_steps
from fairfold.core.user_guard import guarded
from fairfold.data.labels import Labels, TargetKind, Values

_TOLERANCE = 1e-4
"""Sums of 32-bit numbers depend a little on their order."""
_SEED = 7
_FAR = 30
"""So many standard deviations from the training labels, predictions are in other units."""


class ContractError(Exception):
    """The learner has failed a check."""


class NotApplicableError(Exception):
    """A check does not apply to the learner."""


def features_for(task: str, point: Point) -> str | None:
    """Return the features of a point's generated data. The default ones have fractions."""
    return "labels" if task == "graphs" and point.get("integer_features") else None


class Subject:
    """A learner under test, at one grid point, on a sample or else on its task's generated data.

    As in a real training, a user's learner gets copies of its arguments, and runs under the guard.
    """

    def __init__(
        self, learner: Learner[Any, Any], task: str, point: Point, sample: Sample | None = None
    ) -> None:
        self.learner, self.task, self.point = learner, task, point
        sample = sample or generated(task, features_for(task, point))
        self.data, self.labels, self.fold, self.test, self.metric = sample

    def inputs(self, data: Any) -> Inputs[Any]:
        with guarded():
            arguments = own_copy(self.learner, (data, self.learner.needs(self.point)))
            return Inputs(data, self.learner.prepare(*arguments))

    def fit(self, fold: Fold | None = None, point: Point | None = None) -> Any:
        """Return a new model, by default for the subject's own fold and point."""
        given = self._for_fitting(fold or self.fold, self.point if point is None else point)
        with guarded():
            return self.learner.fit(*given, _SEED)

    def report(self) -> Json:
        """Fit as model selection does, and return what the learner reports."""
        inputs, fold, point = self._for_fitting(self.fold, self.point)
        with guarded():
            [fit] = self.learner.fit_group(inputs, fold, [point], _SEED)
        return dict(fit.report.meta)

    def _for_fitting(self, fold: Fold, point: Point) -> tuple[Inputs[Any], Fold, Point]:
        metric = self.metric if watches_metric(point, self.labels.kind) else None
        inputs, fold, point = own_copy(self.learner, (self.inputs(self.data), fold, point))
        with guarded():
            steps = take_steps(self.learner.steps(point, _SEED), inputs, fold)
        return replace(inputs, steps=steps, metric=metric), fold, point

    def predict(self, model: Any, units: Array | None = None, data: Any = None) -> Array:
        """Return the model's predictions, by default for the test units of the sample."""
        inputs = self._own_inputs if data is None else self.inputs(data)
        arguments = own_copy(self.learner, (inputs, self.test if units is None else units))
        with guarded():
            return np.asarray(self.learner.predict(model, *arguments))

    def compare(self, one: Array, other: Array, advice: str, tolerance: float = _TOLERANCE) -> None:
        """Raise an error if two predictions differ. Numbers count in their labels' deviations."""
        is_number, gaps = self.labels.kind is TargetKind.REGRESSION, np.abs(one - other)
        if not (gaps <= tolerance * (_moments(self.fold)[1] if is_number else 1)).all():
            what = "prediction" if is_number else "probability"
            raise ContractError(f"a {what} changed by {gaps.max():.2g}. {advice}")

    @cached_property
    def model(self) -> Any:
        return self.fit()

    @cached_property
    def _own_inputs(self) -> Inputs[Any]:
        return self.inputs(self.data)


def gives_probabilities(subject: Subject) -> None:
    """Check that the predictions have the right shape, and that each row is a distribution."""
    found = _shaped_predictions(subject)
    if not ((found >= 0).all() and np.allclose(found.sum(axis=1), 1, atol=_TOLERANCE)):
        raise ContractError("a row is negative, is NaN, or does not add up to 1.")


def gives_a_probability_for_each_endpoint(subject: Subject) -> None:
    """Check that the predictions have the right shape, and lie from 0 to 1."""
    found = _shaped_predictions(subject)
    if not ((found >= 0) & (found <= 1)).all():
        raise ContractError("a prediction is NaN, below 0 or above 1. Is it a logit?")


def gives_numbers_in_the_units_of_the_labels(subject: Subject) -> None:
    """Check that the predictions have the right shape, are finite, and lie near the labels."""
    found, (means, deviations) = _shaped_predictions(subject), _moments(subject.fold)
    if not np.isfinite(found).all():
        raise ContractError("a prediction is NaN or infinite. Does it skip the missing labels?")
    medians = np.median(found, axis=0)
    for column in np.flatnonzero(np.abs(medians - means) > _FAR * deviations):
        raise ContractError(
            f"it predicts about {medians[column]:.3g} for labels of about {means[column]:.3g}. "
            "Does it scale the labels, and not scale its predictions back?"
        )


def _shaped_predictions(subject: Subject) -> Array:
    found = subject.predict(subject.model)
    expected = len(subject.labels.take(subject.test).codes), len(subject.fold.classes)
    if found.shape != expected:
        raise ContractError(f"it gave the shape {found.shape}, and not {expected}.")
    return found


def _moments(fold: Fold) -> tuple[Array, Array]:
    """Return each endpoint's mean and deviation in training, with NaN and 1 where it has none."""
    values = np.ma.masked_invalid(cast(Values, fold.train.labels).values)
    deviations = np.where(np.ma.ptp(values, axis=0).filled(0), values.std(axis=0), 1)
    return values.mean(axis=0).filled(np.nan), deviations


def predicts_deterministically(subject: Subject) -> None:
    """Check that predicting twice with one model gives the same predictions."""
    advice = "Is dropout on? `F.dropout` needs `training=self.training`."
    subject.compare(subject.predict(subject.model), subject.predict(subject.model), advice, 0)


def same_seed_gives_the_same_result(subject: Subject) -> None:
    """Check that training twice with one seed gives the same predictions."""
    first = subject.predict(subject.model)
    random.seed()
    np.random.seed()
    advice = "Does it draw from a generator that the seed does not set, or keep state between fits?"
    subject.compare(first, subject.predict(subject.fit()), advice, 0)


def ignores_batch_composition(subject: Subject) -> None:
    """Check that a unit gets the same predictions alone as in a batch."""
    alone = [subject.predict(subject.model, unit) for unit in subject.test[:, None]]
    advice = "Does it normalise or pool over the whole batch, and not graph by graph?"
    subject.compare(subject.predict(subject.model), np.concatenate(alone), advice)


def ignores_node_order(subject: Subject) -> None:
    """Check that permuting the nodes of a graph does not change its prediction."""
    if subject.task != "graphs":
        raise NotApplicableError("it is for whole graphs.")
    if subject.learner.reads_node_order:
        raise NotApplicableError("the method is defined by that order.")
    shuffled = subject.predict(subject.model, data=with_shuffled_nodes(subject.data))
    advice = "Does it use a node's position, or break ties by it?"
    subject.compare(subject.predict(subject.model), shuffled, advice)


def refits_without_the_validation_labels(subject: Subject) -> None:
    """Check that at the point from `without_validation`, the validation labels decide nothing.

    The validation units are then among the training units, and would favour an overfitted model.
    """
    learner, fold = subject.learner, subject.fold
    is_inherited = type(learner).without_validation is Learner.without_validation
    point = None if is_inherited else learner.without_validation(subject.point, subject.report())
    if point is None:
        raise NotApplicableError("it keeps the validation items apart.")
    falsified = replace(fold.validation, labels=_falsified(fold.validation.labels))
    one, again, other = (
        subject.predict(subject.fit(replace(fold, validation=validation), point))
        for validation in (fold.validation, fold.validation, falsified)
    )
    if not np.array_equal(one, again):
        raise NotApplicableError("two fits differ even with the same labels.")
    advice = "Does it stop or tune by `fold.validation`? Then `without_validation` must give None."
    subject.compare(one, other, advice, 0)


def _falsified(labels: Labels) -> Labels:
    """Return other labels of the same kind: the next class, or each value's mirror image."""
    if not isinstance(labels, Values):
        return replace(labels, codes=(labels.codes + 1) % len(labels.classes))
    return replace(labels, values=1 - labels.values)


def saves_and_loads(subject: Subject) -> None:
    """Check that a model predicts the same after it is saved and loaded."""
    if (saved := subject.learner.save(subject.model)) is None:
        raise NotApplicableError("it keeps no models, and so cannot be exported.")
    try:
        stored = Bundle(
            {name: _round_trip(array) for name, array in saved.arrays.items()},
            json.loads(json.dumps(dict(saved.meta))),
        )
    except (TypeError, ValueError) as error:
        raise ContractError(f"only numeric arrays and JSON can be saved: {error}.") from None
    loaded = subject.predict(subject.learner.load(stored))
    advice = "Is something that it learns not saved? A module needs it as a parameter or a buffer."
    subject.compare(subject.predict(subject.model), loaded, advice)


def _round_trip(array: Array) -> Array:
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return np.asarray(np.load(io.BytesIO(file.getvalue())))


_OF_THE_PREDICTIONS = {
    TargetKind.CLASSIFICATION: gives_probabilities,
    TargetKind.REGRESSION: gives_numbers_in_the_units_of_the_labels,
    TargetKind.MULTILABEL: gives_a_probability_for_each_endpoint,
}

PREREQUISITES = [*_OF_THE_PREDICTIONS.values(), predicts_deterministically]
"""If one of these checks fails, the results of the others mean nothing."""


def checks_for(kind: TargetKind) -> list[Callable[[Subject], None]]:
    """Return the checks of a learner on one kind of target, in order."""
    return [
        _OF_THE_PREDICTIONS[kind],
        predicts_deterministically,
        same_seed_gives_the_same_result,
        ignores_batch_composition,
        ignores_node_order,
        refits_without_the_validation_labels,
        saves_and_loads,
    ]
