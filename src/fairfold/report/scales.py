"""How to read and print a metric's scores: its title, direction, range and digits."""

import math
from collections.abc import Iterable
from statistics import median_low
from typing import NamedTuple

from fairfold.bundle import Json
from fairfold.core.scoring import METRICS


class Scale(NamedTuple):
    """What a report knows of a metric, without importing it."""

    title: str
    least: float = -math.inf
    most: float = math.inf
    higher_is_better: bool = True

    @property
    def sign(self) -> int:
        """The factor that makes a better score the greater one."""
        return 1 if self.higher_is_better else -1

    @property
    def heading(self) -> str:
        """The title, with the direction if the metric is an error."""
        return self.title if self.higher_is_better else f"{self.title} (lower is better)"


_OF_TASKS = {
    ("names", "f1"): Scale("F1", 0, 100),
    ("names", "precision"): Scale("precision", 0, 100),
    ("names", "recall"): Scale("recall", 0, 100),
    ("logic", "auc"): Scale("AUC", 0, 1),
    ("logic", "cll"): Scale("CLL", most=0),
}
"""The scales of the metrics that shipped tasks have as plain functions."""
_PERCENTAGES = {"accuracy", "balanced_accuracy", "macro_f1", "f1", "precision", "recall"}
_UNITLESS = {"roc_auc", "average_precision", "mcc", "r2", "spearman", "auc", "cll"}
_HUGE = 1e12


def scale_of(cell: Json, metric: str) -> Scale:
    """Return the scale of one of the metrics in a `scores.json`.

    That of release 0.1.0 records none, and all its metrics are best when high.
    """
    if scale := _OF_TASKS.get((cell.get("identity", {}).get("task"), metric)):
        return scale
    if recorded := cell.get("scales", {}).get(metric):
        return Scale(**{key: value for key, value in recorded.items() if value is not None})
    return shipped_scale(metric)


def shipped_scale(metric: str) -> Scale:
    """Return the scale of a shipped metric. Any other is taken to be unbounded."""
    if known := METRICS.get(metric):
        return Scale(known.title, known.least, known.most, known.higher_is_better)
    return Scale(metric.replace("_", " "))


def digits_for(metric: str, scores: Iterable[float | None]) -> int:
    """Return the decimals with which to print some scores that stand side by side.

    A metric in the labels' own units gets three or four significant digits.
    """
    sizes = [abs(score) for score in scores if score and math.isfinite(score)]
    if metric in _PERCENTAGES and not (sizes and max(sizes) <= 1):
        return 1
    if metric in _UNITLESS or not sizes:
        return 3
    power = math.floor(math.log10(median_low(sizes)))
    return max(3 - power, 0) if power >= 0 else 2 - power


def number_text(value: float, digits: int, sign: str = "") -> str:
    """Format a number with `digits` decimals, or with an exponent if that is much shorter."""
    if value and (digits > 7 or abs(value) >= _HUGE):
        return f"{value:{sign}.2e}"
    return f"{value:{sign}z.{digits if digits <= 7 else 0}f}"
