"""The formulas of the metrics. `core.scoring` says what each is for, and in which direction."""

from statistics import fmean

import numpy as np

from fairfold.bundle import Array
from fairfold.data.binary_classes import positive_code
from fairfold.data.labels import Labels
from fairfold.errors import FairfoldError


def accuracy(truth: Labels, probabilities: Array) -> float:
    """Return the share of right predictions, in percent. A tie goes to the first class."""
    return 100 * int((probabilities.argmax(axis=1) == truth.codes).sum()) / len(truth.codes)


def balanced_accuracy(truth: Labels, probabilities: Array) -> float:
    """Return the mean recall of the classes that occur, in percent."""
    right, wanted, _ = _tally(truth, probabilities)
    return 100 * float((right[wanted > 0] / wanted[wanted > 0]).mean())


def macro_f1(truth: Labels, probabilities: Array) -> float:
    """Return the mean F1 of the classes that occur or are predicted, in percent."""
    right, wanted, found = _tally(truth, probabilities)
    either = wanted + found
    return 200 * float((right[either > 0] / either[either > 0]).mean())


def roc_auc(truth: Labels, probabilities: Array) -> float:
    """Return the area under the ROC curve, as the mean over the classes that occur.

    Each class is ranked against the rest, and a tie counts half.
    """
    present = np.unique(truth.codes)
    if len(present) < 2:
        raise FairfoldError(
            f"ROC-AUC needs two classes, and these are all '{truth.classes[present[0]]}'. "
            "Use fewer `folds`, a larger `validation`, or another `metric`."
        )
    areas = []
    for code in present:
        inside, scores = truth.codes == code, probabilities[:, code]
        rest = np.sort(scores[~inside])
        beaten = sum(np.searchsorted(rest, scores[inside], side) for side in ("left", "right"))
        areas.append(np.mean(beaten) / (2 * len(rest)))
    return float(np.mean(areas))


def _tally(truth: Labels, probabilities: Array) -> tuple[Array, Array, Array]:
    """Count how often each class is rightly predicted, is true, and is predicted."""
    predicted = probabilities.argmax(axis=1)
    right, wanted, found = (
        np.bincount(codes, minlength=len(truth.classes))
        for codes in (predicted[predicted == truth.codes], truth.codes, predicted)
    )
    return right, wanted, found


BINARY_CLASSES = ("false", "true")
CLIP = 1e-4
"""How near a probability may come to 0 or 1. A sampler's estimate can reach both."""


def as_columns(true: Array) -> Array:
    """Return the probabilities of the `BINARY_CLASSES`, given those of being true."""
    return np.column_stack((1 - true, true))


def average_precision(truth: Labels, probabilities: Array) -> float:
    """Return the area under the precision-recall curve, or 0 if no target is true.

    The curve is taken as steps, and tied targets enter it together.
    """
    true = truth.classes.index("true")
    return _average_precision(truth.codes == true, probabilities[:, true])


def _average_precision(is_true: Array, scores: Array) -> float:
    _, rank, tied = np.unique(-scores, return_inverse=True, return_counts=True)
    hits = np.bincount(rank, weights=is_true)
    return float(hits @ (hits.cumsum() / tied.cumsum()) / max(hits.sum(), 1))


def log_likelihood(truth: Labels, probabilities: Array) -> float:
    """Return the mean log-probability of the targets' labels, in nats."""
    right = probabilities[np.arange(len(truth.codes)), truth.codes]
    return float(np.log(right.clip(CLIP, 1 - CLIP)).mean())


def positive_precision(truth: Labels, probabilities: Array) -> float:
    """Return the average precision of the positive one of two classes, or the mean over more."""
    positives = (
        [positive_code(truth.classes)] if len(truth.classes) == 2 else np.unique(truth.codes)
    )
    areas = (_average_precision(truth.codes == code, probabilities[:, code]) for code in positives)
    return fmean(areas)


def matthews(truth: Labels, probabilities: Array) -> float:
    """Return Matthews' correlation coefficient, or 0 if only one class is true or predicted."""
    right, wanted, found = (counts.astype(np.float64) for counts in _tally(truth, probabilities))
    size = wanted.sum()
    spread = (size**2 - found @ found) * (size**2 - wanted @ wanted)
    return float((right.sum() * size - wanted @ found) / np.sqrt(spread)) if spread else 0.0


def root_mean_square_error(true: Array, predicted: Array) -> float:
    return float(np.sqrt(np.mean((true - predicted) ** 2)))


def mean_absolute_error(true: Array, predicted: Array) -> float:
    return float(np.mean(np.abs(true - predicted)))


def r_squared(true: Array, predicted: Array) -> float:
    """Return the share of the variance of the true values that the predictions explain."""
    return 1 - float(np.sum((true - predicted) ** 2) / np.sum((true - true.mean()) ** 2))


def spearman(true: Array, predicted: Array) -> float:
    """Return the correlation of the ranks, or 0 if the predictions are all equal."""
    one, other = (ranks - ranks.mean() for ranks in map(_ranks, (true, predicted)))
    spread = np.sqrt((one @ one) * (other @ other))
    return float(one @ other / spread) if spread else 0.0


def _ranks(values: Array) -> Array:
    """Return each value's rank. Equal values share the mean of theirs."""
    _, positions, tied = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((tied.cumsum() - (tied - 1) / 2)[positions])
