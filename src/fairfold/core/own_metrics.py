"""A user's function as a metric.

It is called as scikit-learn's are, with the true labels and then the predictions.
"""

import inspect
import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from fairfold.bundle import Array
from fairfold.code_digest.digests import code_digest
from fairfold.code_digest.syntax import digest_text
from fairfold.core.importing import resolve
from fairfold.core.scoring import Metric, is_own_metric
from fairfold.core.user_guard import guarded
from fairfold.data.binary_classes import positive_code
from fairfold.data.labels import Labels, TargetKind
from fairfold.errors import FairfoldError
from fairfold.import_path import ImportPath

_EXAMPLE_SIZE = 1000
_TRUE = re.compile(r"true|truth|gold|reference|measured|(^|_)gt$")
_PREDICTED = re.compile(r"pred|prob|score|logit|output|estimate|(^y|_)hat$")
_LABELS = re.compile(r"target|label")


def load_own_metric(import_path: str) -> Metric:
    """Import a user's function, and return it as a metric for every kind of target.

    The function may have the attributes `higher_is_better`, `least` and `most`.
    """
    function, name = resolve(import_path), ImportPath.parse(import_path).name
    if not callable(function):
        raise FairfoldError(f"the metric {name} is not a function.")
    _check_order(function, name)
    formula = partial(_score, function, name)
    higher = getattr(function, "higher_is_better", None)
    return Metric(
        formula,
        name.replace("_", " "),
        tuple(TargetKind),
        float(getattr(function, "least", -math.inf)),
        float(getattr(function, "most", math.inf)),
        _rewards_right_predictions(formula, name) if higher is None else bool(higher),
        needs_variety=True,
        is_one_sided=True,
    )


def metric_identity(reference: str) -> str:
    """Return what a key holds of a metric: its name, and for a user's the digest of its code."""
    if not is_own_metric(reference):
        return reference
    return (
        f"{ImportPath.parse(reference).portable} {digest_text(repr(code_digest(reference).parts))}"
    )


def _check_order(function: Callable[..., Any], name: str) -> None:
    """Raise an error if the names of a function's parameters put the predictions first."""
    try:
        first, second, *_ = inspect.signature(function).parameters
    except (TypeError, ValueError):  # It has no signature, or it takes `*arguments`.
        return
    if _truthfulness(first) < _truthfulness(second):
        raise FairfoldError(
            f"the metric {name} takes `({first}, {second})`, but it is called with the true labels "
            f"first and then the predictions. Write `def {name}({second}, {first})`."
        )


def _truthfulness(parameter: str) -> int:
    """Return 1 if a parameter is named as the true labels, -1 if as the predictions, or else 0."""
    signs = ((_TRUE, 1), (_PREDICTED, -1), (_LABELS, 1))
    return next((sign for words, sign in signs if words.search(parameter.casefold())), 0)


def _score(function: Any, name: str, truth: Labels | Array, predicted: Array) -> float:
    """Call a user's function on copies. Of two classes, the positive one is its 1."""
    if isinstance(truth, Labels) and len(truth.classes) == 2:
        positive = positive_code(truth.classes)
        truth, predicted = (truth.codes == positive).astype(np.int64), predicted[:, positive]
    elif isinstance(truth, Labels):
        truth = truth.codes
    try:
        with guarded():
            score = float(function(truth.copy(), predicted.copy()))
    except FairfoldError:
        raise
    except Exception as error:
        raise FairfoldError(
            f"the metric {name} failed on labels of shape {truth.shape} and predictions of shape "
            f"{predicted.shape}: {type(error).__name__}: {error}"
        ) from error
    if not math.isfinite(score):
        raise FairfoldError(
            f"the metric {name} gave {score}. Let it return a number for any predictions, "
            "including those that are all equal."
        )
    return score


def _rewards_right_predictions(formula: Callable[[Array, Array], float], name: str) -> bool:
    """Return whether right predictions score higher than wrong ones, on the first example that
    the metric takes and in which it tells them apart."""
    for true, right, wrong in _examples():
        with suppress(FairfoldError), np.errstate(all="ignore"):
            good, bad = formula(true, right), formula(true, wrong)
            if not math.isclose(good, bad, abs_tol=1e-9):
                return good > bad
    raise FairfoldError(
        f"it is unclear whether a high or a low {name} is better. It must take the true labels "
        f"and the predictions. Below it, write `{name}.higher_is_better = True`, or `False`."
    )


def _examples() -> Iterator[tuple[Array, Array, Array]]:
    """Yield labels with right and with wrong predictions: two classes, numbers, three classes."""
    codes = np.arange(_EXAMPLE_SIZE) % 2
    yield codes, 0.1 + 0.8 * codes, 0.9 - 0.8 * codes
    numbers = np.linspace(1, 10, _EXAMPLE_SIZE)
    yield numbers, numbers, numbers[::-1]
    codes = np.arange(_EXAMPLE_SIZE) % 3
    probabilities = 0.1 + 0.7 * np.eye(3)[codes]
    yield codes, probabilities, np.roll(probabilities, 1, axis=1)
