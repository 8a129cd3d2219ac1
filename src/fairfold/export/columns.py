"""The columns that `fairfold predict` writes for each kind of target."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from fairfold.bundle import Array, Json
from fairfold.data.labels import TargetKind

_SET_SEPARATOR = "|"
_ENDPOINT_COLUMN = re.compile(r"(predicted|probability|set|lower|upper)_.*|similarity|nearest")


def prediction_columns(
    kind: TargetKind, names: Sequence[str], predicted: Array, spread: Array | None
) -> Json:
    """Return the columns for one target, or nothing if a prediction is not finite.

    names: The classes or the endpoints.
    spread: Half the width of each interval, or whether each outcome is in the set, if either is
        known.
    """
    if not np.isfinite(predicted).all():
        return {}
    return dict(_COLUMNS[kind](names, predicted.tolist(), spread))


def has_prediction(row: Json) -> bool:
    return any(name.startswith("predicted") for name in row)


def is_header_of_predictions(header: Sequence[str]) -> bool:
    """Return whether a CSV file with these headings is one that `fairfold predict` wrote."""
    if ",predicted,probability_" in ",".join(header):
        return True
    first, *rest = header
    return first == "id" and bool(rest) and all(map(_ENDPOINT_COLUMN.fullmatch, rest))


def _of_classes(
    classes: Sequence[str], chances: Sequence[float], inside: Array | None
) -> Iterator[tuple[str, object]]:
    best = int(np.argmax(chances))
    yield "predicted", classes[best]
    for name, chance in zip(classes, chances, strict=True):
        yield f"probability_{name}", round(chance, 6)
    if inside is not None:
        yield "set", _set(classes, inside, best)


def _of_binary_endpoints(
    endpoints: Sequence[str], chances: Sequence[float], inside: Array | None
) -> Iterator[tuple[str, object]]:
    for at, (name, chance) in enumerate(zip(endpoints, chances, strict=True)):
        yield f"predicted_{name}", (best := int(chance > 0.5))
        yield f"probability_{name}", round(chance, 6)
        if inside is not None:
            yield f"set_{name}", _set(("0", "1"), inside[2 * at : 2 * at + 2], best)


def _of_numeric_endpoints(
    endpoints: Sequence[str], values: Sequence[float], half_widths: Array | None
) -> Iterator[tuple[str, object]]:
    for at, (name, value) in enumerate(zip(endpoints, values, strict=True)):
        yield f"predicted_{name}", _rounded(value)
        if half_widths is not None:
            yield f"lower_{name}", _rounded(value - float(half_widths[at]))
            yield f"upper_{name}", _rounded(value + float(half_widths[at]))


def _set(names: Sequence[str], inside: Array, best: int) -> str:
    """Join the names in a set. The predicted class is always one, so that no set is empty."""
    return _SET_SEPARATOR.join(compress(names, inside | (np.arange(len(names)) == best)))


def _rounded(value: float) -> float | None:
    """Round to six decimals, or to six digits if those are more. Infinity becomes None."""
    if math.isinf(value):
        return None
    return round(value, 6) if abs(value) >= 0.1 else float(f"{value:.6g}")


_COLUMNS = {
    TargetKind.CLASSIFICATION: _of_classes,
    TargetKind.MULTILABEL: _of_binary_endpoints,
    TargetKind.REGRESSION: _of_numeric_endpoints,
}
