"""From a column of label cells to classes, refusing what is not a class."""

from collections import Counter
from collections.abc import Callable, Sequence
from statistics import median

from fairfold.data.labels import Labels, as_number
from fairfold.errors import FairfoldError

Place = Callable[[int | None], str]
"""Names the line of a cell's row, or for None the whole file."""

_MISSING = ("", "nan")
_MISSING_AMONG_NUMBERS = ("na", "n/a", "?", "-", "null", "none", "inf", "-inf")


def classify(cells: Sequence[str], threshold: float | None, place: Place) -> Labels:
    """One target a unit.

    Spellings of one number, such as `1` and `1.0`, are one class. Measurements are refused unless a
    `threshold` cuts them in two.
    """
    numbers = {cell: number for cell in set(cells) if (number := as_number(cell)) is not None}
    values = [numbers[cell] for cell in cells if cell in numbers]
    mostly_numbers = 2 * len(values) > len(cells)
    for row, cell in enumerate(cells):
        marker = cell.casefold() in _MISSING_AMONG_NUMBERS or cell.startswith("#")
        if cell.casefold() in _MISSING or (marker and mostly_numbers):
            raise FairfoldError(f"{place(row)}: the label is missing ({cell!r}). Each needs one.")
        if threshold is not None and cell not in numbers:
            raise FairfoldError(f"{place(row)}: `threshold` needs numbers, but this is {cell!r}.")

    if threshold is not None:
        sides = (f"below {threshold:g}", f"at least {threshold:g}")
        return Labels.of([[sides[value >= threshold]] for value in values])
    if mostly_numbers and _signs(values) + (not all(v.is_integer() for v in values)) >= 2:
        raise FairfoldError(
            f"{place(None)}: the labels look like measurements, not classes "
            f"({len(set(values)):,} distinct values from {min(values):g} to {max(values):g}). "
            "To cut them into two classes, give this data set a threshold, such as "
            f"`threshold: {median(values):g}` (the median)."
        )
    if _signs(cells) == 2:
        raise FairfoldError(
            f"{place(None)}: the labels look like ids, not classes ({len(set(cells)):,} distinct "
            f"among {len(cells):,}, such as {cells[0]!r}). Give just one class a line."
        )
    if len(values) == len(cells):
        longest_first = sorted(numbers, key=lambda cell: (len(cell), cell), reverse=True)
        spelling = {numbers[cell]: cell for cell in longest_first}
        cells = [spelling[numbers[cell]] for cell in cells]
    return Labels.of([[cell] for cell in cells])


def _signs(labels: Sequence[object]) -> int:
    """Of not being classes: many values, and rare ones. Any one sign occurs in real classes too."""
    counts = Counter(labels)
    return (len(counts) > 10) + (len(counts) > 2 and median(counts.values()) < 3)
