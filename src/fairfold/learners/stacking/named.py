"""The base classifier that a study names."""

from collections.abc import Sequence
from typing import Any

from sklearn import linear_model
from sklearn.base import is_classifier
from sklearn.utils import all_estimators

from fairfold.core.importing import resolve
from fairfold.errors import FairfoldError, unknown
from fairfold.learners.stacking import calls
from fairfold.learners.stacking.estimators import Estimator


def named_base(
    call: str, c: float, classes: Sequence[str], weights: Sequence[float] | None = None
) -> Estimator:
    """Build the base learner that `call` describes, such as `SVC(kernel='linear')`.

    The grid's `C`, given as `c`, goes to a scikit-learn class that has that parameter, unless the
    call sets it. Any `random_state` that is unset becomes 0. `weights` are the weights of the
    `classes`.
    """
    name, arguments = calls.parse(call)
    estimator = _instantiate(call)
    if not hasattr(estimator, "__sklearn_tags__") or not is_classifier(estimator):
        raise FairfoldError(f"the base {call} is not a scikit-learn classifier.")
    own = estimator.get_params()
    defaults: dict[str, Any] = {
        key: 0 for key, value in own.items() if key.endswith("random_state") and value is None
    }
    if "C" in own and ":" not in name:
        defaults["C"] = c
    elif name == "LogisticRegression":
        raise FairfoldError(
            "LogisticRegression has no `C` in this version of scikit-learn, so the grid's `C` "
            "would have no effect. Install a version in the range that fairfold requires."
        )
    if name == "LogisticRegression":
        defaults["max_iter"] = 1000
    estimator.set_params(**{k: v for k, v in defaults.items() if k not in arguments})
    if weights:
        if own.get("class_weight", "none") is not None:
            raise FairfoldError(f"the base {call} has no `class_weight` left for `class_weights`.")
        estimator.set_params(class_weight=dict(zip(classes, weights, strict=True)))
    try:
        return Estimator.of(estimator, classes)
    except ValueError as error:
        raise FairfoldError(f"the base {call}: {error}") from None


def ignores_c(call: str) -> bool:
    """Return whether the grid's `C` has no effect on the classifier that `call` describes."""
    name, arguments = calls.parse(call)
    if ":" in name or "C" in arguments or arguments.get("penalty", "l2") is None:
        return True
    return "C" not in _instantiate(call).get_params()


def is_storable(call: str) -> bool:
    """Return whether the classifier that `call` describes can be saved as arrays."""
    return Estimator(_instantiate(call)).storable


def _instantiate(call: str) -> Any:
    name, arguments = calls.parse(call)
    try:
        return _constructor(name)(**arguments)
    except TypeError as error:
        raise FairfoldError(f"the base {call}: {error}.") from None


def _constructor(name: str) -> Any:
    """Return the callable for an import path, or for the name of a scikit-learn classifier."""
    if ":" in name:
        return resolve(name)
    if name in linear_model.__all__:  # It spares importing the rest of scikit-learn.
        return getattr(linear_model, name)
    known = dict(all_estimators("classifier"))
    if name not in known:
        raise FairfoldError(unknown("base classifier", name, known))
    return known[name]
